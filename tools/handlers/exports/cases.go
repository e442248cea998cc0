package exports

import (
	"io"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

// testCase is one line of the cases format.
type testCase struct {
	TraceID    trace.ID           `json:"trace_id"`
	Messages   []trace.Message    `json:"messages"`
	ToolCalls  []toolCall         `json:"tool_calls"`
	Output     string             `json:"output"`
	Scores     map[string]float64 `json:"scores"`
	Detections []string           `json:"detections"`
}

type toolCall struct {
	Name string `json:"name"`
	// Arguments is an object if the tool was given one, and otherwise its input as text.
	Arguments any    `json:"arguments"`
	Result    string `json:"result"`
	// Error is present, though it may be empty, exactly if the call failed.
	Error *string `json:"error,omitzero"`
}

// writeCase writes a trace as one test case.
func writeCase(to io.Writer, s *field.Subject) error {
	turn := s.Trace.Turn()
	c := testCase{TraceID: s.Trace.ID, Messages: s.Trace.OpeningMessages(turn), Output: turn.Assistant, Scores: s.Scores, Detections: s.Detections}
	for _, span := range turn.ToolCalls {
		call := toolCall{Name: span.Tool, Arguments: span.Input, Result: span.Output}
		if arguments := argumentsJSON(span); arguments != nil {
			call.Arguments = arguments
		}
		if span.Failed {
			call.Error = &span.Error
		}
		c.ToolCalls = append(c.ToolCalls, call)
	}
	line, err := wire.Marshal(c)
	if err != nil {
		return err
	}
	_, err = to.Write(append(line, '\n'))
	return err
}

// argumentsJSON returns the object that a tool was called with, or nil if the span has none or
// it is not valid JSON, as when the sender cut it short.
func argumentsJSON(span *trace.Span) wire.Raw {
	text := span.Arguments().Raw
	if text == "" {
		return nil
	}
	compact, err := wire.Marshal(wire.Raw(text))
	if err != nil {
		return nil
	}
	return compact
}
