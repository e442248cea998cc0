package trace

import (
	"cmp"
	"strings"
	"unicode"
)

const (
	// mcpCallMethod is the MCP request that runs a tool.
	mcpCallMethod = "tools/call"
	// claudeCodeExecution is the child of Claude Code's tool span that has the outcome.
	claudeCodeExecution = "claude_code.tool.execution"
	// maxComparedName is the longest tool name that is matched other than exactly.
	maxComparedName = 256
)

// callIDKeys hold the id that a model gave to a tool call.
var callIDKeys = []string{"gen_ai.tool.call.id", "gen_ai.tool.call_id", "ai.toolCall.id", "tool_call.id", "tool.call_id", "tool_use_id", "call_id"}

// toolName returns a tool's name, from its attributes or else from the span's name.
func (f *fieldValues) toolName(span string) string {
	name := cmp.Or(f.text(fieldTool), f.text(fieldToolLabel))
	if _, called, _ := strings.Cut(span, mcpCallMethod+" "); name == "" {
		name = called
	}
	return cmp.Or(name, strings.TrimPrefix(span, "execute_tool "), span)
}

// toolRecord is a tool span, with the details that tell whether another span describes
// the same call.
type toolRecord struct {
	*Span
	call *Span // The outermost span of the same call.
	callIdentity
}

// callIdentity is what a tool span's record says about its call.
type callIdentity struct {
	id  string
	mcp bool // It was made by an MCP client or server.
}

var callIdentities = NewMemo[callIdentity]()

func newToolRecord(span *Span) toolRecord {
	return toolRecord{span, span, callIdentities.Of(span, span.readCallIdentity)}
}

func (s *Span) readCallIdentity() (r callIdentity) {
	for _, key := range callIDKeys {
		r.id = s.Attrs.Text(key)
		if r.id != "" {
			break
		}
	}
	r.mcp = s.Kind == MCPTool || s.Attrs.Text("mcp.method.name") != "" || s.Attrs.Text("mcp.tool.name") != "" ||
		strings.Contains(s.Name, mcpCallMethod) || strings.Contains(strings.ToLower(s.scope()), "mcp")
	return r
}

func (s *Span) scope() string {
	if s.Source == nil {
		return ""
	}
	return s.Source.Scope
}

// unnamed reports whether an MCP span names only the request, and not the tool.
func (r *toolRecord) unnamed() bool {
	return r.mcp && r.Tool == r.Name && (strings.Contains(r.Name, mcpCallMethod) || strings.HasSuffix(r.Name, "call_tool"))
}

// isSameCall reports whether the span is another record of the call that encloses it.
func (r *toolRecord) isSameCall(outer *toolRecord) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch {
	case !r.mcp && r.Name == outer.Name && r.scope() == outer.scope() && (differ(r.id, outer.id) || differ(r.Input, outer.Input)):
		return false // One instrumentation saw both, so the tool called itself.
	case r.id != "" && r.id == outer.id, r.unnamed(), r.mcp && outer.unnamed():
		return true
	}
	return sameTool(outer.Tool, r.Tool, r.mcp)
}

// sameTool reports whether two names are one tool's, perhaps with a server's name
// in front. A prefix that ends in a single _ or - counts only outside an MCP span,
// because cached_search may be a tool of its own that calls search.
func sameTool(outer, inner string, innerIsMCP bool) bool {
	if outer == inner || max(len(outer), len(inner)) > maxComparedName {
		return outer == inner
	}
	// OpenLLMetry names a tool's span NAME.tool.
	long, short := strings.TrimSuffix(outer, ".tool"), strings.TrimSuffix(inner, ".tool")
	loose := innerIsMCP
	if len(long) < len(short) {
		long, short, loose = short, long, false
	}
	prefix, rest := long[:len(long)-len(short)], long[len(long)-len(short):]
	switch {
	case short == "" || strings.Map(normalizeNameRune, rest) != strings.Map(normalizeNameRune, short):
		return false
	case prefix == "" || strings.HasSuffix(prefix, "__"):
		return true
	}
	last := prefix[len(prefix)-1:]
	return strings.Contains("./: ", last) || loose && strings.Contains("_-", last)
}

// normalizeNameRune maps a character of a tool's name to lower case, and a separator to
// _. That hides the changes that frameworks make so that a name is valid for a model.
func normalizeNameRune(r rune) rune {
	if r == '-' || r == '.' || r == ' ' {
		return '_'
	}
	return unicode.ToLower(r)
}

// mergeToolCalls sets ToolCall on the outermost span of each tool call. Any span
// may lie between two records of one call, except an agent or a model call: the
// tools beneath those were called separately. order has parents first.
func (t *Trace) mergeToolCalls(order []int) {
	var enclosing []*toolRecord // The nearest tool span at or above each span.
	for _, i := range order {
		span := &t.Spans[i]
		var outer *toolRecord
		if enclosing != nil && span.ParentIndex >= 0 {
			outer = enclosing[span.ParentIndex]
		}
		switch {
		case span.Kind.IsTool():
			if enclosing == nil {
				enclosing = make([]*toolRecord, len(t.Spans))
			}
			record := newToolRecord(span)
			if outer != nil && record.isSameCall(outer) {
				record.mergeInto(outer)
			} else {
				span.ToolCall = true
				t.ToolCalls++
			}
			enclosing[i] = &record
		case outer != nil && span.Kind != Agent && span.Kind != LLM:
			enclosing[i] = outer
			if span.Name == claudeCodeExecution {
				outer.call.inheritFailure(span)
			}
		}
	}
}

// mergeInto makes the span part of the enclosing call, and gives that call whatever
// only this span recorded.
func (r *toolRecord) mergeInto(outer *toolRecord) {
	r.call = outer.call
	if r.unnamed() {
		if !outer.unnamed() {
			r.Tool = outer.Tool
		}
	} else if outer.unnamed() {
		r.call.Tool = r.Tool
	}
	r.call.Input, r.call.Output = cmp.Or(r.call.Input, r.Input), cmp.Or(r.call.Output, r.Output)
	r.call.inheritFailure(r.Span)
}

// inheritFailure marks a tool call as failed if another span of it failed.
func (s *Span) inheritFailure(inner *Span) {
	if inner.Failed {
		s.Failed, s.Error, s.errorType = true, cmp.Or(s.Error, inner.Error), cmp.Or(s.errorType, inner.errorType)
	}
}
