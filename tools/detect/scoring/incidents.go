package scoring

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Incident is a group of failing traces that share a signature. It is not stored: it is
// counted from the index when asked for, so it always agrees with the index.
type Incident struct {
	ID ident.ID
	Signature
	// Detected is the signature's detection, if it has one.
	Detected *detections.Detection
	// Count is the number of its traces, and WorkflowTraces the number of all its workflow's
	// traces from First on.
	Count, WorkflowTraces int
	// First and Last are the starts of its earliest and latest traces.
	First, Last wire.Time
	// Newest is its latest traces, up to LinkedTraces of them, the latest first.
	Newest []Occurrence
	// SignatureName is the signature as the index stores it.
	SignatureName string
}

// Occurrence is one trace of an incident.
type Occurrence struct {
	Trace trace.ID
	Start wire.Time
}

// LinkedTraces is how many traces a fix links to.
const LinkedTraces = 10

// Filter selects the incident's traces.
func (i *Incident) Filter() index.Filter {
	return index.Filter{Aggregates: []index.AggregateKey{{Dimension: index.Incidents, Name: i.SignatureName}}}
}

// Title says in a line what goes wrong.
func (i *Incident) Title() string {
	switch {
	case i.Detected != nil:
		return fmt.Sprintf("%s in %s", i.Detected.Name, i.Workflow)
	case i.Error == "":
		return fmt.Sprintf("%s fails in %s", i.Span, i.Workflow)
	}
	return fmt.Sprintf("%s fails in %s: %q", i.Span, i.Workflow, wire.Clip(i.Error, 120))
}

// Severity returns low, medium, high or critical. It grows with the number of traces, and
// with their share of the workflow's traffic since the first.
func (i *Incident) Severity() string {
	switch share := float64(i.Count) / float64(max(i.WorkflowTraces, i.Count)); {
	case i.Count >= 10 && share >= 0.5:
		return "critical"
	case i.Count >= 5 && share >= 0.1:
		return "high"
	case i.Count >= 3:
		return "medium"
	}
	return "low"
}

func newestFirst(a, b Occurrence) int {
	return cmp.Or(cmp.Compare(b.Start, a.Start), bytes.Compare(a.Trace[:], b.Trace[:]))
}

// add counts one more trace, and keeps it if it is among the newest.
func (i *Incident) add(s Occurrence) {
	i.Count, i.First, i.Last = i.Count+1, min(i.First, s.Start), max(i.Last, s.Start)
	if len(i.Newest) < LinkedTraces || s.Start >= i.Newest[LinkedTraces-1].Start {
		at, _ := slices.BinarySearchFunc(i.Newest, s, newestFirst)
		i.Newest = slices.Insert(i.Newest, at, s)[:min(len(i.Newest)+1, LinkedTraces)]
	}
}

// AggregateIncidents returns the incidents that have a trace which passes the filter, counting
// only those traces. The most recently seen is first. WorkflowTraces is not yet set.
func AggregateIncidents(ctx context.Context, project ident.ID, view *index.View, snapshot *detections.Snapshot, filter index.Filter) ([]*Incident, error) {
	byName := map[string]*Incident{}
	err := view.Select(ctx, filter, func(part *index.Part, docs []uint32) {
		known := make([]*Incident, len(part.Names))
		for _, doc := range slices.Backward(docs) {
			for at, to := part.AggregateRange(doc); at < to; at++ {
				if index.Dimension(part.AggregateDimension[at]) != index.Incidents {
					continue
				}
				ordinal := part.AggregateName[at]
				if known[ordinal] == nil {
					name := part.Names[ordinal]
					if byName[name] == nil {
						byName[name] = &Incident{SignatureName: name, First: wire.Latest, Last: wire.Earliest}
					}
					known[ordinal] = byName[name]
				}
				known[ordinal].add(Occurrence{part.Trace[doc], wire.Time(part.Start[doc])})
			}
		}
	})
	var all []*Incident
	for name, i := range byName {
		i.Signature = ParseSignature(name)
		if i.Exists(snapshot) {
			i.ID, i.Detected = IncidentID(project, name), snapshot.ByKey(i.Detection)
			all = append(all, i)
		}
	}
	slices.SortFunc(all, func(a, b *Incident) int {
		return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(a.SignatureName, b.SignatureName))
	})
	return all, err
}

// CountWorkflowTraces sets the WorkflowTraces of some incidents, in one pass over the index.
func CountWorkflowTraces(ctx context.Context, view *index.View, incidents ...*Incident) error {
	// Each workflow's incidents are in order of First. A trace counts towards the last
	// of them that began before it, and running sums then give each its total.
	byWorkflow := map[string][]*Incident{}
	for _, i := range slices.SortedFunc(slices.Values(incidents), func(a, b *Incident) int { return cmp.Compare(a.First, b.First) }) {
		i.WorkflowTraces, byWorkflow[i.Workflow] = 0, append(byWorkflow[i.Workflow], i)
	}
	err := view.Select(ctx, index.Filter{}, func(part *index.Part, docs []uint32) {
		byOrdinal := make([][]*Incident, len(part.Names))
		for ordinal, name := range part.Names {
			byOrdinal[ordinal] = byWorkflow[name]
		}
		for _, doc := range docs {
			sorted, start := byOrdinal[part.Workflow[doc]], wire.Time(part.Start[doc])
			if begun := sort.Search(len(sorted), func(n int) bool { return sorted[n].First > start }); begun > 0 {
				sorted[begun-1].WorkflowTraces++
			}
		}
	})
	for _, sorted := range byWorkflow {
		for at := len(sorted) - 2; at >= 0; at-- {
			sorted[at].WorkflowTraces += sorted[at+1].WorkflowTraces
		}
	}
	return err
}
