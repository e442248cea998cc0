package traces

import (
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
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
	// Detection picks the first span that it flags, by its slug or its name.
	Detection string `json:"detection"`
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
	// Flags are those of the selected span, and Highlights the pieces of its text that they are about.
	Flags      []Flag   `json:"flags"`
	Highlights []string `json:"highlights"`
	// Turn is what the user said and the agent answered, if the selected span's messages do not say.
	Turn []message `json:"turn"`
}

type outlineRow struct {
	SpanBrief
	Depth   int     `json:"depth"`
	StartMs float64 `json:"start_ms"`
	// Detections are those that flag the span.
	Detections []string `json:"detections"`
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
	findings, err := incidents.FindingsOf(ctx, call.Workspace, t)
	if err != nil {
		return out, err
	}
	flags, err := loadFlags(ctx, call.Workspace, t, findings.Hits, outlineFlags)
	if err != nil {
		return out, err
	}
	order := treeOrder(t.Trace)
	var selected int
	if in.SpanID != "" {
		if selected, err = FindSpan(t.Trace, in.SpanID); err != nil {
			return out, err
		}
	} else if in.Offset != nil {
		selected = order[min(*in.Offset, len(order)-1)]
	} else {
		selected = defaultSpan(t.Trace, flags, in.Detection)
	}
	flaggedBy := map[int][]string{}
	for _, flag := range flags {
		flaggedBy[flag.found.Span] = append(flaggedBy[flag.found.Span], flag.Detection)
		if flag.found.Span == selected {
			out.Flags, out.Highlights = append(out.Flags, flag), append(out.Highlights, flag.found.MatchedTexts(t.Trace)...)
		}
	}
	out.Offset, out.Selected = slices.Index(order, selected)/outlineRows*outlineRows, t.Spans[selected].ID
	if out.Offset > 0 {
		out.Previous = new(out.Offset - outlineRows)
	}
	page, next := tools.Page(order, out.Offset, outlineRows)
	for _, at := range page {
		span := &t.Spans[at]
		out.Rows = append(out.Rows, outlineRow{Brief(span), span.Depth, float64(max(span.Start-t.Start, 0)) / 1e6, flaggedBy[at]})
	}
	out.Next = next
	out.Messages, out.Skipped = conversation(&t.Spans[selected])
	switch hasQuestion := slices.ContainsFunc(out.Messages, isFromUser); {
	case selected == t.Root && len(out.Messages) < 2:
		out.Messages = turnOf(t.Trace)
	case selected == t.Root && !hasQuestion:
		question := slices.DeleteFunc(turnOf(t.Trace), func(m message) bool { return !isFromUser(m) })
		out.Messages = append(question, out.Messages...)
	case !hasQuestion:
		out.Turn = turnOf(t.Trace)
	}
	return out, nil
}

func isFromUser(m message) bool { return m.Role == trace.RoleUser }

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

// defaultSpan returns the span that an outline selects at first: one that the named detection
// flags, or else the one that failed, or else any flagged one, or else the conversation's.
func defaultSpan(t *trace.Trace, flags []Flag, detection string) int {
	for _, flag := range flags {
		if detection != "" && detections.Slug(flag.Detection) == detections.Slug(detection) {
			return flag.found.Span
		}
	}
	failing := signature.FailingSpan(t)
	for at := range t.Spans {
		if &t.Spans[at] == failing {
			return at
		}
	}
	if len(flags) > 0 {
		return flags[0].found.Span
	}
	return conversationSpan(t)
}

// conversationSpan returns the last model call that has both the user's question and an answer.
// Some frameworks record them only on the root, which it then returns.
func conversationSpan(t *trace.Trace) int {
	const maxTried, questionChars = 10, 40
	question := wire.Clip(t.Turn().User, questionChars)
	asks := func(m trace.Message) bool { return m.Role == trace.RoleUser && strings.Contains(m.Text, question) }
	answers := func(m trace.Message) bool { return m.Text != "" || len(m.ToolCalls) > 0 }
	for at, tried := len(t.Spans)-1, 0; at >= 0 && tried < maxTried; at-- {
		if span := &t.Spans[at]; span.Kind == trace.LLM {
			tried++
			in, out := span.Messages()
			if !slices.ContainsFunc(out, answers) {
				continue
			}
			if slices.ContainsFunc(in, asks) {
				return at
			}
			if span.ModelCall && len(in) < 2 { // Calls record only what is new, so no earlier one has the answer.
				break
			}
		}
	}
	return t.Root
}

// turnOf returns what the user said and what the agent answered.
func turnOf(t *trace.Trace) (messages []message) {
	turn := t.Turn()
	for _, m := range []trace.Message{{Role: trace.RoleUser, Text: turn.User}, {Role: trace.RoleAssistant, Text: turn.Assistant}} {
		if m.Text != "" {
			messages = append(messages, showMessage(m))
		}
	}
	return messages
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
		messages = append(messages, showMessage(m))
	}
	return messages, skipped
}

func showMessage(m trace.Message) message {
	shown := message{Role: wire.Clip(m.Role, maxName), Text: wire.Clip(m.Text, messageChars)}
	shown.Cut = len(shown.Text) < len(m.Text)
	for _, c := range m.ToolCalls[:min(len(m.ToolCalls), maxMessages)] {
		shown.ToolCalls = append(shown.ToolCalls, toolCall{wire.Clip(c.Name, maxName), wire.Clip(c.Arguments, messageChars)})
	}
	return shown
}
