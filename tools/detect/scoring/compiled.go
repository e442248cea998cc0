package scoring

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/workspace"
)

// CompiledDetections is some detections, compiled. It is safe for concurrent use.
type CompiledDetections struct {
	snapshot *detections.Snapshot
	entries  []compiledDetection // Those with a rule in the set come first, in its order.
	set      *rules.Set
	only     *detections.Detection // Nil if it has them all.
}

type compiledDetection struct {
	*detections.Detection
	key      string
	alarming bool
	judged   bool // By a model.
	rule     *rules.Rule
}

// CompileAll returns the panel of all the project's detections. After an edit, one
// caller compiles the detections that have changed, and the others wait for it.
func CompileAll(ctx context.Context, w *workspace.Workspace) (*CompiledDetections, error) {
	book := w.Detections
	latest := func() (*CompiledDetections, *detections.Snapshot, error) {
		panel, _ := book.Compiled.Load().(*CompiledDetections)
		edition, err := book.Current(ctx)
		return panel, edition, err
	}
	if panel, edition, err := latest(); err != nil || panel != nil && panel.snapshot == edition {
		return panel, err
	}
	if err := book.Compiling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer book.Compiling.Release(1)
	panel, edition, err := latest()
	if err != nil || panel != nil && panel.snapshot == edition {
		return panel, err
	}
	if panel, err = compile(ctx, edition, panel); err == nil {
		book.Compiled.Store(panel)
	}
	return panel, err
}

// compile takes what rules it can from an earlier panel, which may be nil.
func compile(ctx context.Context, edition *detections.Snapshot, earlier *CompiledDetections) (*CompiledDetections, error) {
	known := map[*detections.Detection]compiledDetection{}
	if earlier != nil {
		for _, m := range earlier.entries {
			known[m.Detection] = m
		}
	}
	members := make([]compiledDetection, len(edition.Detections))
	for n, d := range edition.Detections {
		if members[n] = known[d]; members[n].rule != nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rule, _, err := rules.Compile(d.Rule)
		if err != nil {
			return nil, fmt.Errorf("stored detection %s: %s", d.ID, err.Error())
		}
		members[n] = compiledDetection{d, d.Key(), edition.RaisesIncidents(d), rule.Question() != "", rule}
	}
	return newCompiledDetections(edition, members), nil
}

func newCompiledDetections(edition *detections.Snapshot, members []compiledDetection) *CompiledDetections {
	p := &CompiledDetections{snapshot: edition}
	var compiled []*rules.Rule
	var others []compiledDetection
	for _, m := range members {
		if m.judged || m.Paused {
			others = append(others, m)
		} else {
			p.entries, compiled = append(p.entries, m), append(compiled, m.rule)
		}
	}
	p.entries, p.set = append(p.entries, others...), rules.NewSet(compiled)
	return p
}

// ErrEdited ends the work of a panel of one detection, which has changed or gone.
var ErrEdited = errors.New("the detection has been edited")

// CompileOne returns the panel of one detection.
func CompileOne(ctx context.Context, w *workspace.Workspace, d *detections.Detection) (*CompiledDetections, error) {
	all, err := CompileAll(ctx, w)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all.entries, func(m compiledDetection) bool { return m.Detection == d })
	if at < 0 {
		return nil, ErrEdited
	}
	p := newCompiledDetections(all.snapshot, all.entries[at:at+1])
	p.only = d
	return p, nil
}

// refresh returns what the panel has become in the latest edition.
func (p *CompiledDetections) refresh(ctx context.Context, w *workspace.Workspace) (*CompiledDetections, error) {
	if p.only != nil {
		return CompileOne(ctx, w, p.only)
	}
	return CompileAll(ctx, w)
}

// CheckCapacity refuses a detection's rule if the panel's other detections leave no room for it.
func (p *CompiledDetections) CheckCapacity(id ident.ID, rule *rules.Rule) error {
	var others []*rules.Rule
	for _, m := range p.entries {
		if m.ID != id {
			others = append(others, m.rule)
		}
	}
	return rule.CheckLimits(others...)
}
