// Package changes keeps the changes for the worse that were found in a project's workflows, and
// the change detector's queue. It imports persistence, fixes and protocol.
package changes

import (
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Change is a period in which some figures of a workflow, or of a segment of it, were worse than
// before. As stored, its workflow, subjects and segment may be concealed (see fixes.Conceal), so
// read changes with concealed.Changes.
type Change struct {
	// ID is that of the change's incident. It stays the same when the rest is revised.
	ID       ident.ID `json:"id"`
	Workflow string   `json:"workflow"`
	// Signals are the symptoms, the leading one first. There is at least one.
	Signals []Signal `json:"signals"`
	// Segment selects the affected traces, and is empty for the whole workflow. A condition on a
	// span's field may hold on any span of a trace, and not only on that of another condition.
	Segment []fixes.Condition `json:"segment,omitzero"`
	// Period is the latest episode, and Earlier are those before it, oldest first.
	Period
	Earlier []Period `json:"earlier,omitzero"`
	// Withdrawn means that later evidence disproved the change, so it is no incident.
	Withdrawn bool `json:"withdrawn,omitzero"`
}

// Period is one episode of a change, by the starts of traces. Until is zero while it lasts.
type Period struct {
	Since wire.Time `json:"since"`
	Until wire.Time `json:"until,omitzero"`
}

// End returns Until, or the latest time if the period lasts.
func (p Period) End() wire.Time {
	if p.Until == 0 {
		return wire.Latest
	}
	return p.Until
}

// Overlaps reports whether two periods have a time in common.
func (p Period) Overlaps(other Period) bool { return p.Since < other.End() && other.Since < p.End() }

// Episodes returns all the periods of the change, oldest first.
func (c *Change) Episodes() []Period { return append(slices.Clone(c.Earlier), c.Period) }

// Signal is one figure that changed.
type Signal struct {
	// Kind is one of the kinds of series in package shift, such as "cost".
	Kind string `json:"kind"`
	// Subject is the step, the evaluation question or the detection's name, if the kind has one.
	Subject string `json:"subject,omitzero"`
	// Detection is set for the rate of a detection.
	Detection ident.ID `json:"detection,omitzero"`
	// Before and After are means, over so many traces.
	Before       float64 `json:"before"`
	After        float64 `json:"after"`
	BeforeTraces int     `json:"before_traces"`
	AfterTraces  int     `json:"after_traces"`
	// A trace clearly shows the change if its value is at least Threshold or, with Falls, at most that.
	Threshold float64 `json:"threshold"`
	Falls     bool    `json:"falls,omitzero"`
	// P is the corrected p-value.
	P float64 `json:"p"`

	// Figure follows from the rest. It is not stored, and concealed.Changes fills it in.
	Figure `json:"-"`
}

// Figure says how queries give a signal's figure.
type Figure struct {
	// Measure, Rows and Where are arguments of the aggregate tool. If Measure is "count", the
	// figure is the share of those rows that also meet Shows.
	Measure, Rows string
	Where         []fixes.Condition
	// Shows are the conditions under which a trace clearly shows the change. They hold on one span.
	Shows []fixes.Condition
}

// Concealed returns a copy of the change that may be stored.
func (c Change) Concealed() Change {
	c.Workflow = fixes.Conceal("", c.Workflow)
	c.Signals, c.Segment = slices.Clone(c.Signals), slices.Clone(c.Segment)
	for n := range c.Signals {
		signal := &c.Signals[n]
		signal.Subject, signal.Figure = fixes.Conceal("", signal.Subject), Figure{}
	}
	for n := range c.Segment {
		c.Segment[n] = c.Segment[n].Concealed()
	}
	return c
}

// workflowPrefix returns the start of the keys of a workflow's changes. The name may be concealed.
func workflowPrefix(project ident.ID, workflow string) persistence.Key {
	digest := ident.Derive(project, fixes.Conceal("", workflow))
	return persistence.Changes.Key(project, digest[:])
}

// Put stores the change, with its trace text concealed.
func (c Change) Put(b *persistence.Batch, project ident.ID) {
	b.Put(append(workflowPrefix(project, c.Workflow), c.ID[:]...), c.Concealed())
}

// Delete removes the change.
func (c Change) Delete(b *persistence.Batch, project ident.ID) {
	b.Delete(append(workflowPrefix(project, c.Workflow), c.ID[:]...))
}

// All returns a project's changes as they are stored, including those that were withdrawn.
func All(r persistence.Reader, project ident.ID) ([]Change, error) {
	return persistence.LoadAll[Change](r, persistence.Changes.Key(project))
}

// OfWorkflow returns those of All that are in one workflow.
func OfWorkflow(r persistence.Reader, project ident.ID, workflow string) ([]Change, error) {
	return persistence.LoadAll[Change](r, workflowPrefix(project, workflow))
}
