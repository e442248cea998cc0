// Package evaluations gathers what people and judges have said of a trace: in its
// own telemetry, and in annotations added since. It imports the tool framework, scoring,
// the workspace, persistence and protocol.
package evaluations

import (
	"context"
	"strings"

	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// Counts says how much of a list a reply holds.
type Counts struct {
	Total    int `json:"total"`
	Returned int `json:"returned"`
}

// Evaluation is one question about a trace or a span.
type Evaluation struct {
	ID             ident.ID             `json:"evaluation_id"`
	Question       string               `json:"question"`
	SpanID         *string              `json:"span_id"`
	ResponseCounts Counts               `json:"response_counts"`
	RunCounts      Counts               `json:"run_counts"`
	Responses      []judgments.Response `json:"responses"`
	Runs           []judgments.Run      `json:"runs"`
}

// evaluationID derives an evaluation's id from its trace, span and question, so that entries
// which share those are one evaluation.
func evaluationID(project ident.ID, id trace.ID, e judgments.Entry) ident.ID {
	return ident.Derive(project, strings.Join([]string{"evaluation", id.String(), e.SpanID, e.Question}, "\x00"))
}

// ForTrace returns a trace's evaluations, in the order that their questions were first asked.
func ForTrace(ctx context.Context, w *workspace.Workspace, t *workspace.Trace) (all []Evaluation, err error) {
	var entries []judgments.Entry
	for _, e := range t.Evaluations() {
		response := &judgments.Response{
			Source: e.Source, Value: wire.OrNull(wire.Clip(e.Value, judgments.MaxText)), Score: e.Score,
			Explanation: wire.Clip(e.Explanation, judgments.MaxText), Author: wire.Clip(e.Author, judgments.MaxName), CreatedAt: e.At,
		}
		entry := judgments.Entry{Question: wire.Clip(e.Question, judgments.MaxName), Response: response}
		if !e.Span.IsZero() {
			entry.SpanID = e.Span.String()
		}
		entries = append(entries, entry)
	}
	stored, err := storedAndPendingEntries(ctx, w, t)
	if err != nil {
		return nil, err
	}
	indexes := map[ident.ID]int{}
	for _, entry := range append(entries, stored...) {
		id := evaluationID(w.ID, t.ID, entry)
		if _, known := indexes[id]; !known {
			indexes[id], all = len(all), append(all, Evaluation{ID: id, Question: entry.Question, SpanID: wire.OrNull(entry.SpanID)})
		}
		e := &all[indexes[id]]
		if entry.Response != nil {
			e.Responses = append(e.Responses, *entry.Response)
		}
		if entry.Run != nil {
			e.Runs = append(e.Runs, *entry.Run)
		}
	}
	return all, nil
}
