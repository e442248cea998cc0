// Package traces has the tools that find, read, write and delete traces. It imports the tool framework,
// evaluations, scoring, guard, the query engine, the workspace, persistence and protocol.
package traces

import (
	"context"
	"strings"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{
		Name: "search_traces", Title: "Search traces", Scopes: directory.ReadTraces,
		Description: "Find traces by the words in them, by filters, or both. With no query it lists by the filters, newest first. " +
			"To count or group traces, prefer aggregate, if it is listed, to paging through them. " +
			"Durations are in milliseconds and costs in US dollars. A cost leaves out the calls in unpriced_llm_calls. Next, pass a trace_id to get_trace_context.",
	}, Search),
	tools.Define(tools.Tool{
		Name: "get_trace_context", Title: "Read a trace", Scopes: directory.ReadTraces,
		Description: "Read one trace: its totals, and a flat list of spans in start order with their inputs, outputs, errors and code locations. flags says which span each detection flagged, and why. " +
			"Give exactly one of trace_id, created_after and verification_marker. While next_offset is not null, call again with it as offset. " +
			"To read the rest of a span marked truncated, call again with its span_id, and its next_char_offset as char_offset.",
	}, Context),
	tools.Define(tools.Tool{
		Name: "get_trace_evaluations", Title: "Read a trace's evaluations", Scopes: directory.ReadTraces,
		Description: "Read the questions asked about a trace or its spans, with the answers of people and models, and every run of a judge: pending, failed and repeated ones too. " +
			"No evaluation is not a pass. complete is true when this page holds everything; otherwise compare returned with total, and page on.",
	}, getEvaluations),
	tools.Define(tools.Tool{
		Name: "log_evaluation", Title: "Record an evaluation", Effect: tools.Adds, Set: tools.Extras, MaxArguments: 64 << 10,
		Description: "Record your verdict on a trace or one of its spans, as an answer to a question. get_trace_evaluations then shows it.",
	}, logEvaluation),
	tools.Define(tools.Tool{
		Name: "log_trace", Title: "Record a trace", Effect: tools.Adds, MaxArguments: 700 << 10,
		Description: "Record your own work as a trace: a workflow span, an agent span under it, and one span for each entry of spans. " +
			"It can be searched as soon as this returns. Arguments may hold 700 KiB; for more, call again with the returned trace_id.",
	}, logTrace),
	tools.Define(tools.Tool{
		Name: "compare_traces", Title: "Compare two traces", Set: tools.Extras,
		Description: "Align the spans of two traces, such as one that passed and one that failed. Gives the first place where they diverge, " +
			"and the other trace's time (ms), tokens, cost (USD) and errors less the first's. " +
			"The difference in cost leaves out the unpriced calls of both, and counts them. Next, read that span with get_trace_context and span_id.",
	}, compare),
	tools.Define(tools.Tool{Name: "outline_trace", Set: tools.Operations}, outline),
	tools.Define(tools.Tool{Name: "delete_traces", Set: tools.Operations}, deleteTraces),
}

// maxName bounds the names in a reply, which senders may make any length.
const maxName = 512

// ParseID reads a trace id given as the named argument. The form of a UUID is taken too.
func ParseID(argument, text string) (trace.ID, error) {
	id, ok := trace.ParseID(strings.ReplaceAll(strings.TrimSpace(text), "-", ""))
	if !ok {
		return id, fault.Invalid("%s must be 32 hex digits, as search_traces returns it, not %.80q.", argument, text)
	}
	return id, nil
}

func parseSpanID(text string) (trace.SpanID, error) {
	id, ok := trace.ParseSpanID(strings.TrimSpace(text))
	if !ok {
		return id, fault.Invalid("span_id must be 16 hex digits, as get_trace_context returns it, not %.80q.", text)
	}
	return id, nil
}

// FindSpan returns the index in a trace of the span with the given id.
func FindSpan(t *trace.Trace, text string) (int, error) {
	id, err := parseSpanID(text)
	if err != nil {
		return 0, err
	}
	for at := range t.Spans {
		if t.Spans[at].ID == id {
			return at, nil
		}
	}
	return 0, fault.NotFoundf("Trace %s has no span %s.", t.ID, id)
}

// Load reads a trace without waiting for the index, and fails if there is none.
// The caller must release the trace.
func Load(ctx context.Context, w *workspace.Workspace, id trace.ID) (t *workspace.Trace, err error) {
	err = w.RunFair(ctx, func() error {
		return w.Read(ctx, func(r persistence.Reader) error {
			t, err = w.LoadTrace(ctx, r, id)
			return err
		})
	})
	if err == nil && t == nil {
		err = fault.NotFoundf("Trace not found: %s. No project trace found with that id; search_traces lists those that exist.", id)
	}
	return t, err
}
