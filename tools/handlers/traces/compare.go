package traces

import (
	"context"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

type compareInput struct {
	TraceID string `json:"trace_id" required:"true"`
	OtherID string `json:"other_trace_id" required:"true"`
	Offset  int    `json:"offset" default:"0" min:"0" doc:"Aligned pairs to skip."`
	Limit   int    `json:"limit" default:"100" min:"1" max:"200"`
}

type compareOutput struct {
	Trace traceTotals `json:"trace"`
	Other traceTotals `json:"other"`
	// Difference is the other's metrics less the first's.
	Difference traceMetrics `json:"difference"`
	// Divergence is the first pair that differs in more than its texts, or else the
	// first that differs at all.
	Divergence *spanPair  `json:"first_divergence"`
	Total      int        `json:"total"`
	NextOffset *int       `json:"next_offset"`
	Pairs      []spanPair `json:"spans"`
}

type traceMetrics struct {
	DurationMs float64 `json:"duration_ms"`
	Tokens     int64   `json:"total_tokens"`
	CostUSD    float64 `json:"cost_usd"`
	// Unpriced counts the calls that CostUSD leaves out, so in a difference it counts those of
	// both traces.
	Unpriced int `json:"unpriced_llm_calls"`
	Errors   int `json:"error_count"`
	Spans    int `json:"span_count"`
}

type traceTotals struct {
	TraceID  trace.ID `json:"trace_id"`
	Workflow string   `json:"workflow_name"`
	traceMetrics
}

// spanPair is a span of either trace, with its counterpart in the other if it has one.
type spanPair struct {
	Name    string        `json:"name"`
	Kind    trace.Kind    `json:"type"`
	Differs []string      `json:"differs_in"`
	Span    *comparedSpan `json:"span"`
	Other   *comparedSpan `json:"other_span"`

	spans [2]*trace.Span
}

// comparedSpan is one side of a spanPair, as the result shows it.
type comparedSpan struct {
	SpanID     trace.SpanID `json:"span_id"`
	Status     string       `json:"status"`
	DurationMs float64      `json:"duration_ms"`
	Tokens     int64        `json:"total_tokens,omitzero"`
	CostUSD    float64      `json:"cost_usd,omitzero"`
	Unpriced   bool         `json:"unpriced,omitzero"`
	Error      string       `json:"error_message,omitzero"`
}

func compare(ctx context.Context, call tools.Call, in compareInput) (out compareOutput, err error) {
	var both [2]*trace.Trace
	for n, given := range [...][2]string{{"trace_id", in.TraceID}, {"other_trace_id", in.OtherID}} {
		id, err := ParseID(given[0], given[1])
		if err != nil {
			return out, err
		}
		t, err := Load(ctx, call.Workspace, id)
		if err != nil {
			return out, err
		}
		defer t.Release()
		both[n] = t.Trace
	}
	a, b := both[0], both[1]
	out = compareOutput{Trace: totalsOf(a), Other: totalsOf(b), Difference: metricsDifference(a, b)}
	pairs := align(a, b)
	for n := range pairs {
		if p := &pairs[n]; p.compare() {
			out.Divergence = p
			break
		} else if out.Divergence == nil && p.Differs != nil {
			out.Divergence = p
		}
	}
	out.Total = len(pairs)
	out.Pairs, out.NextOffset = tools.Page(pairs, in.Offset, in.Limit)
	for n := range out.Pairs {
		out.Pairs[n].compare()
	}
	return out, nil
}

func totalsOf(t *trace.Trace) traceTotals {
	return traceTotals{t.ID, wire.Clip(t.Workflow, maxName), metricsDifference(&trace.Trace{}, t)}
}

// metricsDifference returns b's metrics less a's.
func metricsDifference(a, b *trace.Trace) traceMetrics {
	return traceMetrics{
		DurationMs: wire.Millis(b.Duration - a.Duration), Tokens: b.Usage.Total() - a.Usage.Total(),
		CostUSD: (b.Cost - a.Cost).USD(), Unpriced: a.UnpricedCalls + b.UnpricedCalls,
		Errors: b.Errors - a.Errors, Spans: len(b.Spans) - len(a.Spans),
	}
}

// lookahead is how far ahead a counterpart is sought, which keeps aligning linear.
const lookahead = 64

// align pairs the spans of two traces, in start order. Where they differ, it skips the fewest
// spans that bring two of one name and type together again.
func align(a, b *trace.Trace) (pairs []spanPair) {
	left, right := a.Spans, b.Spans
	for len(left) > 0 || len(right) > 0 {
		skipLeft, skipRight, found := nextMatch(left, right)
		for n := range skipLeft {
			pairs = append(pairs, spanPair{spans: [2]*trace.Span{0: &left[n]}})
		}
		for n := range skipRight {
			pairs = append(pairs, spanPair{spans: [2]*trace.Span{1: &right[n]}})
		}
		left, right = left[skipLeft:], right[skipRight:]
		if found {
			pairs = append(pairs, spanPair{spans: [2]*trace.Span{&left[0], &right[0]}})
			left, right = left[1:], right[1:]
		}
	}
	return pairs
}

// nextMatch returns how many spans of each list to skip to reach a matching pair, and whether
// there is one within lookahead.
func nextMatch(left, right []trace.Span) (skipLeft, skipRight int, found bool) {
	for skipped := range lookahead {
		for l := max(0, skipped-len(right)+1); l <= skipped && l < len(left); l++ {
			if x, y := &left[l], &right[skipped-l]; x.Kind == y.Kind && (x.Name == y.Name || x.Kind == trace.LLM) {
				return l, skipped - l, true
			}
		}
	}
	return min(len(left), lookahead/2), min(len(right), lookahead/2), false
}

// compare fills in the pair, and reports whether it differs in more than its texts.
func (p *spanPair) compare() (diverges bool) {
	x, y := p.spans[0], p.spans[1]
	p.Span, p.Other, p.Differs = p.describe(x), p.describe(y), nil
	note := func(what string, differs bool) {
		if differs {
			p.Differs = append(p.Differs, what)
		}
	}
	note("presence", x == nil || y == nil)
	if p.Differs != nil {
		return true
	}
	note("status", x.Failed != y.Failed)
	diverges = p.Differs != nil && (x.ParentIndex >= 0 || y.ParentIndex >= 0) // A root fails for what is under it.
	note("model", x.Model != y.Model)
	note("input", x.Input != y.Input)
	note("output", x.Output != y.Output)
	return diverges
}

func (p *spanPair) describe(span *trace.Span) *comparedSpan {
	if span == nil {
		return nil
	}
	brief := Brief(span)
	p.Name, p.Kind = brief.Name, brief.Kind
	return &comparedSpan{span.ID, brief.Status, brief.DurationMs, span.Usage.Total(), span.Cost.USD(), span.Unpriced, wire.Clip(span.Error, 200)}
}
