package traces

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/handlers/evaluations"
	"github.com/callboard/callboard/tools/workspace"
)

// ContextInput is the arguments of get_trace_context.
type ContextInput struct {
	Selector
	Offset     int      `json:"offset" default:"0" min:"0" doc:"Spans to skip."`
	Limit      int      `json:"limit" default:"200" min:"1" max:"200"`
	MaxBytes   int      `json:"max_bytes" default:"60000" min:"1" max:"900000" doc:"A page ends at about this size, and holds at least one span."`
	Evaluate   bool     `json:"include_evaluations" default:"true"`
	ErrorsOnly bool     `json:"errors_only" default:"false" doc:"Keep only errored spans and their ancestors."`
	SpanTypes  []string `json:"span_types" enum:"LLM,TOOL,AGENT,CHAIN,RETRIEVER,EMBEDDING,WORKFLOW,TASK,MCP_TOOL,RERANKER,GUARDRAIL,EVALUATOR,VECTOR_STORE,HTTP,UNKNOWN" doc:"Keep only spans of these types."`
	SpanNames  []string `json:"span_names" doc:"Keep only spans with these names, ignoring case."`
	Fields     []string `json:"fields" enum:"input_value,output_value,error_message,start_time,model,prompt_tokens,completion_tokens,cost_usd,code_filepath,code_function,code_lineno,attributes,events,logs,span_id,parent_span_id,is_root,name,type,status,duration_ms" doc:"The keys of each span, besides its ids, name, type, status and duration. The only way to get attributes, events and logs."`
	MaxChars   *int     `json:"max_chars_per_field" min:"0" doc:"Cut each text to this many characters."`
	Revision   string   `json:"context_revision" doc:"From an earlier page. The call fails with conflict if spans have arrived since."`
	SpanID     string   `json:"span_id" doc:"Return this span alone."`
	CharOffset int      `json:"char_offset" default:"0" min:"0" doc:"With span_id: return its input and output from this character on."`
}

// ContextOutput is the result of get_trace_context.
type ContextOutput struct {
	ContractVersion    int      `json:"trace_context_contract_version"`
	TraceID            trace.ID `json:"trace_id"`
	Revision           string   `json:"context_revision"`
	Name               string   `json:"name"`
	Workflow           string   `json:"workflow"`
	Framework          *string  `json:"framework"`
	Status             string   `json:"status"`
	FinalizationStatus string   `json:"finalization_status"`
	LatencyMs          float64  `json:"latency_ms"`

	SpanCount         int  `json:"span_count"`
	RootSpanCount     int  `json:"root_span_count"`
	PayloadComplete   bool `json:"span_payload_complete"`
	TreeComplete      bool `json:"span_tree_complete"`
	VerificationReady bool `json:"verification_ready"`
	SelectedSpanCount int  `json:"selected_span_count"`
	ReturnedSpanCount int  `json:"returned_span_count"`
	Offset            int  `json:"offset"`
	NextOffset        *int `json:"next_offset"`

	LLMCalls         int       `json:"llm_calls"`
	ToolCalls        int       `json:"tool_calls"`
	RetrievalCalls   int       `json:"retrieval_calls"`
	HasError         bool      `json:"has_error"`
	ErrorCount       int       `json:"error_count"`
	TotalTokens      int64     `json:"total_tokens"`
	PromptTokens     int64     `json:"prompt_tokens"`
	CompletionTokens int64     `json:"completion_tokens"`
	TotalCost        float64   `json:"total_cost"`
	UnpricedCalls    int       `json:"unpriced_llm_calls"`
	CreatedAt        wire.Time `json:"created_at"`

	URL         string   `json:"url,omitzero"`
	Environment string   `json:"environment,omitzero"`
	Version     string   `json:"version,omitzero"`
	Session     string   `json:"session_id,omitzero"`
	User        string   `json:"user_id,omitzero"`
	Tags        []string `json:"tags,omitzero"`

	incidents.Findings
	// Flags is only on the first page, since finding them reads the whole trace.
	Flags       []Flag            `json:"flags,omitzero"`
	Spans       []wire.Raw        `json:"spans"`
	Evaluations *evaluations.Page `json:"evaluations,omitzero"`
}

// Context implements the get_trace_context tool.
func Context(ctx context.Context, call tools.Call, in ContextInput) (ContextOutput, error) {
	if in.CharOffset > 0 && in.SpanID == "" {
		return ContextOutput{}, fault.Invalid("char_offset reads on in one span, so it needs span_id.")
	}
	id, err := in.resolve(ctx, call.Workspace)
	if err != nil {
		return ContextOutput{}, err
	}
	t, err := Load(ctx, call.Workspace, id)
	if err != nil {
		return ContextOutput{}, err
	}
	defer t.Release()
	out := overview(t)
	out.URL = call.Workspace.ConsoleURL("traces", id)
	if in.Revision != "" && in.Revision != out.Revision {
		return out, fault.New(fault.Conflict, "Spans have arrived since that context_revision, so offsets have moved. Read again from offset 0 without it.")
	}
	selected, err := in.selectSpans(t.Trace)
	if err != nil {
		return out, err
	}
	if out.Findings, err = incidents.FindingsOf(ctx, call.Workspace, t); err != nil {
		return out, err
	}
	if in.Offset == 0 && in.CharOffset == 0 {
		if out.Flags, err = loadFlags(ctx, call.Workspace, t, out.Hits, contextFlags); err != nil {
			return out, err
		}
	}
	if in.Evaluate {
		all, err := evaluations.ForTrace(ctx, call.Workspace, t)
		if err != nil {
			return out, err
		}
		out.Evaluations = new(evaluations.FirstPage.Page(all, in.MaxBytes/4))
	}
	return out, out.fill(t.Trace, selected, &in)
}

const maxTags = 50

// overview returns the trace-level fields of a result, without its spans.
func overview(t *workspace.Trace) ContextOutput {
	name := func(text string) string { return wire.Clip(text, maxName) }
	out := ContextOutput{
		ContractVersion: 2, TraceID: t.ID, Revision: "r" + strconv.FormatInt(int64(t.Head.Last), 36),
		Name: name(t.Name), Workflow: name(t.Workflow), Framework: wire.OrNull(name(t.Framework)),
		Status: "finalized", FinalizationStatus: "finalized", LatencyMs: wire.Millis(t.Duration),
		SpanCount: len(t.Spans), RootSpanCount: t.RootCount,
		PayloadComplete: true, TreeComplete: t.TreeComplete, VerificationReady: t.TreeComplete,
		LLMCalls: t.LLMCalls, ToolCalls: t.ToolCalls, RetrievalCalls: t.RetrievalCalls, HasError: t.Errors > 0, ErrorCount: t.Errors,
		TotalTokens: t.Usage.Total(), PromptTokens: t.Usage.Prompt, CompletionTokens: t.Usage.Completion,
		TotalCost: t.Cost.USD(), UnpricedCalls: t.UnpricedCalls, CreatedAt: t.Start,
		Environment: name(t.Environment), Version: name(t.Version), Session: name(t.Session), User: name(t.User),
	}
	for _, tag := range t.Tags[:min(len(t.Tags), maxTags)] {
		out.Tags = append(out.Tags, name(tag))
	}
	if !t.IsFinal() {
		out.Status, out.FinalizationStatus = "processing", "pending"
	}
	return out
}

// selectSpans returns the indexes of the spans that the arguments keep.
func (in *ContextInput) selectSpans(t *trace.Trace) (selected []int, err error) {
	if in.SpanID != "" {
		at, err := FindSpan(t, in.SpanID)
		in.Offset = 0
		return []int{at}, err
	}
	var leadsToError []bool
	if in.ErrorsOnly {
		leadsToError = make([]bool, len(t.Spans))
		for n := range t.Spans {
			for at := n; t.Spans[n].Failed && at >= 0 && !leadsToError[at]; at = t.Spans[at].ParentIndex {
				leadsToError[at] = true
			}
		}
	}
	names := map[string]bool{}
	for _, name := range in.SpanNames {
		names[strings.ToLower(name)] = true
	}
	kinds := slices.Compact(slices.Sorted(slices.Values(in.SpanTypes)))
	for at := range t.Spans {
		span := &t.Spans[at]
		if (!in.ErrorsOnly || leadsToError[at]) && wanted(kinds, string(span.Kind)) && (len(names) == 0 || names[strings.ToLower(span.Name)]) {
			selected = append(selected, at)
		}
	}
	return selected, nil
}

// spanToShow returns a span of the trace. A root with no input or output shows the trace's.
func spanToShow(t *trace.Trace, at int) *trace.Span {
	if at != t.Root {
		return &t.Spans[at]
	}
	root := t.Spans[at]
	root.Input, root.Output = cmp.Or(root.Input, t.Input), cmp.Or(root.Output, t.Output)
	return &root
}

// fill adds spans until the page is full. A span is cut only if it would not fit
// on a page of its own.
func (out *ContextOutput) fill(t *trace.Trace, selected []int, in *ContextInput) error {
	frame, err := wire.Marshal(out)
	if err != nil {
		return err
	}
	room := max(in.MaxBytes-wire.QuotedSize(frame), minSpanBytes)
	page, _ := tools.Page(selected, in.Offset, in.Limit)
	for _, at := range page {
		shown := spanView{spanToShow(t, at), in.Fields, in.CharOffset, tools.ValueOr(in.MaxChars, unlimited)}
		encoded, whole, fits, err := shown.encodeWithin(room, len(out.Spans) == 0)
		if err != nil {
			return err
		}
		if !fits {
			break
		}
		out.Spans, out.PayloadComplete = append(out.Spans, encoded), out.PayloadComplete && whole
		room -= wire.QuotedSize(encoded) + len(",")
	}
	out.SelectedSpanCount, out.ReturnedSpanCount, out.Offset = len(selected), len(out.Spans), in.Offset
	out.NextOffset = tools.NextOffset(in.Offset+len(out.Spans), len(selected))
	return nil
}
