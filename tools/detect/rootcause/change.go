package rootcause

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/explain"
	"github.com/callboard/callboard/tools/query/measure"
)

// diagnoseChange compares the leading figure of a change with that of like traces before, beside
// and after it. It does not start from the change's segment, which was chosen among fewer fields.
func (s *search) diagnoseChange(ctx context.Context, p explain.Problem) (_ *explain.Diagnosis, err error) {
	c := s.incident.Change
	signal := c.Signals[0]
	p.Scope.From, p.Scope.To = s.undisturbedWindow()
	p.Change = &explain.Change{Since: c.Since, Until: min(c.End(), p.Scope.To), Falls: signal.Falls}
	if signal.Rows == "spans" {
		p.Scope.Level = column.Spans
	}
	p.Scope.Where, err = query.Compile(append([]fixes.Condition{inWorkflow(s.incident)}, signal.Where...)...)
	if err != nil {
		return nil, err
	}
	if signal.Measure == "count" {
		p.Change.Event, err = query.Compile(signal.Shows...)
		p.Change.Falls = false
	} else {
		p.Change.Measure = new(measure.Measure)
		*p.Change.Measure, err = measure.Parse(signal.Measure, p.Scope.Level)
	}
	if err != nil {
		return nil, err
	}
	return explain.Diagnose(ctx, s.workspace, s.reader, p)
}

// undisturbedWindow returns the time around the change's onset in which no other change of the same
// figure began or ended, since a larger one would be explained in its place.
func (s *search) undisturbedWindow() (from, to wire.Time) {
	own := s.incident.Change
	sameFigure := func(other changes.Signal) bool {
		return other.Kind == own.Signals[0].Kind && other.Subject == own.Signals[0].Subject
	}
	periods := slices.Clone(own.Earlier)
	for _, other := range s.set.All() {
		if c := other.Change; c != nil && c.ID != own.ID && c.Workflow == own.Workflow && slices.ContainsFunc(c.Signals, sameFigure) {
			periods = append(periods, c.Episodes()...)
		}
	}
	// Changes that begin at about the same time cannot be kept apart, and a cut would leave too few traces.
	duration := s.incident.Last - own.Since
	from, to = wire.Earliest, wire.Latest
	for _, period := range periods {
		for _, boundary := range []wire.Time{period.Since, period.End()} {
			if boundary < own.Since-duration/20 {
				from = max(from, boundary)
			} else if boundary > own.Since+duration/4 {
				to = min(to, boundary)
			}
		}
	}
	return from, to
}
