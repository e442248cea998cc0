package incidents

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/detect/signature"
)

// countSignatures returns an incident for each group of signatures that has a trace which passes
// the filter, counting only those traces. It sets neither Detected nor WorkflowTraces.
func countSignatures(ctx context.Context, view *index.View, groups *signature.Groups, filter index.Filter) (map[*signature.Group]*Incident, error) {
	counted := map[*signature.Group]*Incident{}
	err := view.Select(ctx, filter, func(part *index.Part, docs []uint32) {
		byOrdinal := make([]*Incident, len(part.Names))
		var ofTrace []*Incident // Two signatures of one trace may be in one group.
		for _, doc := range slices.Backward(docs) {
			ofTrace = ofTrace[:0]
			for at, to := part.AggregateRange(doc); at < to; at++ {
				if index.Dimension(part.AggregateDimension[at]) != index.Incidents {
					continue
				}
				ordinal := part.AggregateName[at]
				if byOrdinal[ordinal] == nil {
					group := groups.Of(part.Names[ordinal])
					if counted[group] == nil {
						counted[group] = ofGroup(group)
					}
					byOrdinal[ordinal] = counted[group]
				}
				if incident := byOrdinal[ordinal]; !slices.Contains(ofTrace, incident) {
					ofTrace = append(ofTrace, incident)
					incident.add(Occurrence{part.Trace[doc], wire.Time(part.Start[doc])})
				}
			}
		}
	})
	return counted, err
}

// ofGroup returns the incident of a group of signatures, with no traces counted.
func ofGroup(g *signature.Group) *Incident {
	i := &Incident{
		ID: g.ID, Kind: Error, Workflow: g.Workflow, Step: g.Step, Tool: g.Tool, Reason: g.Reason, Template: g.Template,
		Cured: g.Cured, aliases: g.Aliases,
	}
	if g.Detection != "" {
		i.Kind = Detection
	}
	return i
}

// countChange returns the incident of a change, given the filter of its traces.
func countChange(ctx context.Context, view *index.View, c *changes.Change, filter index.Filter) (*Incident, error) {
	leading := c.Signals[0]
	i := &Incident{ID: c.ID, Kind: Change, Workflow: c.Workflow, Reason: leading.Kind, Change: c}
	if leading.Kind == shift.StepLatency || leading.Kind == shift.MissingStep {
		i.Step = leading.Subject
	}
	err := view.Select(ctx, filter, func(part *index.Part, docs []uint32) {
		for _, doc := range slices.Backward(docs) {
			i.add(Occurrence{part.Trace[doc], wire.Time(part.Start[doc])})
		}
	})
	if err != nil {
		return nil, err
	}
	return i, countWorkflowTraces(ctx, view, []*Incident{i})
}

// countWorkflowTraces sets the WorkflowTraces of some incidents, in one pass over the index.
func countWorkflowTraces(ctx context.Context, view *index.View, incidents []*Incident) error {
	// Each workflow's incidents are in order of First. A trace counts towards the last
	// of them that began before it, and running sums then give each its total.
	byWorkflow, earliest := map[string][]*Incident{}, wire.Latest
	for _, i := range slices.SortedFunc(slices.Values(incidents), func(a, b *Incident) int { return cmp.Compare(a.First, b.First) }) {
		byWorkflow[i.Workflow], earliest = append(byWorkflow[i.Workflow], i), min(earliest, i.First)
	}
	since := index.Filter{Bounds: []index.Bound{{Field: index.Start, Min: int64(earliest), Max: int64(wire.Latest)}}}
	err := view.Select(ctx, since, func(part *index.Part, docs []uint32) {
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
