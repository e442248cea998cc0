package soak

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// closeSessionCall names the end of a session, which may succeed without the server.
const closeSessionCall = "closing a session"

// A mcpClient is an MCP client that opens a new session whenever it has lost its own. It
// is not for concurrent use, and must hang up.
type mcpClient struct {
	*run
	tenant
	transport client.Transport
	session   *client.Session
}

func (r *run) newClient(t tenant, transport client.Transport) *mcpClient {
	return &mcpClient{run: r, tenant: t, transport: transport}
}

func (c *mcpClient) open() reply {
	return c.observe(checks.Call{Name: "initialize", Tenant: c.marker}, func() (_ string, err error) {
		c.session, err = c.transport(c.endpoint(c.tenant))
		return "", err
	})
}

func (c *mcpClient) closeSession() {
	if c.session != nil {
		// If the server does not hear of it, the idle timeout ends the session.
		c.observe(checks.Call{Name: closeSessionCall, Tenant: c.marker}, func() (string, error) { return "", c.session.Close() })
		c.session = nil
	}
}

// requestInSession sends a request in the session that the caller has. A tool's reply is the JSON in its text.
func (c *mcpClient) requestInSession(method string, params client.Params) reply {
	call := checks.Call{Name: method, Tenant: c.marker}
	if tool, named := params["name"].(string); named {
		call.Name, call.Tool = tool, true
	}
	return c.observe(call, func() (body string, err error) {
		err = c.session.Request(method, params, func(result gjson.Result) error {
			if body = result.Raw; call.Tool {
				body = result.Get("content.0.text").Str
			}
			if result.Get("isError").Bool() {
				return toolError(body)
			}
			return nil
		})
		return body, err
	})
}

// request is ask with a session opened for it if need be. The lack of one is reported as
// checks.Cut, so that any definite answer is about the request itself.
func (c *mcpClient) request(method string, params client.Params) (got reply) {
	if c.session == nil {
		got = c.open()
	}
	if c.session != nil {
		got = c.requestInSession(method, params)
	}
	if c.session == nil || got.Outcome == checks.NoReply || got.Outcome == checks.HTTP(404) {
		c.closeSession()
		got.Outcome = checks.NoReply
	}
	return got
}

// call calls a tool once.
func (c *mcpClient) call(tool string, arguments client.Params) reply {
	return c.request("tools/call", client.Params{"name": tool, "arguments": arguments})
}

// callUntilDefinite repeats a call until its answer is definite and rests on a complete index.
func (c *mcpClient) callUntilDefinite(ctx context.Context, tool string, arguments client.Params) (reply, error) {
	return c.retryUntilDefinite(ctx, c.callAttempt(tool, arguments))
}

// mustCall is learn for a call that must succeed.
func (c *mcpClient) mustCall(ctx context.Context, tool string, arguments client.Params) (reply, error) {
	return c.expectOK(ctx, c.callAttempt(tool, arguments))
}

func (c *mcpClient) callAttempt(tool string, arguments client.Params) func() reply {
	return func() reply {
		got := c.call(tool, arguments)
		if got.get("index_complete").Type == gjson.False {
			got.Outcome = checks.Unavailable
		}
		return got
	}
}
