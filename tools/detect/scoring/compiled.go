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

// CompiledDetections holds a project's detections, or one of them, compiled and ready to
// score traces. It is safe for concurrent use.
type CompiledDetections struct {
	snapshot *detections.Snapshot
	entries  []compiledDetection // Those with a rule in the set come first, in its order.
	set      *rules.Set
	only     *detections.Detection // Set by CompileOne.
}

// compiledDetection is one detection with its compiled rule.
type compiledDetection struct {
	*detections.Detection
	key             string
	raisesIncidents bool // Its hits make incidents.
	judged          bool // A model decides it.
	rule            *rules.Rule
}

// CompileAll returns all the project's detections, compiled. The result is cached. After
// an edit, one caller compiles the detections that have changed, and the others wait for
// it.
func CompileAll(ctx context.Context, w *workspace.Workspace) (*CompiledDetections, error) {
	store := w.Detections
	latest := func() (*CompiledDetections, *detections.Snapshot, error) {
		compiled, _ := store.Compiled.Load().(*CompiledDetections)
		snapshot, err := store.Current(ctx)
		return compiled, snapshot, err
	}
	if compiled, snapshot, err := latest(); err != nil || compiled != nil && compiled.snapshot == snapshot {
		return compiled, err
	}
	if err := store.Compiling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer store.Compiling.Release(1)
	compiled, snapshot, err := latest()
	if err != nil || compiled != nil && compiled.snapshot == snapshot {
		return compiled, err
	}
	if compiled, err = compile(ctx, snapshot, compiled); err == nil {
		store.Compiled.Store(compiled)
	}
	return compiled, err
}

// compile compiles a snapshot's detections. It reuses the unchanged rules of earlier,
// which may be nil.
func compile(ctx context.Context, snapshot *detections.Snapshot, earlier *CompiledDetections) (*CompiledDetections, error) {
	known := map[*detections.Detection]compiledDetection{}
	if earlier != nil {
		for _, entry := range earlier.entries {
			known[entry.Detection] = entry
		}
	}
	entries := make([]compiledDetection, len(snapshot.Detections))
	for n, d := range snapshot.Detections {
		if entries[n] = known[d]; entries[n].rule != nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rule, _, err := rules.Compile(d.Rule)
		if err != nil {
			return nil, fmt.Errorf("stored detection %s: %s", d.ID, err.Error())
		}
		entries[n] = compiledDetection{d, d.Key(), snapshot.RaisesIncidents(d), rule.Question() != "", rule}
	}
	return newCompiledDetections(snapshot, entries), nil
}

// newCompiledDetections combines the rules that are neither paused nor judged into one
// set.
func newCompiledDetections(snapshot *detections.Snapshot, entries []compiledDetection) *CompiledDetections {
	c := &CompiledDetections{snapshot: snapshot}
	var setRules []*rules.Rule
	var others []compiledDetection
	for _, entry := range entries {
		if entry.judged || entry.Paused {
			others = append(others, entry)
		} else {
			c.entries, setRules = append(c.entries, entry), append(setRules, entry.rule)
		}
	}
	c.entries, c.set = append(c.entries, others...), rules.NewSet(setRules)
	return c
}

// ErrEdited is returned when the detection given to CompileOne has been changed or
// deleted.
var ErrEdited = errors.New("the detection has been edited")

// CompileOne returns one detection alone, compiled, as a backfill needs it.
func CompileOne(ctx context.Context, w *workspace.Workspace, d *detections.Detection) (*CompiledDetections, error) {
	all, err := CompileAll(ctx, w)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all.entries, func(entry compiledDetection) bool { return entry.Detection == d })
	if at < 0 {
		return nil, ErrEdited
	}
	c := newCompiledDetections(all.snapshot, all.entries[at:at+1])
	c.only = d
	return c, nil
}

// refresh compiles the same selection of detections as they are now.
func (c *CompiledDetections) refresh(ctx context.Context, w *workspace.Workspace) (*CompiledDetections, error) {
	if c.only != nil {
		return CompileOne(ctx, w, c.only)
	}
	return CompileAll(ctx, w)
}

// CheckCapacity fails if the rule, as that of the detection with the id, would exceed the
// project's limits together with the other detections.
func (c *CompiledDetections) CheckCapacity(id ident.ID, rule *rules.Rule) error {
	var others []*rules.Rule
	for _, entry := range c.entries {
		if entry.ID != id {
			others = append(others, entry.rule)
		}
	}
	return rule.CheckLimits(others...)
}
