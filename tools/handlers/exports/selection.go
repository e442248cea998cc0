package exports

import (
	"context"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/workspace"
)

// selection says which traces an export holds.
type selection struct {
	from, to wire.Time
	where    *condition.Condition
	keywords string
	incident ident.ID // Zero for any trace.
}

func parseSelection(request export.ListRequest) (s selection, err error) {
	s.keywords = request.Query
	if s.from, err = parseTime("from", request.From, wire.Earliest); err != nil {
		return s, err
	}
	if s.to, err = parseTime("to", request.To, wire.Latest); err != nil {
		return s, err
	}
	if s.from > s.to {
		return s, fault.Invalid("from (%s) is after to (%s).", s.from, s.to)
	}
	if request.Incident != "" {
		var valid bool
		if s.incident, valid = ident.Parse(request.Incident); !valid || s.incident.IsZero() {
			return s, errNoIncident(request.Incident)
		}
	}
	s.where, err = condition.Parse("where", request.Where)
	return s, err
}

func parseTime(name, text string, absent wire.Time) (wire.Time, error) {
	if text == "" {
		return absent, nil
	}
	at, err := wire.ParseTime(text)
	if err != nil {
		return 0, fault.Invalid("%s must be a date or an ISO 8601 time, not %.80q.", name, text)
	}
	return at, nil
}

// filter returns the part of the selection that needs no scan: the window and the incident.
func (s selection) filter(ctx context.Context, w *workspace.Workspace, view *index.View) (filter index.Filter, err error) {
	if !s.incident.IsZero() {
		set, err := incidents.Load(ctx, w, view)
		if err != nil {
			return filter, err
		}
		incident := set.Find(s.incident)
		if incident == nil {
			return filter, errNoIncident(s.incident.String())
		}
		filter, err = set.Filter(ctx, incident)
		if err != nil {
			return filter, err
		}
	}
	filter.Bounds = append(filter.Bounds, index.StartsIn(s.from, s.to))
	return filter, nil
}

func errNoIncident(id string) error {
	return fault.NotFoundf("Incident not found: %.80s. A trace's incidents are in search_traces and get_trace_context.", id)
}
