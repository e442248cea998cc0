package monitor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/aggregate"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/workspace"
)

// Check refuses a monitor that aggregate would not run.
func Check(m *directory.Monitor) error {
	_, err := queryOf(m)
	return err
}

// queryOf returns the query of a monitor's figure over its window, which ends now.
func queryOf(m *directory.Monitor) (q aggregate.Query, err error) {
	selection := query.Selection{Level: column.Traces, From: wire.Now().Add(-time.Duration(m.Window)), To: wire.Latest}
	switch {
	case strings.TrimSpace(m.Measure) == "":
		return q, fault.Invalid("monitor.measure is required, such as error_rate or sum(trace_cost_usd).")
	case m.Rows == "spans":
		selection.Level = column.Spans
	case m.Rows != "" && m.Rows != "traces":
		return q, fault.Invalid("monitor.rows must be traces or spans, not %.60q.", m.Rows)
	}
	selection.Where, err = condition.Parse("monitor.where", m.Where)
	if err != nil {
		return q, err
	}
	q, err = aggregate.Parse(selection, nil, []string{m.Measure}, "")
	q.Limit = 1
	return q, err
}

var errIndexIncomplete = errors.New("the index is incomplete")

// measure returns a monitor's figure, or nil if its window has nothing to measure.
func measure(ctx context.Context, w *workspace.Workspace, m *directory.Monitor) (*float64, error) {
	q, err := queryOf(m)
	if err != nil {
		return nil, err
	}
	reader, err := query.Open(ctx, w)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	result, err := aggregate.Run(ctx, reader, q)
	switch {
	case err != nil:
		return nil, err
	case !reader.Complete():
		return nil, errIndexIncomplete
	case len(result.Rows) == 0 || math.IsNaN(result.Rows[0].Values[0]) || math.IsInf(result.Rows[0].Values[0], 0):
		return nil, nil
	}
	return &result.Rows[0].Values[0], nil
}

// isBreached reports whether a figure, which may be nil, is beyond a monitor's threshold.
func isBreached(m *directory.Monitor, value *float64) bool {
	return value != nil && (m.Above != nil && *value > *m.Above || m.Below != nil && *value < *m.Below)
}

// titleOf says in a line where a monitor's figure stands. It leaves out the monitor's conditions,
// which may have been copied from a trace.
func titleOf(alert *directory.Alert, value *float64) string {
	m, title := alert.Monitor, ""
	if alert.Name != "" {
		title = alert.Name + ": "
	}
	if value == nil {
		return fmt.Sprintf("%s%s has no value over the last %s", title, m.Measure, m.Window)
	}
	side, threshold := "above", m.Above
	if m.Below != nil {
		side, threshold = "below", m.Below
	}
	if !isBreached(m, value) {
		side = "no longer " + side
	}
	const digits = 4
	return fmt.Sprintf("%s%s is %s over the last %s, %s %s", title, m.Measure, humanize.CommafWithDigits(*value, digits), m.Window, side, humanize.Commaf(*threshold))
}
