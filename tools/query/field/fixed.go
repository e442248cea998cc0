package field

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Fixed returns every field whose name has no part that the user chooses, those of traces first.
func Fixed() []*Field { return slices.Concat(traceFields, spanFields) }

// traceFields and spanFields define the fixed fields. To add one, add a line here and a row to
// docs/fields.md. If it is stored in a column, also raise the indexer's version, so that stored
// traces are indexed again.
var traceFields = []*Field{
	traceText("trace_id", func(t *trace.Trace) string { return t.ID.String() }).in(InHeader),
	traceText("workflow_name", func(t *trace.Trace) string { return t.Workflow }).in(InHeader),
	traceText("version", func(t *trace.Trace) string { return t.Version }),
	traceText("environment", func(t *trace.Trace) string { return t.Environment }),
	traceText("session_id", func(t *trace.Trace) string { return t.Session }),
	traceText("user_id", func(t *trace.Trace) string { return t.User }),
	traceList("tag", func(s *Subject) []string { return s.Trace.Tags }),
	traceText("framework", func(t *trace.Trace) string { return t.Framework }),
	traceFlag("has_error", func(t *trace.Trace) bool { return t.Errors > 0 }).in(InHeader),
	traceList("detection", func(s *Subject) []string { return s.Detections }).in(InHeader).derived(),
	traceList("incident_id", func(s *Subject) []string { return s.Incidents }).in(InHeader).derived(),
	define("system_prompt", column.Traces, Text, appendPromptFingerprint),
	traceList("steps", distinctSteps),
	traceFlag("ended", func(t *trace.Trace) bool { return t.Ended }),
	traceFlag("completed", completed),
	traceFlag("has_retry", hasRetry),
	answerFlag("has_refusal", isRefusal),
	answerFlag("output_is_json", answersInJSON),
	optionalFlag("has_empty_retrieval", hasEmptyRetrieval),
	define("retrieval_score", column.Traces, Number, appendRetrievalScore),
	define("user_input_bytes", column.Traces, Number, appendUserInputBytes).whole(),
	traceNumber("cached_share", cachedShare),

	traceCount("tool_call_count", func(t *trace.Trace) int { return t.ToolCalls }),
	traceCount("llm_call_count", func(t *trace.Trace) int { return t.LLMCalls }),
	traceCount("error_count", func(t *trace.Trace) int { return t.Errors }).in(InHeader),
	traceCount("unpriced_call_count", func(t *trace.Trace) int { return t.UnpricedCalls }).in(InHeader),
	traceCount("span_count", func(t *trace.Trace) int { return len(t.Spans) }),
	traceNumber("trace_latency_ms", func(t *trace.Trace) (float64, bool) { return wire.Millis(t.Duration), true }).in(InHeader),
	traceNumber("trace_cost_usd", func(t *trace.Trace) (float64, bool) { return t.Cost.USD(), t.Priced }).in(InHeader),
	traceNumber("trace_tokens", func(t *trace.Trace) (float64, bool) { return float64(t.Usage.Total()), true }).in(InHeader).whole(),
	traceNumber("trace_prompt_tokens", func(t *trace.Trace) (float64, bool) { return float64(t.Usage.Prompt), t.Usage.Total() > 0 }).whole(),
	traceNumber("trace_completion_tokens", func(t *trace.Trace) (float64, bool) { return float64(t.Usage.Completion), t.Usage.Total() > 0 }).whole(),
	traceNumber("trace_start_ms", func(t *trace.Trace) (float64, bool) { return unixMillis(t.Start) }).in(InTrace).normalized(timeAsMillis).whole(),
	traceText("trace_input", func(t *trace.Trace) string { return t.Input }).in(InTrace),
	traceText("trace_output", func(t *trace.Trace) string { return t.Output }).in(InTrace),
}

var spanFields = []*Field{
	spanText("span_id", func(s *trace.Span) string { return s.ID.String() }).in(InTrace),
	spanText("parent_span_id", parentID).in(InTrace),
	spanText("span_name", func(s *trace.Span) string { return s.Name }),
	spanText("step", (*trace.Span).Step),
	spanText("span_type", func(s *trace.Span) string { return string(s.Kind) }),
	spanText("status", status).normalized(statusNamed),
	spanText("input", func(s *trace.Span) string { return s.Input }).in(InTrace),
	spanText("output", func(s *trace.Span) string { return s.Output }).in(InTrace),
	spanText("error", func(s *trace.Span) string { return s.Error }),
	spanText("error_type", (*trace.Span).ErrorType),
	spanText("model", func(s *trace.Span) string { return s.Model }),
	spanText("provider", func(s *trace.Span) string { return s.Provider }),
	spanText("tool_name", toolName),
	spanList("finish_reason", (*Subject).finishReasonsOf),

	spanNumber("latency_ms", func(s *trace.Span) (float64, bool) { return wire.Millis(s.Duration()), true }),
	spanNumber("start_ms", func(s *trace.Span) (float64, bool) { return unixMillis(s.Start) }).in(InTrace).normalized(timeAsMillis).whole(),
	spanUsage("prompt_tokens", func(s *trace.Span) (float64, bool) { return float64(s.Usage.Prompt), s.Usage.Total() > 0 }).whole(),
	spanUsage("completion_tokens", func(s *trace.Span) (float64, bool) { return float64(s.Usage.Completion), s.Usage.Total() > 0 }).whole(),
	spanUsage("total_tokens", func(s *trace.Span) (float64, bool) { return float64(s.Usage.Total()), s.Usage.Total() > 0 }).whole(),
	spanUsage("cached_tokens", func(s *trace.Span) (float64, bool) { return float64(s.Usage.CacheRead), s.ReportsCache }).whole(),
	spanUsage("cost_usd", func(s *trace.Span) (float64, bool) { return s.Cost.USD(), s.Priced }),
	spanFlag("llm_call", isModelCall),
	spanFlag("unpriced", func(s *trace.Span) bool { return s.Unpriced }),
}

// aliases maps other names that people use to those of fixed fields.
var aliases = map[string]string{"latency": "latency_ms", "tags": "tag", "finish_reasons": "finish_reason"}

func status(span *trace.Span) string {
	if span.Failed {
		return "ERROR"
	}
	return "OK"
}

func parentID(span *trace.Span) string {
	if span.Parent.IsZero() {
		return ""
	}
	return span.Parent.String()
}

// toolName returns the tool's name on one span of each call, so that rows count calls.
func toolName(span *trace.Span) string {
	if !span.ToolCall {
		return ""
	}
	return span.Tool
}

// isModelCall reports whether a span is one call to a model. A span of another kind that has tokens
// or a cost of its own is one too. An LLM span that wraps calls is not, even if it has their tokens.
func isModelCall(span *trace.Span) bool {
	return span.ModelCall || span.Kind != trace.LLM && span.Counted && (span.Usage.Total() > 0 || span.Cost > 0)
}

func appendPromptFingerprint(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
	prompt := s.Trace.SystemPrompt()
	key := xxh3.HashString128(prompt)
	fingerprint, known := s.fingerprints[key]
	if !known {
		fingerprint = trace.PromptFingerprint(prompt)
	}
	if !known && s.fingerprints != nil {
		s.fingerprints[key] = fingerprint
	}
	return appendTexts(dst, fingerprint)
}

func (s *Subject) finishReasonsOf(span *trace.Span) []string {
	if s.finishReasons == nil {
		s.finishReasons = s.Trace.FinishReasons()
	}
	return s.finishReasons[span]
}

func unixMillis(at wire.Time) (float64, bool) { return float64(at.Go().UnixMilli()), at != 0 }
