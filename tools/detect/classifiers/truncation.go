package classifiers

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
)

// An ending is how a model call stopped, whatever its provider calls that.
type ending uint8

const (
	endedNormally ending = iota
	endedForTools
	endedAtLimit
	endedByFilter
)

// endings maps the providers' finish reasons, in lower case and without separators.
var endings = map[string]ending{
	"toolcalls": endedForTools, "toolcall": endedForTools, "tooluse": endedForTools, "functioncall": endedForTools, "pauseturn": endedForTools,

	"length":                     endedAtLimit, // OpenAI and those that follow it
	"maxoutputtokens":            endedAtLimit, // OpenAI's Responses API
	"incomplete":                 endedAtLimit,
	"maxtokens":                  endedAtLimit, // Anthropic, Gemini, Bedrock, Cohere
	"modelcontextwindowexceeded": endedAtLimit,
	"modellength":                endedAtLimit, // Mistral
	"errorlimit":                 endedAtLimit, // Cohere
	"tokenlimit":                 endedAtLimit, // watsonx
	"tokenlimitreached":          endedAtLimit, // Azure's SDKs

	"contentfilter":          endedByFilter, // OpenAI and those that follow it
	"refusal":                endedByFilter, // Anthropic
	"contentfiltered":        endedByFilter, // Bedrock
	"guardrailintervened":    endedByFilter,
	"errortoxic":             endedByFilter, // Cohere
	"sensitive":              endedByFilter, // Z.ai
	"blocked":                endedByFilter, // Genkit
	"safety":                 endedByFilter, // Gemini
	"recitation":             endedByFilter,
	"blocklist":              endedByFilter,
	"prohibitedcontent":      endedByFilter,
	"spii":                   endedByFilter,
	"modelarmor":             endedByFilter,
	"imagesafety":            endedByFilter,
	"imageprohibitedcontent": endedByFilter,
	"imagerecitation":        endedByFilter,
}

var spanEndings = trace.NewMemo[ending]()

// endingOf returns how a span's model call stopped. Of several choices, the worst counts.
func endingOf(span *trace.Span) ending {
	return spanEndings.Of(span, func() (worst ending) {
		for _, stated := range span.FinishReasons() {
			stated = stated[strings.LastIndexByte(stated, '.')+1:] // Python prints FinishReason.SAFETY.
			worst = max(worst, endings[strings.TrimPrefix(alphanumericLower(stated), "finishreason")])
		}
		return worst
	})
}

var (
	cutOff   = reason{"length", "the model's output was cut off at its token limit"}
	filtered = reason{"content_filter", "the model's output was stopped by the provider's content filter"}
)

// classifyTruncation flags a model call whose output was cut off or filtered, unless the same
// request then ran to its end.
func classifyTruncation(r *TraceView, covers func(*trace.Span) bool) Finding {
	for i := range slices.Backward(r.Spans) {
		span := &r.Spans[i]
		if span.Kind != trace.LLM && (span.Kind != trace.Agent || r.LLMCalls > 0) || !r.spanOrParentCovered(span, covers) {
			continue
		}
		why := filtered
		switch ended := endingOf(span); {
		// A caller that asks for one token wants a label or a probe, and always meets the limit.
		case ended < endedAtLimit, ended == endedAtLimit && span.Usage.Completion == 1, r.wasRepeatedInFull(i):
			continue
		case ended == endedAtLimit:
			why = cutOff
		}
		output := r.reply(i)
		return r.onCoveredSpan(utterance{i, output}.finding(0.9, why, max(0, len(output)-1)), covers)
	}
	return Finding{}
}

// wasRepeatedInFull reports whether the next model call had the same messages, and was not cut short.
func (r *TraceView) wasRepeatedInFull(spanIndex int) bool {
	span := &r.Spans[spanIndex]
	for i := spanIndex + 1; i < min(len(r.Spans), spanIndex+maxRetryDistance) && span.Input != ""; i++ {
		if next := &r.Spans[i]; next.ModelCall && next.Start >= span.End && !next.Failed && endingOf(next) < endedAtLimit {
			return slices.EqualFunc(r.promptOf(i), r.promptOf(spanIndex), func(a, b trace.Message) bool { return a.Text == b.Text })
		}
	}
	return false
}
