package investigator

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

// These bound what is kept of one trace.
const (
	maxSteps        = 200
	maxExcerptChars = 1000
	maxPromptChars  = 8000
)

// observation is what an investigation keeps of a trace. It holds no reference to the trace, and
// all its strings but reason are untrusted text.
type observation struct {
	trace trace.ID
	// focus is the span that shows the problem, or else the root.
	focus *stepTotals
	// text is the error of that span, or what a detection flagged. reason is the detection's.
	text, errorClass, reason string
	// steps are in order of first call.
	steps []*stepTotals
	// entry is the root's code, and promptCode that of the model call nearest the focus.
	entry, promptCode trace.Code
	// prompt is the start of the system prompt, and promptChars its whole length.
	prompt      string
	promptChars int
}

// stepTotals adds up the spans of one step in one trace. span, kind and code are the first one's.
type stepTotals struct {
	trace trace.ID
	// name is the tool's for a tool call, and otherwise key, which is the span's Step.
	name, key string
	span      trace.SpanID
	kind      trace.Kind
	code      trace.Code

	spans, modelCalls, toolCalls, retrievals, emptyRetrievals, failures float64
	// repeats is the greatest number of tool calls with the same arguments.
	repeats float64
	// selfMillis leaves out the time of child spans.
	millis, selfMillis float64
	tokens, dollars    float64
}

// excerpt copies the start of a text, so that the trace's memory can go.
func excerpt(text string) string { return strings.Clone(wire.Clip(text, maxExcerptChars)) }

func codeOf(span *trace.Span) trace.Code {
	code := span.Location()
	return trace.Code{File: excerpt(code.File), Line: code.Line}
}

func newStepTotals(t *trace.Trace, span *trace.Span) *stepTotals {
	key := excerpt(span.Step())
	return &stepTotals{trace: t.ID, name: cmp.Or(excerpt(span.Tool), key), key: key, span: span.ID, kind: span.Kind, code: codeOf(span)}
}

// observe summarizes a trace, with one of its spans as the focus.
func observe(t *trace.Trace, focus *trace.Span) *observation {
	prompt := t.SystemPrompt()
	o := &observation{
		trace: t.ID, focus: newStepTotals(t, focus), entry: codeOf(&t.Spans[t.Root]),
		prompt: strings.Clone(wire.Clip(prompt, maxPromptChars)), promptChars: utf8.RuneCountInString(prompt),
	}
	o.focus.millis = wire.Millis(focus.Duration())
	byName, ofSpan, repeats := map[string]*stepTotals{}, make([]*stepTotals, len(t.Spans)), map[[2]string]float64{}
	var nearestModelCall *trace.Span
	for n := range t.Spans {
		span := &t.Spans[n]
		if span.ModelCall && (nearestModelCall == nil || span.Start < focus.End && nearestModelCall != focus) {
			nearestModelCall = span
		}
		name := cmp.Or(span.Tool, span.Step())
		if byName[name] == nil {
			if len(o.steps) == maxSteps {
				continue
			}
			byName[name] = newStepTotals(t, span)
			o.steps = append(o.steps, byName[name])
		}
		step := byName[name]
		ofSpan[n] = step
		step.add(span)
		if span.ToolCall {
			call := [2]string{name, span.Input}
			repeats[call]++
			step.repeats = max(step.repeats, repeats[call])
		}
		if span.ParentIndex >= 0 && ofSpan[span.ParentIndex] != nil {
			ofSpan[span.ParentIndex].selfMillis -= wire.Millis(span.Duration())
		}
	}
	if nearestModelCall != nil {
		o.promptCode = codeOf(nearestModelCall)
	}
	return o
}

func (s *stepTotals) add(span *trace.Span) {
	count := func(total *float64, counts bool) {
		if counts {
			*total++
		}
	}
	empty, retrieves := field.IsEmptyRetrieval(span)
	s.spans++
	count(&s.modelCalls, span.ModelCall)
	count(&s.toolCalls, span.ToolCall)
	count(&s.retrievals, retrieves)
	count(&s.emptyRetrievals, retrieves && empty)
	count(&s.failures, span.Failed)
	s.millis += wire.Millis(span.Duration())
	s.selfMillis += wire.Millis(span.Duration())
	if span.Counted {
		s.tokens += float64(span.Usage.Total())
		s.dollars += span.Cost.USD()
	}
}

// findStep returns the first step in a sample that passes a test, or nil, and in how many of the
// sample's traces one does.
func findStep(sample []*observation, passes func(*stepTotals) bool) (first *stepTotals, traces int) {
	for _, o := range sample {
		if at := slices.IndexFunc(o.steps, passes); at >= 0 {
			first = cmp.Or(first, o.steps[at])
			traces++
		}
	}
	return first, traces
}
