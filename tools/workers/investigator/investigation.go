package investigator

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/rootcause"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/workspace"
)

// investigation gathers what a fix says about one incident. It takes its figures from the
// index's columns, and reads only a small sample of traces. The same data gives the same findings.
type investigation struct {
	w        *workspace.Workspace
	set      *incidents.Set
	incident *incidents.Incident
	// related are the other incidents that are symptoms of the same problem.
	related []*incidents.Incident

	// The rest is what it finds.
	reader *query.Reader
	// filter selects the incident's traces.
	filter index.Filter
	found  *rootcause.Result
	impact impact
	// affected are some of the incident's traces, and unaffected some that are like them but healthy.
	affected, unaffected []*observation
	// example is the affected trace that the fix describes.
	example *observation
	// sources has, for each value of a cause that may only be quoted, a trace that holds it.
	sources map[fieldValue]trace.ID
}

// run investigates the incident, and writes a draft fix. It returns nil if no trace of the
// incident can be read any more.
func (inv *investigation) run(ctx context.Context, view *index.View) (d *draft, err error) {
	inv.reader, err = query.On(ctx, inv.w, workspace.View{View: view, Complete: true})
	if err != nil {
		return nil, err
	}
	inv.filter, err = inv.set.Filter(ctx, inv.incident)
	if err != nil {
		return nil, err
	}
	inv.found, err = rootcause.Find(ctx, inv.w, view, inv.set, inv.incident)
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{inv.measureImpact, inv.readSamples, inv.findSources} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if inv.example == nil {
		return nil, nil
	}
	return inv.writeDraft(), nil
}

// period returns when the problem began and, unless it lasts, when it ended.
func (inv *investigation) period() changes.Period {
	if c := inv.incident.Change; c != nil {
		return c.Period
	}
	period := changes.Period{Since: cmp.Or(inv.found.Onset, inv.incident.First)}
	if inv.found.End != 0 {
		period.Until = inv.found.End.Add(time.Millisecond)
	}
	return period
}

// segment returns the conditions that select a change's segment. Other incidents have none.
func (inv *investigation) segment() []fixes.Condition {
	if c := inv.incident.Change; c != nil {
		return c.Segment
	}
	return nil
}

// causes returns the conditions of the causes that were found.
func (inv *investigation) causes() (conditions []fixes.Condition) {
	for _, cause := range inv.found.Causes {
		conditions = append(conditions, cause.Condition)
	}
	return conditions
}

// tellingCauses returns the causes that are worth putting into words, those about tool calls last. A
// cause that names the failing tool only says whose arguments the others are about.
func (inv *investigation) tellingCauses() []fixes.Condition {
	var first, last []fixes.Condition
	for _, c := range inv.causes() {
		switch {
		case c.Field == "tool_name" && c.Value == any(inv.example.focus.name) && len(inv.found.Causes) > 1:
		case c.Field == "tool_name" || strings.HasPrefix(c.Field, "arguments."):
			last = append(last, c)
		default:
			first = append(first, c)
		}
	}
	return append(first, last...)
}

// inWorkflow returns the conditions with one in front that selects the incident's workflow.
func (inv *investigation) inWorkflow(conditions ...fixes.Condition) []fixes.Condition {
	return append([]fixes.Condition{{Field: "workflow_name", Value: inv.incident.Workflow}}, conditions...)
}

// scan visits the traces that pass a filter and meet some conditions, one batch at a time.
func (inv *investigation) scan(ctx context.Context, filter index.Filter, conditions []fixes.Condition, visit func(*query.Batch) error) error {
	where, err := query.Compile(conditions...)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	return inv.reader.Scan(ctx, query.Selection{Level: column.Traces, Where: where, Filter: filter}, func() func(*query.Batch) error {
		return func(b *query.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			return visit(b)
		}
	})
}
