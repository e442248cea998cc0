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

// Panel is some detections, compiled. It is safe for concurrent use.
type Panel struct {
	edition *detections.Edition
	members []member // Those with a rule in the set come first, in its order.
	set     *rules.Set
	only    *detections.Detection // Nil if it has them all.
}

type member struct {
	*detections.Detection
	key      string
	alarming bool
	judged   bool // By a model.
	rule     *rules.Rule
}

// Current returns the panel of all the project's detections. After an edit, one
// caller compiles the detections that have changed, and the others wait for it.
func Current(ctx context.Context, w *workspace.Workspace) (*Panel, error) {
	book := w.Detections
	latest := func() (*Panel, *detections.Edition, error) {
		panel, _ := book.Compiled.Load().(*Panel)
		edition, err := book.Current(ctx)
		return panel, edition, err
	}
	if panel, edition, err := latest(); err != nil || panel != nil && panel.edition == edition {
		return panel, err
	}
	if err := book.Compiling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer book.Compiling.Release(1)
	panel, edition, err := latest()
	if err != nil || panel != nil && panel.edition == edition {
		return panel, err
	}
	if panel, err = compile(ctx, edition, panel); err == nil {
		book.Compiled.Store(panel)
	}
	return panel, err
}

// compile takes what rules it can from an earlier panel, which may be nil.
func compile(ctx context.Context, edition *detections.Edition, earlier *Panel) (*Panel, error) {
	known := map[*detections.Detection]member{}
	if earlier != nil {
		for _, m := range earlier.members {
			known[m.Detection] = m
		}
	}
	members := make([]member, len(edition.Detections))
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
		members[n] = member{d, d.Key(), edition.Alarming(d), rule.Question() != "", rule}
	}
	return newPanel(edition, members), nil
}

func newPanel(edition *detections.Edition, members []member) *Panel {
	p := &Panel{edition: edition}
	var compiled []*rules.Rule
	var others []member
	for _, m := range members {
		if m.judged || m.Paused {
			others = append(others, m)
		} else {
			p.members, compiled = append(p.members, m), append(compiled, m.rule)
		}
	}
	p.members, p.set = append(p.members, others...), rules.NewSet(compiled)
	return p
}

// ErrEdited ends the work of a panel of one detection, which has changed or gone.
var ErrEdited = errors.New("the detection has been edited")

// Only returns the panel of one detection.
func Only(ctx context.Context, w *workspace.Workspace, d *detections.Detection) (*Panel, error) {
	all, err := Current(ctx, w)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all.members, func(m member) bool { return m.Detection == d })
	if at < 0 {
		return nil, ErrEdited
	}
	p := newPanel(all.edition, all.members[at:at+1])
	p.only = d
	return p, nil
}

// renewed returns what the panel has become in the latest edition.
func (p *Panel) renewed(ctx context.Context, w *workspace.Workspace) (*Panel, error) {
	if p.only != nil {
		return Only(ctx, w, p.only)
	}
	return Current(ctx, w)
}

// Admit refuses a detection's rule if the panel's other detections leave no room for it.
func (p *Panel) Admit(id ident.ID, rule *rules.Rule) error {
	var others []*rules.Rule
	for _, m := range p.members {
		if m.ID != id {
			others = append(others, m.rule)
		}
	}
	return rule.Admit(others...)
}
