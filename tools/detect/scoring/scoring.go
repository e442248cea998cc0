// Package scoring applies a project's detections to a trace, and says which
// incidents the trace belongs to. Ingest, backfills and reads all use it, so they
// agree. It imports the rules, the workspace, persistence and protocol.
package scoring

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/workspace"
)

// Scorer scores one trace after another. It is not safe for concurrent use.
type Scorer struct {
	*CompiledDetections
	w      *workspace.Workspace
	view   *index.View
	rules  *rules.Scorer
	counts []uint32

	// What the traces so far leave to be done.
	tasks   []judgments.Task
	failing bool
}

// Scorer reads verdicts, and the hits that paused detections keep, from the view.
func (p *CompiledDetections) Scorer(w *workspace.Workspace, view *index.View) *Scorer {
	s := &Scorer{w: w, view: view}
	s.use(p)
	return s
}

func (s *Scorer) use(p *CompiledDetections) {
	s.CompiledDetections, s.rules, s.counts = p, p.set.Scorer(), make([]uint32, len(p.entries))
}

// Score returns a trace's tallies of detections and incidents.
func (s *Scorer) Score(ctx context.Context, t *workspace.Trace) ([]index.Aggregate, error) {
	tallies, err := s.Detect(ctx, t)
	if t.Errors > 0 && t.FinalAt().IsZero() {
		span := FailingSpan(t.Trace)
		tallies = append(tallies, s.incident(Signature{Workflow: t.Workflow, Span: span.Name, Error: Mask(span.Error)}))
	}
	return tallies, err
}

// Detect is Score without the incident that a trace's own error makes.
func (s *Scorer) Detect(ctx context.Context, t *workspace.Trace) (tallies []index.Aggregate, err error) {
	final := t.FinalAt().IsZero()
	if err := s.count(ctx, t, final); err != nil {
		return nil, err
	}
	for n, m := range s.entries {
		hits := s.counts[n]
		if m.Paused {
			hits = s.earlierHits(t, m)
		} else if m.judged && final {
			if hits, err = s.verdict(t, m); err != nil {
				return nil, err
			}
		}
		if hits == 0 {
			continue
		}
		tallies = append(tallies, index.Aggregate{Dimension: index.Detections, Name: m.key, Metrics: index.Metrics{Count: hits}})
		if final && m.alarming && t.Errors == 0 {
			tallies = append(tallies, s.incident(Signature{Workflow: t.Workflow, Detection: m.key}))
		}
	}
	return tallies, nil
}

// count goes on to the next panel as soon as the detections are edited, so deleting
// one that is slow frees the project at once.
func (s *Scorer) count(ctx context.Context, t *workspace.Trace, final bool) error {
	for {
		if s.snapshot.Context.Err() != nil {
			panel, err := s.refresh(ctx, s.w)
			if err != nil {
				return err
			}
			s.use(panel)
		}
		if err := s.countUntilEdit(ctx, t, final); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

func (s *Scorer) countUntilEdit(ctx context.Context, t *workspace.Trace, final bool) error {
	const briefBytes = 64 << 10 // A smaller trace is soon over, whatever the rules.
	if t.Head.Size > briefBytes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.snapshot.Context, cancel)()
	}
	clear(s.counts)
	return s.rules.Score(ctx, t.Trace, final, func(rule, _ int) { s.counts[rule]++ })
}

func (s *Scorer) incident(signature Signature) index.Aggregate {
	s.failing = true
	return index.Aggregate{Dimension: index.Incidents, Name: signature.Name(), Metrics: index.Metrics{Count: 1}}
}

func (s *Scorer) earlierHits(t *workspace.Trace, m compiledDetection) uint32 {
	row, _ := s.view.Row(t.ID)
	at := slices.IndexFunc(row.Aggregates, func(tally index.Aggregate) bool { return tally.Dimension == index.Detections && tally.Name == m.key })
	if at < 0 || row.Stored != t.Head.First {
		return 0
	}
	return row.Aggregates[at].Count
}

// Scorers are those that shared one batch of traces.
type Scorers []*Scorer

// Queue puts the work that the scored traces leave for the judge and the
// investigator in the batch that holds their tallies.
func (all Scorers) Queue(b *persistence.Batch) {
	for _, s := range all {
		for _, c := range s.tasks {
			c.Enqueue(b, s.w.ID)
		}
		if s.failing {
			judgments.RequestInvestigation(b, s.w.ID)
		}
	}
}

// Wake follows the commit of that batch.
func (all Scorers) Wake() {
	for _, s := range all {
		if len(s.tasks) > 0 {
			s.w.Wake(workspace.Judge)
		}
		if s.failing {
			s.w.Wake(workspace.Investigator)
		}
	}
}
