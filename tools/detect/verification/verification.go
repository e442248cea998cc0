// Package verification measures a problem's traces before and after its fix was resolved, and leaves
// the verdict to package triage. It imports incidents, triage, concealed, the query packages, the
// workspace, persistence and protocol.
package verification

import (
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/triage"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/concealed"
	"github.com/callboard/callboard/tools/query/explain"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// Meter measures the incidents of one workflow. Its methods must not be called inside RunFair.
type Meter struct {
	*Timeline
	w         *workspace.Workspace
	reader    *query.Reader
	incidents *incidents.Set
}

// NewMeter returns a Meter for a workflow's incidents in a view.
func NewMeter(ctx context.Context, w *workspace.Workspace, view *index.View, set *incidents.Set, workflow string) (m *Meter, err error) {
	m = &Meter{w: w, incidents: set}
	m.reader, err = query.On(ctx, w, workspace.View{View: view, Complete: true})
	if err != nil {
		return nil, err
	}
	err = w.RunFair(ctx, func() (err error) {
		m.Timeline, err = LoadTimeline(ctx, view, workflow)
		return err
	})
	return m, err
}

// IncidentRows returns the rows of an incident's traces.
func (m *Meter) IncidentRows(ctx context.Context, incident *incidents.Incident) ([]int, error) {
	filter, err := m.incidents.Filter(ctx, incident)
	if err != nil {
		return nil, err
	}
	return m.rows(ctx, filter)
}

func (m *Meter) rows(ctx context.Context, filter index.Filter) (rows []int, err error) {
	err = m.w.RunFair(ctx, func() error {
		rows, err = m.Rows(ctx, filter)
		return err
	})
	return rows, err
}

// rowsWhere returns the rows of the traces that meet every group of conditions. The conditions of
// one group must hold on the same span.
func (m *Meter) rowsWhere(ctx context.Context, groups ...[]fixes.Condition) (rows []int, err error) {
	for n, group := range groups {
		where, err := query.Compile(group...)
		if err != nil {
			return nil, err
		}
		filter, err := m.reader.Filter(ctx, where)
		if err != nil {
			return nil, err
		}
		meeting, err := m.rows(ctx, filter)
		if err != nil {
			return nil, err
		}
		if n > 0 {
			meeting = triage.Intersect(rows, meeting)
		}
		rows = meeting
	}
	return rows, nil
}

// lasting returns the conditions that traces go on meeting after a real fix. A guilty release,
// prompt or model is replaced by it, so no later trace would meet that condition.
func lasting(conditions []fixes.Condition) []fixes.Condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(c fixes.Condition) bool {
		f, err := field.Parse(c.Field)
		return err != nil || explain.IsTeamChoice(f) || strings.HasSuffix(f.Name, "start_ms")
	})
}

// exposure returns the groups of conditions under which a trace could show a change.
func exposure(change *changes.Change) [][]fixes.Condition {
	figure := change.Signals[0].Figure
	measured := slices.Clone(figure.Where)
	if name, isMean := averagedField(figure); isMean {
		measured = append(measured, fixes.Condition{Field: name, Operator: "is_not_empty"})
	}
	groups := [][]fixes.Condition{measured}
	for _, c := range lasting(change.Segment) {
		groups = append(groups, []fixes.Condition{c})
	}
	return groups
}

// averagedField returns the field of which a figure is the mean, unless the figure is a count.
func averagedField(figure changes.Figure) (name string, isMean bool) {
	name, isMean = strings.CutPrefix(figure.Measure, "avg(")
	return strings.TrimSuffix(name, ")"), isMean
}

// among returns the traces in some rows, with those that are also in failing marked as failed.
func (m *Meter) among(rows, failing []int) []triage.Trace {
	all, traces := m.Traces(failing), make([]triage.Trace, len(rows))
	for n, row := range rows {
		traces[n] = all[row]
	}
	return traces
}

// rateIn returns the rate of the traces that start in a period.
func rateIn(traces []triage.Trace, from, to wire.Time) triage.Rate {
	return triage.RateOf(slices.DeleteFunc(slices.Clone(traces), func(t triage.Trace) bool { return t.Start < from || t.Start >= to }))
}

// UsualShare returns the share of a change's traces that would have shown it without the change.
func (m *Meter) UsualShare(ctx context.Context, change *changes.Change) (float64, error) {
	exposed, err := m.rowsWhere(ctx, exposure(change)...)
	if err != nil {
		return 0, err
	}
	showing, err := m.rowsWhere(ctx, change.Signals[0].Shows)
	traces := m.among(exposed, showing)
	usual, during := rateIn(traces, wire.Earliest, change.Episodes()[0].Since), rateIn(traces, change.Since, change.End())
	if usual.Share() >= during.Share() {
		return 0, err
	}
	return usual.Share() / during.Share(), err
}

// Result is the evidence for a resolved fix.
type Result struct {
	triage.Evidence
	// Where are the conditions that the traces met, besides being of the workflow.
	Where []fixes.Condition
	// Regressed means that the problem is back.
	Regressed bool

	// exposed are the rows of the traces that met them.
	exposed []int
	// period is when the problem lasted, up to the fix's resolution.
	period changes.Period
}

// Verify gathers the evidence for a fix that has been resolved.
func (m *Meter) Verify(ctx context.Context, fix *fixes.Fix, incident *incidents.Incident) (r Result, err error) {
	conditions := slices.Clone(fix.Scope)
	for _, cause := range fix.Causes {
		conditions = append(conditions, cause.Condition)
	}
	conditions, _, err = concealed.Conditions(m.view, lasting(conditions))
	if err != nil {
		return r, err
	}
	var failing []int
	groups := [][]fixes.Condition{conditions}
	r.period = changes.Period{Since: incident.First, Until: fix.ResolvedAt}
	if change := incident.Change; change == nil {
		failing, err = m.IncidentRows(ctx, incident)
	} else {
		shows := change.Signals[0].Shows
		groups[0] = slices.DeleteFunc(conditions, func(c fixes.Condition) bool { return c.Field == shows[len(shows)-1].Field })
		groups, r.period = append(groups, exposure(change)...), lastEpisodeBefore(change, fix.ResolvedAt)
		failing, err = m.rowsWhere(ctx, shows)
	}
	if err != nil {
		return r, err
	}
	exposed, err := m.rowsWhere(ctx, groups...)
	isEarlier := func(t triage.Trace) bool { return !fix.FollowsResolution(t.Start, t.Arrival) }
	if incident.Change == nil {
		// A failure counts even if it is outside the conditions of the cause.
		recurrences := slices.DeleteFunc(slices.Clone(failing), func(row int) bool { return isEarlier(m.entries[row].Trace) })
		exposed, r.Regressed = slices.Compact(slices.Sorted(slices.Values(append(exposed, recurrences...)))), len(recurrences) > 0
	}
	traces := m.among(exposed, failing)
	r.Before = rateIn(traces, r.period.Since, r.period.Until)
	if incident.Change != nil {
		r.Usual = rateIn(traces, wire.Earliest, incident.Change.Episodes()[0].Since)
	}
	r.After, r.Where, r.exposed = slices.DeleteFunc(traces, isEarlier), slices.Concat(groups...), exposed
	r.Regressed = r.Regressed || incident.Change != nil && r.ChangeRecurred()
	return r, err
}

// lastEpisodeBefore returns the part before some time of the last episode that began by then.
func lastEpisodeBefore(change *changes.Change, end wire.Time) (last changes.Period) {
	for _, episode := range change.Episodes() {
		if episode.Since < end {
			last = changes.Period{Since: episode.Since, Until: min(episode.End(), end)}
		}
	}
	return last
}
