package soak

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// closeSessionCall names the recorded call that closes a session. It may succeed without the server,
// so samples leave it out.
const closeSessionCall = "closing a session"

// An mcpClient makes recorded MCP requests as one tenant, and opens a new session whenever it has lost
// its own. It is not for concurrent use. Its user must call closeSession.
type mcpClient struct {
	*run
	tenant
	transport client.Transport
	session   *client.Session
}

func (r *run) newClient(t tenant, transport client.Transport) *mcpClient {
	return &mcpClient{run: r, tenant: t, transport: transport}
}

// open opens a session.
func (c *mcpClient) open() reply {
	return c.observe(checks.Call{Name: "initialize", Tenant: c.marker}, func() (_ string, err error) {
		c.session, err = c.transport(c.endpoint(c.tenant))
		return "", err
	})
}

// closeSession closes the session, if there is one. The client may be used again.
func (c *mcpClient) closeSession() {
	if c.session != nil {
		// If the server does not hear of it, the idle timeout ends the session.
		c.observe(checks.Call{Name: closeSessionCall, Tenant: c.marker}, func() (string, error) { return "", c.session.Close() })
		c.session = nil
	}
}

// requestInSession sends a request in the open session. A tool's reply is the JSON in its text.
func (c *mcpClient) requestInSession(method string, params client.Params) reply {
	call := checks.Call{Name: method, Tenant: c.marker}
	if tool, named := params["name"].(string); named {
		call.Name, call.Tool = tool, true
	}
	return c.observe(call, func() (body string, err error) {
		err = c.session.Request(method, params, func(result gjson.Result) error {
			body = result.Raw
			if call.Tool {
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

// request sends a request, and first opens a session if there is none. A session that cannot be opened
// or was lost gives checks.NoReply, so that any definite outcome is about the request itself.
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

// callUntilDefinite repeats a tool call until its outcome is definite and the index is complete.
func (c *mcpClient) callUntilDefinite(ctx context.Context, tool string, arguments client.Params) (reply, error) {
	return c.retryUntilDefinite(ctx, c.callAttempt(tool, arguments))
}

// mustCall repeats a tool call until its outcome is definite, and fails unless that is OK.
func (c *mcpClient) mustCall(ctx context.Context, tool string, arguments client.Params) (reply, error) {
	return c.expectOK(ctx, c.callAttempt(tool, arguments))
}

// callAttempt returns a function that calls a tool once, and treats an incomplete index as
// checks.Unavailable.
func (c *mcpClient) callAttempt(tool string, arguments client.Params) func() reply {
	return func() reply {
		got := c.call(tool, arguments)
		if got.get("index_complete").Type == gjson.False {
			got.Outcome = checks.Unavailable
		}
		return got
	}
}
