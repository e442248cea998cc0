package traces

import (
	"context"
	"slices"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/signature"
)

const (
	outlineRows  = 250
	maxMessages  = 100
	messageChars = 8000
)

type outlineInput struct {
	TraceID string `json:"trace_id" required:"true"`
	// SpanID picks a span, and the page that it is on. Offset picks a page, and its first span.
	SpanID string `json:"span_id"`
	Offset *int   `json:"offset" min:"0"`
}

// outlineOutput is a page of a trace in the order of its tree, for a waterfall.
type outlineOutput struct {
	Offset   int          `json:"offset"`
	Previous *int         `json:"previous_offset"`
	Next     *int         `json:"next_offset"`
	Rows     []outlineRow `json:"rows"`
	Selected trace.SpanID `json:"selected"`
	// Messages are the selected span's conversation: the last of them, if it is long.
	Messages []message `json:"messages"`
	Skipped  int       `json:"skipped_messages"`
}

type outlineRow struct {
	SpanBrief
	Depth   int     `json:"depth"`
	StartMs float64 `json:"start_ms"`
}

type message struct {
	Role      string     `json:"role"`
	Text      string     `json:"text"`
	Cut       bool       `json:"cut"`
	ToolCalls []toolCall `json:"tool_calls"`
}

type toolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func outline(ctx context.Context, call tools.Call, in outlineInput) (out outlineOutput, err error) {
	id, err := ParseID("trace_id", in.TraceID)
	if err != nil {
		return out, err
	}
	t, err := Load(ctx, call.Workspace, id)
	if err != nil {
		return out, err
	}
	defer t.Release()
	order, selected := treeOrder(t.Trace), defaultSpan(t.Trace)
	if in.SpanID != "" {
		if selected, err = FindSpan(t.Trace, in.SpanID); err != nil {
			return out, err
		}
	} else if in.Offset != nil {
		selected = order[min(*in.Offset, len(order)-1)]
	}
	out.Offset, out.Selected = slices.Index(order, selected)/outlineRows*outlineRows, t.Spans[selected].ID
	if out.Offset > 0 {
		out.Previous = new(out.Offset - outlineRows)
	}
	page, next := tools.Page(order, out.Offset, outlineRows)
	for _, at := range page {
		span := &t.Spans[at]
		out.Rows = append(out.Rows, outlineRow{Brief(span), span.Depth, float64(max(span.Start-t.Start, 0)) / 1e6})
	}
	out.Next = next
	out.Messages, out.Skipped = conversation(&t.Spans[selected])
	return out, nil
}

// treeOrder returns the indexes of the spans in depth-first order.
func treeOrder(t *trace.Trace) (order []int) {
	children := make([][]int, len(t.Spans)+1) // The first is those with no parent.
	for at := len(t.Spans) - 1; at >= 0; at-- {
		parent := t.Spans[at].ParentIndex + 1
		children[parent] = append(children[parent], at)
	}
	for stack := children[0]; len(stack) > 0; {
		at := stack[len(stack)-1]
		order, stack = append(order, at), append(stack[:len(stack)-1], children[at+1]...)
	}
	return order
}

// defaultSpan returns the span that an outline selects at first: the one that failed, or else
// the last model call, which holds the whole conversation.
func defaultSpan(t *trace.Trace) int {
	failing := signature.FailingSpan(t)
	for at := len(t.Spans) - 1; at >= 0; at-- {
		if span := &t.Spans[at]; span == failing || failing == nil && span.ModelCall {
			return at
		}
	}
	return t.Root
}

// conversation returns the last maxMessages messages of a model call or an agent span, and how
// many it skipped.
func conversation(span *trace.Span) (messages []message, skipped int) {
	if span.Kind != trace.LLM && span.Kind != trace.Agent {
		return nil, 0
	}
	all := slices.Concat(span.Messages())
	skipped = max(0, len(all)-maxMessages)
	for _, m := range all[skipped:] {
		shown := message{Role: wire.Clip(m.Role, maxName), Text: wire.Clip(m.Text, messageChars)}
		shown.Cut = len(shown.Text) < len(m.Text)
		for _, c := range m.ToolCalls[:min(len(m.ToolCalls), maxMessages)] {
			shown.ToolCalls = append(shown.ToolCalls, toolCall{wire.Clip(c.Name, maxName), wire.Clip(c.Arguments, messageChars)})
		}
		messages = append(messages, shown)
	}
	return messages, skipped
}
