// Package queries has the tools that ask open questions of the traces' fields. It imports the tool
// framework, the query engine, the workspace, persistence and protocol.
package queries

import (
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{aggregateTool, fieldsTool, explainTool, conversationTool}

const defaultWindow = 7 * 24 * time.Hour

// Window is the arguments that select traces by their start, in [From, To).
type Window struct {
	From *wire.Time `json:"from" doc:"ISO 8601, on the trace's start. Default: 7 days before to."`
	To   *wire.Time `json:"to" doc:"ISO 8601, excluded. Default: now."`
}

// bounds returns the window with its defaults filled in, and refuses an empty one. Without a To
// it has no end, so that it holds the traces of a sender whose clock runs ahead.
func (w Window) bounds() (from, to wire.Time, err error) {
	from, to = wire.Now().Add(-defaultWindow), wire.Latest
	if w.To != nil {
		from, to = w.To.Add(-defaultWindow), *w.To
	}
	if w.From != nil {
		from = *w.From
	}
	if to <= from {
		return from, to, fault.Invalid("The window is empty: to (%s) must be after from (%s).", to, from)
	}
	return from, to, nil
}

// levelOf returns the level that a rows argument names.
func levelOf(rows string) column.Level {
	if rows == "spans" {
		return column.Spans
	}
	return column.Traces
}
