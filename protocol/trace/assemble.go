package trace

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// CompletionMarker is the name of the span by which a sender ends a trace.
const CompletionMarker = "neatlogs.trace.complete"

// Assemble builds a trace from its records, given in arrival order: the last
// copy of a span wins. prices may be nil. The trace shares the records' text
// and attributes, but not the slice.
func Assemble(id ID, records []Record, prices Pricer) *Trace {
	return assemble(id, records, prices, nil)
}

// assemble builds a trace, and reuses what earlier has read unless it is nil.
func assemble(id ID, records []Record, prices Pricer, earlier *Assembler) *Trace {
	markers, logs := false, false
	nodes, indexByID := latestNodes(records, func(record *Record) bool {
		markers, logs = markers || isMarker(record), logs || record.Log != nil
		return record.Log == nil && !isMarker(record) && record.Attrs.Text("logfire.span_type") != "pending_span"
	})
	spans := buildTree(nodes, indexByID)
	t := &Trace{ID: id, Spans: spans, Root: -1}
	t.findRoot()
	t.Ended = markers || t.RootCount > 0
	var turn *agentTurn
	if logs {
		t.ExportedEvaluations = ExportedEvaluations(records)
		turn = t.attachLogs(records)
		spans = t.Spans
	}
	if turn != nil {
		earlier = nil // A coding agent's logs make up spans, and rewrite the attributes of others.
	}

	// Between equally specific labels the first wins, so the root goes first.
	var labels labelCollector
	var f fieldValues
	read := func(spans []Span, nodes []node, i int) {
		labels.merge(earlier.read(spans, nodes, i, &f))
		labels.addSource(&f, spans[i].Source, spans[i].Kind)
	}
	if t.Root >= 0 {
		read(spans, nodes, t.Root)
	}
	for i := range spans {
		if i != t.Root {
			read(spans, nodes, i)
		}
	}
	if markers {
		hiddenNodes, indexByID := latestNodes(records, isMarker)
		hidden := buildTree(hiddenNodes, indexByID)
		for i := range hidden {
			read(hidden, hiddenNodes, i)
		}
	}
	labels.apply(t)

	if t.Root >= 0 {
		root := &spans[t.Root]
		t.Name, t.Workflow = root.Name, cmp.Or(t.Workflow, root.Name)
		order := parentsFirst(spans)
		t.inheritModels(order)
		t.clearPauses(order)
		t.computeTotals(order, prices)
		t.mergeToolCalls(order) // After the total, so that one error is not counted on two spans.
		t.measureTime()
		t.summarize(root)
		turn.complete(t)
	}
	if earlier != nil {
		earlier.resetChangedMemos(spans, nodes)
	}
	return t
}

func isMarker(record *Record) bool { return record.Log == nil && record.Name == CompletionMarker }

// findRoot sets Root, RootCount and TreeComplete.
func (t *Trace) findRoot() {
	orphans := 0
	for i := range t.Spans {
		span := &t.Spans[i]
		switch {
		case span.Parent.IsZero():
			t.RootCount++
			if t.RootCount == 1 {
				t.Root = i
			}
		case span.ParentIndex < 0:
			orphans++
			if t.Root < 0 {
				t.Root = i
			}
		}
	}
	t.TreeComplete = t.RootCount > 0 && orphans == 0
}

// measureTime sets Start and Duration to cover every span that has a time.
func (t *Trace) measureTime() {
	start, end := wire.Latest, wire.Time(0)
	for i := range t.Spans {
		if span := &t.Spans[i]; span.Start != 0 || span.End != 0 {
			start, end = min(start, span.Start), max(end, span.Start, span.End)
		}
	}
	t.Start = min(start, end)
	t.Duration = end.Sub(t.Start)
}

// summarize sets the trace's input and output to the root's. Where the root has only
// messages, or nothing, it takes the text of the user's question and of the model's
// answer.
func (t *Trace) summarize(root *Span) {
	t.Input, t.Output = root.Input, root.Output
	if root.inputRendered {
		t.Input = cmp.Or(lastText(root.inputMessages(), RoleUser), t.question(), t.Input)
	}
	switch {
	case !root.outputRendered:
	case root.Kind == LLM || t.Output == "":
		t.Output = cmp.Or(t.answer(), t.Output)
	default:
		t.Output = cmp.Or(lastText(root.outputMessages(), RoleAssistant), t.Output)
	}
}

// question returns the last user message of the first LLM span that has one.
func (t *Trace) question() string {
	for i := range t.Spans {
		if span := &t.Spans[i]; span.Kind == LLM {
			if text := lastText(span.inputMessages(), RoleUser); text != "" {
				return text
			}
		}
	}
	return ""
}

// answer returns what the last LLM span with an output said.
func (t *Trace) answer() string {
	for i := len(t.Spans) - 1; i >= 0; i-- {
		if span := &t.Spans[i]; span.Kind == LLM && span.Output != "" {
			return cmp.Or(lastText(span.outputMessages(), RoleAssistant), span.Output)
		}
	}
	return ""
}

// lastText returns the text of the last message of a role that has any.
func lastText(messages []Message, role string) string {
	for _, message := range slices.Backward(messages) {
		if message.Role == role && message.Text != "" {
			return message.Text
		}
	}
	return ""
}
