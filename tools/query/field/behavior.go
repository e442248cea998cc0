package field

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers"
)

// The functions of this file read the fields that say how a run behaved.

// maxSteps is the most distinct steps that a trace lists.
const maxSteps = 256

// turnOf returns the user's message and the answer, which it parses once.
func (s *Subject) turnOf() *trace.Turn {
	if s.turn == nil {
		s.turn = new(s.Trace.Turn())
	}
	return s.turn
}

// distinctSteps returns the steps of the trace's spans, each once.
func distinctSteps(s *Subject) []string {
	steps, seen := make([]string, 0, min(len(s.Trace.Spans), maxSteps)), map[string]bool{}
	for n := 0; n < len(s.Trace.Spans) && len(steps) < maxSteps; n++ {
		if step := s.Trace.Spans[n].Step(); !seen[step] {
			seen[step], steps = true, append(steps, step)
		}
	}
	return steps
}

// completed reports whether a run went on to its end: it did not pause or hand off, and a retry or
// a fallback made up for any failure.
func completed(t *trace.Trace) bool {
	for n := range t.Spans {
		if span := &t.Spans[n]; span.Paused() || span.Failed && !classifiers.Cured(t, n) {
			return false
		}
	}
	return true
}

// hasRetry reports whether a step was started again after it had failed.
func hasRetry(t *trace.Trace) bool {
	if t.Errors == 0 {
		return false
	}
	failed := map[string]*trace.Span{}
	for n := range t.Spans {
		span := &t.Spans[n]
		step := span.Step()
		if earlier := failed[step]; earlier != nil && span.Start >= earlier.End && span.Depth <= earlier.Depth {
			return true
		}
		if span.Failed && failed[step] == nil {
			failed[step] = span
		}
	}
	return false
}

// cachedShare returns the part of the prompt tokens that was read from the provider's cache.
func cachedShare(t *trace.Trace) (float64, bool) {
	if t.Usage.Prompt == 0 {
		return 0, false
	}
	return min(1, float64(t.Usage.CacheRead)/float64(t.Usage.Prompt)), true
}

// answerFlag defines a test of the trace's answer, which is null if no answer was recorded.
func answerFlag(name string, test func(s *Subject, answer string) bool) *Field {
	return optionalFlag(name, func(s *Subject) (bool, bool) {
		answer := s.turnOf().Assistant
		if answer == "" {
			return false, false
		}
		return test(s, answer), true
	})
}

func isRefusal(_ *Subject, answer string) bool { return classifiers.OpensWithRefusal(answer) }

// answersInJSON reports whether the answer is a JSON object or array. The answer may be the text of
// one member of such an object, so the last model call's own words are tried as well.
func answersInJSON(s *Subject, answer string) bool {
	if isJSON(answer) {
		return true
	}
	for n := len(s.Trace.Spans) - 1; n >= 0; n-- {
		if span := &s.Trace.Spans[n]; span.ModelCall {
			if !strings.Contains(span.Output, "{") {
				return false
			}
			reply := span.Reply()
			return len(reply) > 0 && isJSON(reply[len(reply)-1].Text)
		}
	}
	return false
}

func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[') && gjson.Valid(text)
}

func appendUserInputBytes(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
	if text := s.turnOf().User; text != "" {
		dst = append(dst, column.OfNumber(float64(len(text))))
	}
	return dst
}
