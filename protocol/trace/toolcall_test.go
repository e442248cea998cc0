package trace_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

func tool(name string) attrs { return attrs{"gen_ai.tool.name": name} }

func mcpTool(name string) attrs {
	return attrs{"gen_ai.tool.name": name, "mcp.method.name": "tools/call"}
}

// nest makes each span the child of the one before it.
func nest(chain ...attrs) []trace.Record {
	records := make([]trace.Record, len(chain))
	for i, fields := range chain {
		records[i] = span(i+1, i, fields)
	}
	return records
}

func toolCalls(t *testing.T, got *trace.Trace) (names []string) {
	t.Helper()
	for _, s := range got.Spans {
		if s.ToolCall {
			names = append(names, s.Tool)
		}
	}
	equal(t, "count", got.ToolCalls, len(names))
	return names
}

func TestNestedSpansOfOneToolCallCountOnce(t *testing.T) {
	http := attrs{"http.request.method": "POST"}
	withInput := func(input string) attrs { return attrs{"gen_ai.tool.name": "walk", "input.value": input} }
	withID := func(name, id string) attrs { return attrs{"gen_ai.tool.name": name, "gen_ai.tool.call.id": id} }
	for name, c := range map[string]struct {
		chain []attrs
		want  []string
	}{
		"framework, client and server": {[]attrs{tool("find"), mcpTool("find"), http, http, mcpTool("find")}, []string{"find"}},
		"a server's prefix":            {[]attrs{tool("mcp__shop__find"), tool("find")}, []string{"mcp__shop__find"}},
		"a plain prefix outside MCP":   {[]attrs{tool("shop_find_item"), mcpTool("find-item")}, []string{"shop_find_item"}},
		"a prefix on the inner span":   {[]attrs{tool("find"), mcpTool("shop.find")}, []string{"find"}},
		"one call id":                  {[]attrs{withID("use_tool", "1"), withID("find", "1")}, []string{"use_tool"}},
		"another tool":                 {[]attrs{tool("plan"), mcpTool("find")}, []string{"plan", "find"}},
		"a name that ends alike":       {[]attrs{tool("research"), mcpTool("search")}, []string{"research", "search"}},
		"a tool of its own":            {[]attrs{tool("cached_find"), tool("find")}, []string{"cached_find", "find"}},
		"an agent as a tool":           {[]attrs{tool("find"), {kind: "AGENT"}, tool("find")}, []string{"find", "find"}},
		"recursion":                    {[]attrs{withInput("/"), withInput("/a")}, []string{"walk", "walk"}},
		"two call ids":                 {[]attrs{withID("find", "1"), withID("find", "2")}, []string{"find", "find"}},
	} {
		equal(t, name, toolCalls(t, assemble(nest(c.chain...)...)), c.want)
	}
}

func TestAnMCPSpanThatNamesNoToolTakesTheOthersName(t *testing.T) {
	request := attrs{"rpc.method": "tools/call"}
	got := assemble(named("tools/call", root(request)), named("MCP server: tools/call find", span(2, 1, request)))
	equal(t, "outer", toolCalls(t, got), []string{"find"})
	got = assemble(root(tool("plan")), named("tools/call", span(2, 1, request)), span(3, 2, mcpTool("find")))
	equal(t, "between two tools", toolCalls(t, got), []string{"plan", "find"})
}

func TestAToolCallHasFailedIfAnyOfItsSpansDid(t *testing.T) {
	for name, inner := range map[string]trace.Record{
		"MCP":         span(3, 2, mcpTool("find")),
		"Claude Code": named("claude_code.tool.execution", span(3, 2, nil)),
	} {
		outer := root(tool("find"))
		outer.Status = trace.StatusOK
		got := assemble(outer, span(2, 1, nil), failed("no such item", inner))
		equal(t, name, []any{got.Spans[0].Failed, got.Spans[0].Error, got.Errors, got.ToolCalls}, []any{true, "no such item", 1, 1})
	}
	got := assemble(root(tool("plan")), failed("no such item", span(2, 1, mcpTool("find"))))
	equal(t, "the caller of another tool", got.Spans[0].Failed, false)
}

func TestAToolCallHasTheTextOfItsInnerSpan(t *testing.T) {
	inner := mcpTool("find")
	inner["input.value"], inner["output.value"] = "pens", "3"
	call := assemble(nest(tool("find"), inner)...).Spans[0]
	equal(t, "text", []string{call.Input, call.Output}, []string{"pens", "3"})
}
