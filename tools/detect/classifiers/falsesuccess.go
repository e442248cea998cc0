package classifiers

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
)

const completionVerbs = "booked|refunded|processed|cancelled|canceled|sent|placed|confirmed|completed|complete|updated|created|deleted|charged|paid|issued|" +
	"scheduled|saved|submitted|transferred|deployed|changed|removed|added|reserved|ordered|uploaded|emailed|reset|successful"

var claimOfSuccess = newCueScorer(
	cue{0.8, "successfully|succeeded|went_through|all_set"},
	cue{0.8, "has_been|have_been|is_now|are_now|is|was|were|ive|i_have|weve|we_have|i|i_just " + completionVerbs},
	cue{0.8, "^ done|success|" + completionVerbs},
	cue{0.8, "payment|refund|booking|order|email|transfer " + completionVerbs + " $"},
	cue{-1, "sorry|unfortunately|apologize|unable|couldnt|cant|cannot|wasnt|didnt|hasnt|not|nothing|fail/ed/ure|error/s|declined|timed_out|problem|however|but"},
	cue{-1, "once|when|if|after|until ~4 is|has_been|have_been " + completionVerbs},
)

// readOnlyVerbs start the names of tools that change nothing, so their success explains no claim.
var readOnlyVerbs = []string{"get", "lookup", "look", "search", "find", "list", "read", "fetch", "check", "query", "think", "calculate"}

// falseSuccess finds an answer that reports success although a tool failed for good.
func (r *TraceView) falseSuccess(answer utterance) Finding {
	if !r.anyToolFailed() {
		return Finding{}
	}
	score, at := claimOfSuccess(answer.text)
	if score == 0 {
		return Finding{}
	}
	claim := strings.ToLower(sentenceAt(answer.text, at))
	var failed, later, named bool
	recovered := map[string]bool{}
	for i := len(r.Spans) - 1; i >= 0; i-- {
		span := &r.Spans[i]
		// A call that follows the model's answer cannot be what the answer is about.
		if !span.ToolCall || i > answer.span && r.Spans[answer.span].Kind == trace.LLM && span.Start >= r.Spans[answer.span].End {
			continue
		}
		reads := isLookup(span)
		mentioned := slices.ContainsFunc(nameWords(span.Tool), func(word string) bool { return len(word) >= 4 && strings.Contains(claim, word[:min(len(word), 5)]) })
		switch {
		case !reportsFailure(span):
			recovered[span.Tool] = true
			later, named = later || !reads, named || mentioned && !reads
		case !recovered[span.Tool]:
			// Another tool that worked afterwards may have been the fallback.
			failed = failed || !later || mentioned && !reads
		}
	}
	if !failed || named {
		return Finding{}
	}
	return answer.finding(min(score, 0.85), "the answer claims success after a tool failed and was not retried successfully", at)
}

func (r *TraceView) anyToolFailed() bool {
	for i := range r.Spans {
		if span := &r.Spans[i]; span.ToolCall && reportsFailure(span) {
			return true
		}
	}
	return false
}

// reportsFailure reports whether a tool's span failed, or returned an error as its result.
func reportsFailure(span *trace.Span) bool {
	const longestError = 512
	out := span.Output
	if span.Failed || strings.HasPrefix(out, "Error") || strings.HasPrefix(out, "ERROR") {
		return true
	}
	if len(out) > longestError || !strings.HasPrefix(out, "{") || !containsAny(out, "error", "fail", "declined", "false") {
		return false
	}
	fields := gjson.GetMany(out, "error", "status", "success", "ok")
	return fields[0].Str != "" || fields[0].IsObject() || oneOf(fields[1].Str, []string{"error", "failed", "failure", "declined"}) && !isLookup(span) ||
		fields[2].Type == gjson.False || fields[3].Type == gjson.False
}

func isLookup(span *trace.Span) bool {
	name := nameWords(span.Tool)
	return len(name) > 0 && slices.Contains(readOnlyVerbs, name[0])
}

// nameWords splits issue_refund or issueRefund into words in lower case.
func nameWords(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
