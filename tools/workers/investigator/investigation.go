package investigator

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	failingSample = 60
	passingSample = 240
	// sampleReadTimeout cuts a sample of very large traces short.
	sampleReadTimeout = 2 * time.Second
)

// investigation is one comparison of an incident's traces with its workflow's passing ones.
type investigation struct {
	w              *workspace.Workspace
	incident       *incidents.Incident
	set            *incidents.Set
	workflowTraces int
	previousBasis  *fixes.Basis // Nil if the incident has no fix yet.

	// The rest is what it finds.
	failing, passing []*observation
	// example is the latest failing trace among those that fail at the usual step.
	example *observation
	// sameStep means that the passing traces ran that step too.
	sameStep bool
	// passed counts the workflow's passing traces, and passedBefore those that started
	// before the incident did.
	passed, passedBefore int
	contrast
}

// run samples and compares the traces, and writes a draft fix. It returns nil if no trace of the
// incident can be read any more.
func (inv *investigation) run(ctx context.Context, view *index.View) (d *draft, err error) {
	if err := inv.readFailing(ctx, view); err != nil || inv.example == nil {
		return nil, err
	}
	if err := inv.readPassing(ctx, view); err != nil {
		return nil, err
	}
	err = inv.w.RunFair(ctx, func() error {
		kind, _ := inv.initialPlaybook()
		inv.contrast = compare(inv.failing, inv.passing, inv.example.step, inv.sameStep && !kind.fromUser)
		d = inv.writeDraft()
		return nil
	})
	return d, err
}

// readFailing observes a sample of the incident's traces, and picks the example.
func (inv *investigation) readFailing(ctx context.Context, view *index.View) error {
	locate, err := symptomLocator(inv.incident.Detected)
	if err != nil {
		return err
	}
	filter, err := inv.set.Filter(ctx, inv.incident)
	if err != nil {
		return err
	}
	ids, err := inv.sample(ctx, view, filter, failingSample, func(*index.Part) func(uint32) bool {
		return func(uint32) bool { return true }
	})
	if err != nil {
		return err
	}
	steps := map[string]int{}
	err = inv.visitFinalized(ctx, view, ids, func(t *trace.Trace) error {
		found, err := locate(ctx, t)
		o := observe(t, found.span)
		o.symptom, inv.failing = found, append(inv.failing, o)
		steps[o.step]++
		return err
	})
	if len(inv.failing) > 0 {
		inv.example = slices.MaxFunc(inv.failing, func(a, b *observation) int {
			return cmp.Or(cmp.Compare(steps[a.step], steps[b.step]), cmp.Compare(a.start, b.start))
		})
	}
	return err
}

// readPassing reads traces of the workflow that have no error and are not in the
// incident. It keeps those that ran the failing step, unless none did.
func (inv *investigation) readPassing(ctx context.Context, view *index.View) error {
	filter, err := inv.set.Filter(ctx, inv.incident)
	if err != nil {
		return err
	}
	affected := map[trace.ID]bool{}
	err = view.Select(ctx, filter, func(part *index.Part, docs []uint32) {
		for _, doc := range docs {
			affected[part.Trace[doc]] = true
		}
	})
	if err != nil {
		return err
	}
	passing := func(part *index.Part) func(uint32) bool {
		workflow := part.NameOrdinal(inv.incident.Workflow)
		return func(doc uint32) bool {
			return part.Workflow[doc] == workflow && part.Errors[doc] == 0 && !affected[part.Trace[doc]]
		}
	}
	inv.passed, inv.passedBefore = 0, 0
	ids, err := inv.sample(ctx, view, index.Filter{}, passingSample, func(part *index.Part) func(uint32) bool {
		passes := passing(part)
		return func(doc uint32) bool {
			if !passes(doc) {
				return false
			}
			inv.passed++
			if part.Start[doc] < int64(inv.incident.First) {
				inv.passedBefore++
			}
			return true
		}
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	if tool := inv.example.tool; tool != "" {
		callers, err := inv.sample(ctx, view, index.Filter{Labels: []analysis.Term{analysis.Label(analysis.ToolField, tool)}}, passingSample, passing)
		if err != nil {
			return err
		}
		if len(callers) > 0 {
			ids = callers
		}
	}
	return inv.observePassing(ctx, view, ids)
}

// observePassing observes passing traces at the failing step, or at their roots if none ran it.
func (inv *investigation) observePassing(ctx context.Context, view *index.View, ids []trace.ID) error {
	var others []*observation
	err := inv.visitFinalized(ctx, view, ids, func(t *trace.Trace) error {
		for n := len(t.Spans) - 1; n >= 0; n-- {
			if t.Spans[n].Name == inv.example.step {
				inv.passing = append(inv.passing, observe(t, n))
				return nil
			}
		}
		others = append(others, observe(t, t.Root))
		return nil
	})
	inv.sameStep = len(inv.passing) > 0
	if !inv.sameStep {
		inv.passing = others
	}
	return err
}

// sample draws a stratified sample of the traces that pass the filter and the function that
// newKeep returns: one at random from each of size equal runs, in time order. It shuffles them,
// so that any first few are a fair sample too. The same data gives the same sample.
func (inv *investigation) sample(ctx context.Context, view *index.View, filter index.Filter, size int, newKeep func(*index.Part) func(doc uint32) bool) (ids []trace.ID, err error) {
	err = inv.w.RunFair(ctx, func() error {
		var all []incidents.Occurrence
		err := view.Select(ctx, filter, func(part *index.Part, docs []uint32) {
			keep := newKeep(part)
			for _, doc := range docs {
				if keep(doc) {
					all = append(all, incidents.Occurrence{Trace: part.Trace[doc], Start: wire.Time(part.Start[doc])})
				}
			}
		})
		slices.SortFunc(all, func(a, b incidents.Occurrence) int { return cmp.Compare(a.Start, b.Start) })
		random := rand.New(rand.NewPCG(binary.BigEndian.Uint64(inv.incident.ID[8:]), 0))
		size = min(size, len(all))
		for run := range size {
			from, to := run*len(all)/size, (run+1)*len(all)/size
			ids = append(ids, all[from+random.IntN(to-from)].Trace)
		}
		random.Shuffle(len(ids), func(a, b int) { ids[a], ids[b] = ids[b], ids[a] })
		return err
	})
	return ids, err
}

// visitFinalized visits the finalized traces among ids, one at a time.
func (inv *investigation) visitFinalized(ctx context.Context, view *index.View, ids []trace.ID, visit func(*trace.Trace) error) error {
	_, err := inv.w.ScanTraces(ctx, view.Snapshot, ids, 1, time.Now().Add(sampleReadTimeout), func() workspace.Visitor {
		return func(_ int, t *workspace.Trace) error {
			if !t.IsFinal() {
				return nil
			}
			return visit(t.Trace)
		}
	})
	return err
}
