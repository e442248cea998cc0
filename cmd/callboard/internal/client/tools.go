package client

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/protocol/wire"
)

const mcpPath = "/mcp"

// ErrNoTool says that a tool does not exist, or not for this key.
var ErrNoTool = errors.New("no such tool")

// Tools is a client of the MCP endpoint.
type Tools struct {
	*connection
	// Project is the id that a service account must name.
	Project string
}

// NewTools returns a client whose secret is a project key or a service account's token.
func NewTools(target Target, project string) (Tools, error) {
	c, err := connect(target, projectKey)
	return Tools{c, project}, err
}

// Endpoint returns what another MCP client needs to make the same connection.
func (t Tools) Endpoint() (url, secret string) { return t.base + mcpPath, t.secret }

// Call calls a tool and returns its JSON result, which describes the error if failed is true.
func (t Tools) Call(ctx context.Context, tool string, arguments wire.Raw) (result gjson.Result, failed bool, err error) {
	reply, err := t.request(ctx, "tools/call", Fields{"name": tool, "arguments": arguments}, map[string]string{"Mcp-Name": tool})
	if strings.HasPrefix(reply.Get("error.message").Str, "Unknown tool") {
		err = ErrNoTool
	}
	return gjson.Parse(reply.Get("result.content.0.text").Str), reply.Get("result.isError").Bool(), err
}

// List returns the tools, with their descriptions and schemas. It costs no budget.
func (t Tools) List(ctx context.Context) ([]gjson.Result, error) {
	reply, err := t.request(ctx, "tools/list", Fields{}, map[string]string{})
	return reply.Get("result.tools").Array(), err
}

// request sends one stateless MCP request. It opens no session, so it works even at the
// session cap.
func (t Tools) request(ctx context.Context, method string, params Fields, headers map[string]string) (gjson.Result, error) {
	const revision = string(mcp.Stateless)
	headers["Accept"], headers["MCP-Protocol-Version"], headers["Mcp-Method"] = "application/json, text/event-stream", revision, method
	maps.Copy(headers, t.projectHeaders())
	params["_meta"] = Fields{
		"io.modelcontextprotocol/protocolVersion":    revision,
		"io.modelcontextprotocol/clientCapabilities": Fields{},
	}
	return t.doJSON(ctx, http.MethodPost, mcpPath, Fields{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers)
}

// projectHeaders returns the header that names a service account's project, if there is one.
func (t Tools) projectHeaders() map[string]string {
	if t.Project == "" {
		return nil
	}
	return map[string]string{"X-Project-Id": t.Project}
}
