package detections

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	stored "github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

type previewInput struct {
	ruleInput
	Days  float64 `json:"timeframe_days" default:"14" min:"0.001" max:"3650" doc:"Look at traces that started within this many days."`
	Limit int     `json:"limit" default:"10" min:"0" max:"50" doc:"Samples to return."`
}

type previewOutput struct {
	TotalCount int `json:"total_count"`
	TraceCount int `json:"trace_count"`
	// Complete is false if time ran out. The counts are then of the newest traces.
	Complete      bool     `json:"complete"`
	ScannedTraces int      `json:"scanned_traces"`
	TotalTraces   int      `json:"total_traces"`
	Samples       []sample `json:"samples"`
}

type sample struct {
	TraceID       trace.ID     `json:"trace_id"`
	SpanID        trace.SpanID `json:"span_id"`
	SpanName      string       `json:"span_name"`
	SpanType      trace.Kind   `json:"span_type"`
	MatchedInput  string       `json:"matched_input"`
	MatchedOutput string       `json:"matched_output"`
	MatchedError  string       `json:"matched_error,omitzero"`
	traceIndex    int          // Among the traces scanned.
}

func preview(ctx context.Context, call tools.Call, in previewInput) (out previewOutput, err error) {
	w := call.Workspace
	rule, err := compile(call, stored.Rule(in.ruleInput))
	if err != nil {
		return out, err
	}
	if rule.Question() != "" {
		return out, fault.Invalid("A classifier that asks a model cannot be previewed. Create it, and read its first verdicts with get_trace_evaluations.")
	}
	view, err := w.View(ctx)
	if err != nil {
		return out, err
	}
	defer view.Close()
	ids, err := newestFirst(ctx, view, wire.Now().Add(-time.Duration(in.Days*float64(day))))
	if err != nil {
		return out, err
	}
	var deadline time.Time
	scoring := ctx
	if end, ok := ctx.Deadline(); ok {
		// What is left lets most traces finish, and then the answer go out.
		left := time.Until(end) / 5
		var cancel context.CancelFunc
		scoring, cancel = context.WithDeadline(ctx, end.Add(-left/2))
		defer cancel()
		deadline = end.Add(-left)
	}
	set := rules.NewSet([]*rules.Rule{rule})
	var tallies []*previewTally
	err = w.Breakers.Guard(ctx, guard.Previews, func() error {
		out.ScannedTraces, err = w.ScanTraces(ctx, view.Snapshot, ids, math.MaxInt, deadline, func() workspace.Visitor {
			s := &previewTally{rule: rule, scorer: set.Scorer(), limit: in.Limit}
			tallies = append(tallies, s)
			return func(n int, t *workspace.Trace) error {
				subject, err := w.Subject(view.Snapshot, t)
				if err != nil {
					return err
				}
				s.add(scoring, t, subject, n)
				return ctx.Err()
			}
		})
		return err
	})
	for _, s := range tallies {
		out.TotalCount, out.TraceCount, out.ScannedTraces = out.TotalCount+s.spans, out.TraceCount+s.traces, out.ScannedTraces-s.unfinished
		out.Samples = append(out.Samples, s.samples...)
	}
	slices.SortStableFunc(out.Samples, func(a, b sample) int { return cmp.Compare(a.traceIndex, b.traceIndex) })
	out.Samples, _ = tools.Page(out.Samples, 0, in.Limit)
	out.TotalTraces, out.Complete = len(ids), view.Complete && out.ScannedTraces == len(ids)
	return out, err
}

// previewTally is what one goroutine of a preview has found.
type previewTally struct {
	rule   *rules.Rule
	scorer *rules.Scorer
	limit  int

	spans, traces int
	unfinished    int // Traces in which the time ran out. The hits before that count.
	samples       []sample
}

// add scores one trace, and keeps its counts and samples.
func (s *previewTally) add(ctx context.Context, t *workspace.Trace, subject *field.Subject, traceIndex int) {
	before := s.spans
	err := s.scorer.Score(ctx, subject, t.IsFinal(), func(_, at int) {
		s.spans++
		if len(s.samples) < s.limit {
			span := &t.Spans[at]
			input, output, failure := s.rule.Excerpts(span)
			s.samples = append(s.samples, sample{t.ID, span.ID, wire.Clip(span.Name, 256), span.Kind, input, output, failure, traceIndex})
		}
	})
	s.traces += min(s.spans-before, 1)
	if err != nil {
		s.unfinished++
	}
}

// since keeps the traces that start at or after a time. A backfill and a preview
// both use it, so they count the same traces.
func since(from wire.Time) index.Filter {
	return index.Filter{Bounds: []index.Bound{index.StartsIn(from, wire.Latest)}}
}

// newestFirst returns the ids of the traces that start at or after from, the newest first.
func newestFirst(ctx context.Context, view workspace.View, from wire.Time) ([]trace.ID, error) {
	type dated struct {
		start int64
		id    trace.ID
	}
	var all []dated
	err := view.Select(ctx, since(from), func(part *index.Part, docs []uint32) {
		for _, doc := range docs {
			all = append(all, dated{part.Start[doc], part.Trace[doc]})
		}
	})
	slices.SortFunc(all, func(a, b dated) int { return cmp.Compare(b.start, a.start) })
	ids := make([]trace.ID, len(all))
	for n := range all {
		ids[n] = all[n].id
	}
	return ids, err
}
