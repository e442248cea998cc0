// Package scoring applies a project's detections to a trace, and gives a failing trace its
// signatures. Ingest, backfills and reads all use it, so they agree. It imports the rules, the
// classifiers, signature, the workspace, persistence and protocol.
package scoring

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/workspace"
)

// Scorer scores one trace after another. It is not safe for concurrent use.
type Scorer struct {
	*CompiledDetections
	w     *workspace.Workspace
	view  *index.View
	rules *rules.Scorer
	// flagged has the spans of the last trace that each detection flags.
	flagged [][]int

	// The work that the traces scored so far leave for two workers: the judge, which asks a
	// model for verdicts, and the investigator, which drafts fixes.
	tasks              []judgments.Task
	needsInvestigation bool
}

// Scorer returns a new Scorer. It reads verdicts, and the hits that paused detections
// keep, from the view.
func (c *CompiledDetections) Scorer(w *workspace.Workspace, view *index.View) *Scorer {
	s := &Scorer{w: w, view: view}
	s.use(c)
	return s
}

// use switches the scorer to other compiled detections.
func (s *Scorer) use(compiled *CompiledDetections) {
	s.CompiledDetections, s.rules, s.flagged = compiled, compiled.set.Scorer(), make([][]int, len(compiled.entries))
}

// Score returns a trace's detection hits and incidents, as aggregates for the index.
func (s *Scorer) Score(ctx context.Context, t *workspace.Trace) ([]index.Aggregate, error) {
	aggregates, err := s.Detect(ctx, t)
	if t.IsFinal() {
		aggregates = append(aggregates, s.errorIncidents(t)...)
	}
	return aggregates, err
}

// Detect returns a trace's detection hits and the incidents that they raise. Unlike Score,
// it leaves out the incidents of the trace's own errors. A trace with an error that nothing
// cured is in that error's incident, so its hits raise none.
func (s *Scorer) Detect(ctx context.Context, t *workspace.Trace) (aggregates []index.Aggregate, err error) {
	final := t.IsFinal()
	if err := s.count(ctx, t, final); err != nil {
		return nil, err
	}
	uncured, _ := ErrorOrigins(t.Trace)
	for n, entry := range s.entries {
		hits, kept := uint32(len(s.flagged[n])), entry.Paused || predates(t, entry)
		if kept {
			hits = s.earlierHits(t, entry)
		} else if entry.judged && final {
			if hits, err = s.verdict(t, entry); err != nil {
				return nil, err
			}
		}
		if hits == 0 {
			continue
		}
		aggregates = append(aggregates, index.Aggregate{Dimension: index.Detections, Name: entry.key, Metrics: index.Metrics{Count: hits}})
		if final && entry.raisesIncidents && uncured < 0 {
			aggregates = append(aggregates, s.hitIncidents(t, n, kept)...)
		}
	}
	return aggregates, nil
}

// count fills s.flagged with each rule's hits. It starts again with the new detections as
// soon as they are edited, so deleting a slow one frees the project at once.
func (s *Scorer) count(ctx context.Context, t *workspace.Trace, final bool) error {
	for {
		if s.snapshot.Context.Err() != nil {
			compiled, err := s.refresh(ctx, s.w)
			if err != nil {
				return err
			}
			s.use(compiled)
		}
		if err := s.countUntilEdit(ctx, t, final); err == nil || ctx.Err() != nil || s.snapshot.Context.Err() == nil {
			return err
		}
	}
}

// countUntilEdit runs the rules once. On a large trace, an edit of the detections cancels
// it.
func (s *Scorer) countUntilEdit(ctx context.Context, t *workspace.Trace, final bool) error {
	const smallTraceBytes = 64 << 10 // A smaller trace is scored quickly, whatever the rules.
	if t.Head.Size > smallTraceBytes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.snapshot.Context, cancel)()
	}
	subject, err := s.w.Subject(s.view.Snapshot, t)
	if err != nil {
		return err
	}
	for n := range s.flagged {
		s.flagged[n] = s.flagged[n][:0]
	}
	return s.rules.Score(ctx, subject, final, func(rule, span int) { s.flagged[rule] = append(s.flagged[rule], span) })
}

// predates reports whether a trace was stored before a detection's last backfill and was too
// old for it. Indexing such a trace again must not add hits, or ask a model about it.
func predates(t *workspace.Trace, entry compiledDetection) bool {
	return t.Head.Last < entry.Backfill && t.Start < entry.Backfill.Add(-detections.BackfillPeriod)
}

// earlierHits returns the hits that the index already has for a detection.
func (s *Scorer) earlierHits(t *workspace.Trace, entry compiledDetection) uint32 {
	for _, aggregate := range s.earlierAggregates(t) {
		if aggregate.Dimension == index.Detections && aggregate.Name == entry.key {
			return aggregate.Count
		}
	}
	return 0
}

// earlierAggregates returns those that the index already has for a trace.
func (s *Scorer) earlierAggregates(t *workspace.Trace) []index.Aggregate {
	// A row that was stored at another time is of an earlier trace with the same id.
	if row, _ := s.view.Row(t.ID); row.Stored == t.Head.First {
		return row.Aggregates
	}
	return nil
}

// Scorers are the scorers that shared one batch of traces.
type Scorers []*Scorer

// QueueFollowUpWork puts the work that the scored traces leave for the judge and the
// investigator in the batch that holds their aggregates.
func (all Scorers) QueueFollowUpWork(b *persistence.Batch) {
	for _, s := range all {
		for _, task := range s.tasks {
			task.Enqueue(b, s.w.ID)
		}
		if s.needsInvestigation {
			judgments.RequestInvestigation(b, s.w.ID)
		}
	}
}

// Wake wakes the workers that Queue gave work to. Call it once the batch is committed.
func (all Scorers) Wake() {
	for _, s := range all {
		if len(s.tasks) > 0 {
			s.w.Wake(workspace.Judge)
		}
		if s.needsInvestigation {
			s.w.Wake(workspace.Investigator)
		}
	}
}
