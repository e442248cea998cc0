package trace

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// fromLogsKey is the attribute that marks a span which was made from log records.
const fromLogsKey = "callboard.from_logs"

// A callGroup is the calls that may be matched with each other by time: all model
// calls, or the calls of one tool.
type callGroup struct {
	kind Kind
	tool string
}

// matchSpans gives each logged call the span that records the same call, if that has
// arrived. It matches by id, and otherwise by time.
func (t *agentTurn) matchSpans(spans []Span) {
	groups := callGroupsOf(spans)
	byID := map[string]int{}
	for i, group := range groups {
		if group.kind != "" {
			byID[callIDOf(&spans[i], group.kind)] = i
		}
	}
	unmatched := map[callGroup][]*loggedCall{}
	hasIDs := map[callGroup]bool{}
	for _, call := range t.calls {
		if i, ok := byID[call.id]; ok && call.id != "" && groups[i].kind == call.kind {
			call.span, groups[i] = spans[i].ID, callGroup{}
			continue
		}
		if call.kind == LLM && call.failed && strings.HasPrefix(call.record.agentEventName(), codexPrefix) {
			continue // Codex's model spans are those of responses, and this call had none.
		}
		group := callGroup{kind: call.kind}
		if call.kind == Tool {
			group.tool = call.name
		}
		unmatched[group] = append(unmatched[group], call)
		hasIDs[group] = hasIDs[group] || call.id != ""
	}
	free := map[callGroup][]*Span{}
	for i, group := range groups {
		// If both sides have ids and they differ, they are different calls.
		if unmatched[group] != nil && (!hasIDs[group] || callIDOf(&spans[i], group.kind) == "") {
			free[group] = append(free[group], &spans[i])
		}
	}
	for group, calls := range unmatched {
		matchByTime(calls, free[group])
	}
}

func callIDOf(span *Span, kind Kind) string {
	if kind == LLM {
		return firstText(span.Attrs, requestIDKeys)
	}
	return firstText(span.Attrs, toolCallIDKeys)
}

// callGroupsOf returns the group of each span, or the zero value for one that is not a
// call. Of nested spans for one call it takes the inner model span, or the outer tool
// span.
func callGroupsOf(spans []Span) []callGroup {
	groups := make([]callGroup, len(spans))
	for i := range spans {
		span := &spans[i]
		switch kind := KindOf(span.Record); {
		case kind.IsTool():
			groups[i] = callGroup{Tool, cmp.Or(firstText(span.Attrs, toolNameKeys), span.Name)}
		case kind == LLM || kind == Unknown && span.Attrs.Text("gen_ai.usage.input_tokens") != "":
			// Codex's model spans have no kind by themselves, since their model is on an ancestor.
			groups[i] = callGroup{kind: LLM}
		}
	}
	var duplicates []int
	for i := range spans {
		if parent := spans[i].ParentIndex; parent >= 0 && groups[parent] == groups[i] {
			if groups[i].kind == LLM {
				duplicates = append(duplicates, parent)
			} else {
				duplicates = append(duplicates, i)
			}
		}
	}
	for _, i := range duplicates {
		groups[i] = callGroup{}
	}
	return groups
}

// matchByTime pairs calls with spans in order. It pairs all of the shorter list, so that
// no call is counted twice, and skips an item of the longer one if the next ends nearer.
func matchByTime(calls []*loggedCall, spans []*Span) {
	gap := func(call *loggedCall, span *Span) time.Duration { return call.end.Sub(span.End).Abs() }
	for len(calls) > 0 && len(spans) > 0 {
		switch current := gap(calls[0], spans[0]); {
		case len(calls) > len(spans) && gap(calls[1], spans[0]) < current:
			calls = calls[1:]
		case len(spans) > len(calls) && gap(calls[0], spans[1]) < current:
			spans = spans[1:]
		default:
			calls[0].span = spans[0].ID
			calls, spans = calls[1:], spans[1:]
		}
	}
}

// addMissingSpans makes a span for each logged call that has none, and a root if the
// trace has no span at all. logs are in time order.
func (t *Trace) addMissingSpans(turn *agentTurn, logs []*Record) {
	var made []Record
	var parent SpanID
	if t.Root >= 0 {
		parent = t.Spans[t.Root].ID
	} else {
		made = append(made, rootFromLogs(t.ID, turn, logs))
		parent = made[0].ID
	}
	seen := map[string]int{}
	for _, call := range turn.calls {
		// An answer alone says too little to count as a model call. The root shows it.
		if !call.span.IsZero() || agentEvents[call.record.agentEventName()] == answerEvent {
			continue
		}
		identity := fmt.Sprint(call.kind, call.name, call.id, int64(call.end))
		seen[identity]++
		call.span = derivedSpanID(fmt.Sprint(identity, " ", seen[identity]))
		made = append(made, call.spanRecord(t.ID, parent))
	}
	if made == nil {
		return
	}
	for i := range t.Spans {
		made = append(made, t.Spans[i].Record)
	}
	hadSpans := t.Root >= 0
	t.Spans, t.Root, t.RootCount = buildTree(latestNodes(made, func(*Record) bool { return true })), -1, 0
	t.findRoot()
	t.Ended = t.Ended || !hadSpans && turn.answered
}

// derivedSpanID returns a span id that depends only on identity, so that a span made
// from logs has the same id each time that its trace is assembled.
func derivedSpanID(identity string) SpanID {
	sum := sha256.Sum256([]byte(identity))
	return SpanID(sum[:])
}

// rootFromLogs returns a root that covers the logs, from the prompt on if there is one.
func rootFromLogs(id ID, turn *agentTurn, logs []*Record) Record {
	first := logs[0]
	for _, record := range logs {
		if record.IsPrompt() {
			first = record
			break
		}
	}
	root := Record{
		TraceID: id, ID: derivedSpanID(id.String()), Name: "session logs", Source: first.Source,
		Start: first.Log.Time, End: logs[len(logs)-1].Log.Time, Attrs: Attrs{{fromLogsKey, Bool(true)}},
	}
	if name := first.agentEventName(); isAgentEventName(name) && (first.IsPrompt() || turn.calls != nil) {
		agent, _, _ := strings.Cut(name, ".")
		root.Name = agent + ".prompt"
		root.Attrs = append(root.Attrs, Attr{"gen_ai.operation.name", String("invoke_agent")})
	}
	return root
}

// spanRecord returns a span for a call that only the logs record.
func (c *loggedCall) spanRecord(id ID, parent SpanID) Record {
	operation, nameKey := "chat", "gen_ai.request.model"
	if c.kind == Tool {
		operation, nameKey = "execute_tool", "gen_ai.tool.name"
	}
	return Record{
		TraceID: id, ID: c.span, Parent: parent, Name: strings.TrimSpace(operation + " " + c.name),
		Start: c.start, End: c.end, Source: c.record.Source,
		Attrs: Attrs{{fromLogsKey, Bool(true)}, {"gen_ai.operation.name", String(operation)}, {nameKey, String(c.name)}},
	}
}

// describeSpans adds what the logs say to the spans of the calls and to the root. It
// returns the span of each log record that is about a call.
func (t *Trace) describeSpans(turn *agentTurn, spans map[SpanID]*Span) map[*Log]SpanID {
	describe := func(span *Span, attrs Attrs) {
		span.logged = append(span.logged, loggedEvent{Event{Name: detailsEvent, Attrs: attrs}, span.ID})
	}
	hasFailedChild := map[SpanID]bool{}
	for i := range t.Spans {
		if t.Spans[i].Status == StatusError {
			hasFailedChild[t.Spans[i].Parent] = true
		}
	}
	owners := map[*Log]SpanID{}
	root := &t.Spans[t.Root]
	rootIsCall := false
	for _, call := range turn.calls {
		span := spans[call.span]
		if span == nil {
			continue
		}
		rootIsCall = rootIsCall || span == root
		describe(span, call.attrs())
		if call.failed && !hasFailedChild[span.ID] {
			span.Status, span.StatusMessage = StatusError, cmp.Or(span.StatusMessage, call.failure)
		}
		for _, log := range call.logs {
			owners[log] = span.ID
		}
	}
	for _, log := range turn.unfinished {
		owners[log] = derivedSpanID("unfinished") // No span has this id, so the root shows the log without reading it.
	}
	if !rootIsCall && root.Parent.IsZero() {
		describe(root, Attrs{{"input", String(turn.prompt)}, {"output", String(turn.answer)}})
	}
	return owners
}

// complete fills in the parts of the trace's summary that its spans left empty. t may be nil.
func (t *agentTurn) complete(assembled *Trace) {
	if t == nil {
		return
	}
	assembled.Session, assembled.User = cmp.Or(assembled.Session, t.session), cmp.Or(assembled.User, t.user)
	// A root that is a model call has the prompt mixed with the agent's own context.
	if assembled.Input == "" || t.prompt != "" && assembled.Spans[assembled.Root].Kind == LLM {
		assembled.Input = withoutMedia(t.prompt)
	}
	assembled.Output = cmp.Or(assembled.Output, withoutMedia(t.answer))
}
