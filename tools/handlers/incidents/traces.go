package incidents

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/handlers/traces"
	"github.com/callboard/callboard/tools/workspace"
)

type tracesInput struct {
	incidentInput
	Paging
}

type tracesOutput struct {
	Total      int          `json:"total"`
	NextOffset *int         `json:"next_offset"`
	Traces     []TraceBrief `json:"traces"`
}

// TraceBrief is a trace's duration, cost and counts, with none of its text.
type TraceBrief struct {
	TraceID      trace.ID  `json:"trace_id"`
	Workflow     string    `json:"workflow_name"`
	Start        wire.Time `json:"start_ts"`
	DurationMs   float64   `json:"duration_ms"`
	ErroredSpans int64     `json:"errored_span_count"`
	Tokens       int64     `json:"total_tokens"`
	CostUSD      float64   `json:"cost_usd"`
	Unpriced     int64     `json:"unpriced_llm_calls"`
}

// Brief summarizes a trace from its row in the index.
func Brief(row index.Row) TraceBrief {
	return TraceBrief{row.Trace, wire.Clip(row.Workflow, 512), row.Start, wire.Millis(row.Duration), row.Errors, row.Tokens, row.Cost.USD(), row.UnpricedCalls()}
}

func listTraces(ctx context.Context, call tools.Call, in tracesInput) (out tracesOutput, err error) {
	err = withIncidents(ctx, call.Workspace, func(view workspace.View, set *incidents.Set) error {
		incident := set.Find(in.ID)
		if incident == nil {
			return errNoIncident(in.ID)
		}
		filter, err := set.Filter(ctx, incident)
		if err != nil {
			return err
		}
		page, err := view.Search(ctx, index.Query{Filter: filter, Paging: index.Paging{By: index.Start, Offset: in.Offset, Limit: in.Limit}})
		for _, hit := range page.Hits {
			out.Traces = append(out.Traces, Brief(hit.Row()))
		}
		out.Total, out.NextOffset = page.Total, tools.NextOffset(in.Offset+len(page.Hits), page.Total)
		return err
	})
	return out, err
}

// incidentTraceInput is the arguments that name one trace of an incident.
type incidentTraceInput struct {
	incidentInput
	TraceID string `json:"trace_id" required:"true"`
}

// load reads the trace. It gives the same error for a trace outside the incident as for one that
// does not exist.
func (in incidentTraceInput) load(ctx context.Context, w *workspace.Workspace) (loaded *workspace.Trace, err error) {
	id, err := traces.ParseID("trace_id", in.TraceID)
	if err != nil {
		return nil, err
	}
	outside := fault.NotFoundf("Incident %s has no trace %s. list_incident_traces gives its traces.", in.ID, id)
	t, err := traces.Load(ctx, w, id)
	if err != nil {
		if fault.Public(err).Code == fault.NotFound {
			err = outside
		}
		return nil, err
	}
	defer func() {
		if loaded == nil { // After an error or a panic.
			t.Release()
		}
	}()
	found, err := incidents.FindingsOf(ctx, w, t)
	if err == nil && !slices.ContainsFunc(found.Incidents, func(link incidents.Link) bool { return link.Names(in.ID) }) {
		err = outside
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

type spansInput struct {
	incidentTraceInput
	Paging
}

type spansOutput struct {
	Total      int                `json:"total"`
	NextOffset *int               `json:"next_offset"`
	Spans      []traces.SpanBrief `json:"spans"`
}

func listSpans(ctx context.Context, call tools.Call, in spansInput) (out spansOutput, err error) {
	t, err := in.load(ctx, call.Workspace)
	if err != nil {
		return out, err
	}
	defer t.Release()
	page, next := tools.Page(t.Spans, in.Offset, in.Limit)
	for n := range page {
		out.Spans = append(out.Spans, traces.Brief(&page[n]))
	}
	out.Total, out.NextOffset = len(t.Spans), next
	return out, nil
}

// payloadChars is the most characters of each of a span's three texts in one reply, which keeps
// it near the size of other pages.
const payloadChars = 20_000

type payloadInput struct {
	incidentTraceInput
	SpanID     string `json:"span_id" required:"true"`
	CharOffset int    `json:"char_offset" default:"0" min:"0"`
}

type payloadOutput struct {
	SpanID         trace.SpanID `json:"span_id"`
	Truncated      bool         `json:"truncated"`
	NextCharOffset *int         `json:"next_char_offset"`
	Error          string       `json:"error_message"`
	Input          string       `json:"input_value"`
	Output         string       `json:"output_value"`
}

func getSpanPayload(ctx context.Context, call tools.Call, in payloadInput) (out payloadOutput, err error) {
	t, err := in.load(ctx, call.Workspace)
	if err != nil {
		return out, err
	}
	defer t.Release()
	at, err := traces.FindSpan(t.Trace, in.SpanID)
	if err != nil {
		return out, err
	}
	piece := func(text string) string {
		rest := text[len(wire.Clip(text, in.CharOffset)):]
		part := wire.Clip(rest, payloadChars)
		if len(part) < len(rest) {
			out.Truncated, out.NextCharOffset = true, new(in.CharOffset+payloadChars)
		}
		return part
	}
	span := &t.Spans[at]
	out.SpanID, out.Error, out.Input, out.Output = span.ID, piece(span.Error), piece(span.Input), piece(span.Output)
	return out, nil
}
