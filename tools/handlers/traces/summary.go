package traces

import (
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/workspace"
)

const maxSpanNames = 20

// Summary describes a trace in brief. Several values stand under two names,
// because clients of the hosted service read either.
type Summary struct {
	Score         float64       `json:"score"`
	TraceID       trace.ID      `json:"trace_id"`
	Workflow      string        `json:"workflow_name"`
	RootSpanName  string        `json:"root_span_name"`
	Start         wire.Time     `json:"start_ts"`
	CreatedAt     wire.Time     `json:"created_at"`
	TotalDuration float64       `json:"total_duration"`
	DurationMs    float64       `json:"duration_ms"`
	SpanCount     int           `json:"span_count"`
	ErroredSpans  int           `json:"errored_span_count"`
	Status        string        `json:"status"`
	CostUSD       float64       `json:"cost_usd"`
	UnpricedCalls int           `json:"unpriced_llm_calls"`
	TotalTokens   int64         `json:"total_tokens"`
	Environment   *string       `json:"environment"`
	Session       *string       `json:"session_id"`
	User          *string       `json:"user_id"`
	Version       *string       `json:"version"`
	Input         string        `json:"trace_input"`
	Output        string        `json:"trace_output"`
	InputPreview  string        `json:"input_preview"`
	OutputPreview string        `json:"output_preview"`
	SpanNames     []string      `json:"span_names"`
	MatchedSpans  []MatchedSpan `json:"matched_spans"`
	Flags         []Flag        `json:"flags"`
	URL           string        `json:"url,omitzero"`
	incidents.Findings
}

func summarize(t *workspace.Trace, score float32, previewChars int) *Summary {
	turn, millis := t.Turn(), wire.Millis(t.Duration)
	s := Summary{
		Score: math.Round(float64(score)*1e6) / 1e6, TraceID: t.ID,
		Workflow: wire.Clip(t.Workflow, maxName), RootSpanName: wire.Clip(t.Name, maxName),
		Start: t.Start, CreatedAt: t.Start, TotalDuration: millis, DurationMs: millis,
		SpanCount: len(t.Spans), ErroredSpans: t.Errors, Status: "success",
		CostUSD: t.Cost.USD(), UnpricedCalls: t.UnpricedCalls, TotalTokens: t.Usage.Total(),
		Environment: wire.OrNull(wire.Clip(t.Environment, maxName)), Session: wire.OrNull(wire.Clip(t.Session, maxName)),
		User: wire.OrNull(wire.Clip(t.User, maxName)), Version: wire.OrNull(wire.Clip(t.Version, maxName)),
		Input: wire.Clip(t.Input, previewChars), Output: wire.Clip(t.Output, previewChars),
		InputPreview: wire.Clip(turn.User, previewChars), OutputPreview: wire.Clip(turn.Assistant, previewChars),
	}
	if t.Errors > 0 {
		s.Status = "error"
	}
	for n := 0; n < len(t.Spans) && len(s.SpanNames) < maxSpanNames; n++ {
		if name := wire.Clip(t.Spans[n].Name, maxName); !slices.Contains(s.SpanNames, name) {
			s.SpanNames = append(s.SpanNames, name)
		}
	}
	return &s
}

// encode returns the summary as JSON, with only the given fields if there are any.
func (s *Summary) encode(fields []string) (wire.Raw, error) {
	whole, err := wire.Marshal(s)
	if err != nil || fields == nil {
		return whole, err
	}
	kept := []byte{'{'}
	for key, value := range gjson.ParseBytes(whole).ForEach {
		qualifiesCost := key.Str == "unpriced_llm_calls" && wanted(fields, "cost_usd")
		if key.Str == "trace_id" || qualifiesCost || wanted(fields, key.Str) {
			kept = append(kept, key.Raw+":"+value.Raw+","...)
		}
	}
	return append(kept[:len(kept)-1], '}'), nil
}

// wanted reports whether a fields argument, which may be absent, asks for a key.
func wanted(fields []string, key string) bool { return fields == nil || slices.Contains(fields, key) }
