package classifiers

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers/toolresult"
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

// falseSuccess finds an answer that reports success although a tool failed for good.
func (r *TraceView) falseSuccess(answer utterance) Finding {
	if r.Errors == 0 && !r.anyResultError() {
		return Finding{}
	}
	score, at := claimOfSuccess(answer.text)
	if score == 0 {
		return Finding{}
	}
	claim := strings.ToLower(sentenceAt(answer.text, at))
	var failed *trace.Span
	var laterWrite bool
	recovered := map[string]bool{}
	for i := len(r.Spans) - 1; i >= 0; i-- {
		span := &r.Spans[i]
		// A call that follows the model's answer cannot be what the answer is about.
		if !span.ToolCall || i > answer.span && r.Spans[answer.span].Kind == trace.LLM && span.Start >= r.Spans[answer.span].End {
			continue
		}
		name := toolresult.ParseName(span.Tool)
		mayWrite := !name.Reads()
		claimed := mayWrite && slices.ContainsFunc(name, func(word string) bool { return len(word) >= 4 && strings.Contains(claim, word[:min(len(word), 5)]) })
		switch {
		case !hasFailed(span) && claimed:
			return Finding{}
		case !hasFailed(span):
			recovered[span.Tool], laterWrite = true, laterWrite || mayWrite
		case failed == nil && !recovered[span.Tool] && (claimed || !laterWrite && !madeUpFor(r.Trace, i)):
			failed = span
		}
	}
	if failed == nil {
		return Finding{}
	}
	finding := answer.finding(min(score, 0.85), reason{"false_success", "the answer claims success after a tool failed and was not retried successfully"}, at)
	finding.Tool = failed.Tool
	return finding
}
