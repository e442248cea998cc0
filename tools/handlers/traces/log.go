package traces

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

type logInput struct {
	Workflow  string      `json:"workflow_name" required:"true" doc:"Names the trace and its root span."`
	Spans     []spanInput `json:"spans"`
	Agent     string      `json:"agent_name" default:"agent" doc:"Names the agent span."`
	Input     string      `json:"input" doc:"What the agent was asked."`
	Output    string      `json:"output" doc:"What it answered."`
	Framework string      `json:"framework"`
	Session   string      `json:"session_id"`
	Tags      []string    `json:"tags"`
	Metadata  wire.Raw    `json:"metadata"`
	TraceID   string      `json:"trace_id" doc:"An earlier call's, to add the spans to that trace. They may name its spans as parents."`
}

// spanInput is one entry of the spans argument of log_trace.
type spanInput struct {
	Name       string     `json:"name" required:"true"`
	Start      wire.Time  `json:"start_time" required:"true" doc:"ISO 8601."`
	End        *wire.Time `json:"end_time" doc:"ISO 8601."`
	SpanID     string     `json:"span_id" doc:"Any string that is unique in the trace."`
	Parent     string     `json:"parent_span_id" doc:"Omit it to attach to the agent span. For a tool call, give the LLM span that asked for it."`
	Kind       string     `json:"kind" enum:"LLM,TOOL,AGENT,CHAIN,RETRIEVER,EMBEDDING,WORKFLOW,TASK,MCP_TOOL,RERANKER,GUARDRAIL,EVALUATOR,VECTOR_STORE,HTTP"`
	Status     string     `json:"status_code" enum:"UNSET,OK,ERROR"`
	Message    string     `json:"status_message"`
	Attributes wire.Raw   `json:"attributes" doc:"The keys input, output and model, or any OpenTelemetry attributes."`
	Events     []struct {
		Name       string     `json:"name" required:"true"`
		Time       *wire.Time `json:"time" doc:"ISO 8601."`
		Attributes wire.Raw   `json:"attributes"`
	} `json:"events"`
}

type logOutput struct {
	TraceID   trace.ID `json:"trace_id"`
	SpanCount int      `json:"span_count"`
	Status    string   `json:"status"`
	Workflow  string   `json:"workflow_name"`
	URL       string   `json:"url,omitzero"`
}

var statuses = map[string]trace.Status{"OK": trace.StatusOK, "ERROR": trace.StatusError}

func logTrace(ctx context.Context, call tools.Call, in logInput) (logOutput, error) {
	out := logOutput{TraceID: trace.NewID(), SpanCount: len(in.Spans) + 2, Status: "queued", Workflow: in.Workflow}
	l := traceBuilder{id: out.TraceID, stored: map[trace.SpanID]bool{}}
	if in.TraceID == "" {
		l.begin(&in)
	} else {
		id, err := ParseID("trace_id", in.TraceID)
		if err != nil {
			return out, err
		}
		done, err := call.Workspace.Spans.LockForEdit(ctx, id) // Each call writes the wrapper spans again.
		if err != nil {
			return out, err
		}
		defer done()
		if err := l.resume(ctx, call, id); err != nil {
			return out, err
		}
		out.TraceID, out.SpanCount = l.id, len(in.Spans)
	}
	out.URL = call.Workspace.ConsoleURL("traces", l.id)
	records, err := l.records(in.Spans)
	if err != nil {
		return out, err
	}
	records = append(records, l.wrapperSpans(records, &in)...)
	if len(records) == 0 {
		return out, nil
	}
	receipt, err := call.Workspace.Ingest(ctx, otlp.Pack(records))
	if err == nil && receipt.Rejected > 0 {
		err = fault.Invalid("%d spans were not stored: %s. Start another trace.", receipt.Rejected, receipt.Reason)
	}
	return out, err
}

// traceBuilder makes the span records of one call of log_trace.
type traceBuilder struct {
	id     trace.ID
	stored map[trace.SpanID]bool // The spans that entries may name as parents.
	// wrappers are the workflow and agent spans, which enclose the entries. A trace that an SDK
	// sent has none.
	wrappers []trace.Record
	parent   trace.SpanID // Of entries that name none.
}

// spanID maps a caller's name for a span to an id, which is the same in every call on the trace.
func (l *traceBuilder) spanID(name string) trace.SpanID {
	if id, ok := trace.ParseSpanID(name); ok && !id.IsZero() {
		return id
	}
	sum := sha256.Sum256(append(l.id[:], name...))
	return trace.SpanID(sum[:8])
}

// The names from which the wrapper spans' ids are made.
const (
	rootName  = "\x00workflow"
	agentName = "\x00agent"
)

// begin makes the wrapper spans of a new trace.
func (l *traceBuilder) begin(in *logInput) {
	start := wire.Now()
	if len(in.Spans) > 0 {
		start = in.Spans[0].Start
	}
	root := trace.Record{TraceID: l.id, ID: l.spanID(rootName), Name: in.Workflow, Start: start, End: start, Status: trace.StatusOK}
	agent := root
	agent.ID, agent.Parent, agent.Name = l.spanID(agentName), root.ID, in.Agent
	root.Attrs = setAttr(setAttr(nil, kindKey, string(trace.Workflow)), "neatlogs.workflow.name", in.Workflow)
	agent.Attrs = setAttr(nil, kindKey, string(trace.Agent))
	l.wrappers, l.parent = []trace.Record{root, agent}, agent.ID
}

// resume loads the span ids and the wrapper spans of a trace that an earlier call began.
func (l *traceBuilder) resume(ctx context.Context, call tools.Call, id trace.ID) error {
	t, err := Load(ctx, call.Workspace, id)
	if err != nil {
		return err
	}
	defer t.Release()
	l.id, l.parent = id, t.Spans[t.Root].ID
	root, agent := l.spanID(rootName), l.spanID(agentName)
	for n := range t.Spans {
		record := t.Spans[n].Record
		l.stored[record.ID] = true
		if record.ID == root || record.ID == agent {
			record.Attrs = slices.Clone(record.Attrs)
			l.wrappers = append(l.wrappers, record)
		}
	}
	if l.stored[agent] {
		l.parent = agent
	}
	return nil
}

// wrapperSpans returns the wrappers, stretched over the entries and with the call's
// input, output and labels on the root.
func (l *traceBuilder) wrapperSpans(entries []trace.Record, in *logInput) []trace.Record {
	for n := range l.wrappers {
		span := &l.wrappers[n]
		for _, entry := range entries {
			span.Start, span.End = min(span.Start, entry.Start), max(span.End, entry.End)
		}
		if !span.Parent.IsZero() {
			continue
		}
		for _, field := range [...][2]string{
			{"input.value", in.Input}, {"output.value", in.Output}, {"neatlogs.framework", in.Framework},
			{"session.id", in.Session}, {"metadata", string(in.Metadata)},
		} {
			span.Attrs = setAttr(span.Attrs, field[0], field[1])
		}
		if in.Tags != nil {
			span.Attrs = append(span.Attrs, trace.Attr{Key: "tag.tags", Value: trace.ValueOf(in.Tags)})
		}
	}
	return l.wrappers
}

const kindKey = "neatlogs.span.kind"

// setAttr replaces an attribute, unless the text is empty.
func setAttr(attrs trace.Attrs, key, text string) trace.Attrs {
	if text == "" {
		return attrs
	}
	attrs = slices.DeleteFunc(attrs, func(a trace.Attr) bool { return a.Key == key })
	return append(attrs, trace.Attr{Key: key, Value: trace.String(text)})
}

// records turns the entries into records, or refuses them all.
func (l *traceBuilder) records(entries []spanInput) ([]trace.Record, error) {
	records, indexes := make([]trace.Record, len(entries)), map[trace.SpanID]int{}
	for n, e := range entries {
		r := trace.Record{
			TraceID: l.id, ID: trace.NewSpanID(), Parent: l.parent, Name: e.Name, Start: e.Start, End: tools.ValueOr(e.End, e.Start),
			Status: statuses[e.Status], StatusMessage: e.Message, Attrs: setAttr(trace.ParseAttrs(e.Attributes), kindKey, e.Kind),
		}
		if e.SpanID != "" {
			r.ID = l.spanID(e.SpanID)
		}
		if e.Parent != "" {
			r.Parent = l.spanID(e.Parent)
		}
		for _, event := range e.Events {
			r.Events = append(r.Events, trace.Event{Name: event.Name, Time: tools.ValueOr(event.Time, e.Start), Attrs: trace.ParseAttrs(event.Attributes)})
		}
		if _, repeated := indexes[r.ID]; repeated || l.stored[r.ID] {
			return nil, fault.Invalid("spans[%d] repeats the span_id %.80q. Each must be unique in the trace.", n, e.SpanID)
		}
		if r.End < r.Start || r.Start < 0 {
			return nil, fault.Invalid("spans[%d] must start after 1970 and not end before it starts, but runs from %s to %s.", n, r.Start, r.End)
		}
		records[n], indexes[r.ID] = r, n
	}
	// Each walk up from an entry marks what it passes, so all of them take linear time.
	walkedBy := make([]int, len(records))
	for n := range records {
		for at := n; walkedBy[at] == 0; {
			walkedBy[at] = n + 1
			parent, isEntry := indexes[records[at].Parent]
			switch {
			case isEntry && walkedBy[parent] == n+1:
				return nil, fault.Invalid("spans[%d] is its own ancestor by parent_span_id.", parent)
			case isEntry:
				at = parent
			case records[at].Parent != l.parent && !l.stored[records[at].Parent]:
				return nil, fault.Invalid("spans[%d] has parent_span_id %.80q, which is the span_id of no span in the trace.", at, entries[at].Parent)
			}
		}
	}
	return records, nil
}
