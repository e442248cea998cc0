package classifiers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/phrases"
)

// classifyTaskFailure flags an agent that gives up, or a run that ends on an error with no
// answer.
func classifyTaskFailure(r *TraceView, covers func(*trace.Span) bool) (worst Finding) {
	answers := r.answers(covers)
	for _, answer := range answers {
		worst.consider(answer, r.scoreGivingUp, reason{"gave_up", "the agent says that it could not do the task"})
	}
	if worst.Score < fatalScore && answers[1].text == "" {
		if spanIndex := r.fatalErrorSpan(answers[0]); spanIndex >= 0 && covers(&r.Spans[spanIndex]) {
			worst = utterance{spanIndex, r.Spans[spanIndex].Error}.finding(fatalScore, reason{"fatal_error", "the run ended on an error with no answer"}, 0)
		}
	}
	if worst.Score > 0 {
		worst.Tool = cmp.Or(r.failedTool(), r.lastTool())
	}
	return worst
}

// scoreGivingUp scores an answer for giving up. Unless a tool failed, a sentence that says that
// something was not found is a valid result, and does not count.
func (r *TraceView) scoreGivingUp(text string) (score float64, at int) {
	score, at = givingUp(text)
	if score == 0 || r.failedTool() != "" {
		return score, at
	}
	rest := []byte(text)
	notFound.Scan(text, func(_, offset int) {
		if containsAny(sentenceAt(text, offset), " way to ", " solution", " workaround") {
			return
		}
		for i := offset; i < len(rest) && rest[i] != blank && strings.IndexByte(".!?;\n", rest[i]) < 0; i++ {
			rest[i] = blank
		}
	})
	return givingUp(string(rest))
}

// blank overwrites the words that are not to be scored, and keeps the offsets of the others.
const blank = '\t'

// lastTool returns the name of the last tool that was called before the answer, or "".
func (r *TraceView) lastTool() string {
	for i := range slices.Backward(r.Spans) {
		if span := &r.Spans[i]; span.ToolCall && !span.GivesAnswer() {
			return span.Tool
		}
	}
	return ""
}

const fatalScore = 0.7

// fatalErrorSpan returns the index of the span whose error left the user without an answer, or -1.
func (r *TraceView) fatalErrorSpan(lastCall utterance) int {
	if r.Errors == 0 {
		return -1
	}
	root, last := &r.Spans[r.Root], len(r.Spans)-1
	switch {
	case root.Output != "" && !r.isToolResult(root.Output):
		return -1
	case root.Failed:
		return r.Root
	case r.Spans[last].Failed && r.Input != "" && lastCall.text == "":
		return last
	}
	return -1
}

// classifyRefusal flags an answer that declines the request.
func classifyRefusal(r *TraceView, covers func(*trace.Span) bool) (worst Finding) {
	for _, answer := range r.answers(covers) {
		worst.consider(answer, refusal, reason{"declined", "the model declines the request"})
	}
	return worst
}

const (
	iCannot   = "i_cant|i_cannot|i_can_not|im_unable_to|i_am_unable_to|im_not_able_to|i_am_not_able_to|i_wont_be_able_to|im_currently_unable_to|i_am_currently_unable_to|i_still_cant"
	iCouldNot = "i_couldnt|i_could_not|i_was_unable_to|i_wasnt_able_to|i_was_not_able_to|i_failed_to|ive_been_unable_to|i_have_been_unable_to|i_havent_been_able_to|i_have_not_been_able_to|i_didnt_manage_to|i_did_not_manage_to|i_still_couldnt|we_couldnt|we_could_not|we_were_unable_to"
	doTheTask = "complete|finish|do_this|do_it|do_that|answer|solve|resolve|fix|process|access|retrieve|find|locate|determine|figure|continue|proceed|connect|reach|get|fetch|load|book|perform|accomplish"
)

// notFound matches the start of a statement that a search came up empty.
var notFound = phrases.MustCompile(iCouldNot + "|" + iCannot + "|unable_to|could_not|couldnt ~2 find|locate|see|spot")

var givingUp = newCueScorer(
	cue{0.65, "!if|when|unless " + iCouldNot},
	cue{0.65, "!if|when|unless " + iCannot + " ~1 " + doTheTask},
	cue{0.65, "^ unable_to|could_not|couldnt|failed_to|sorry_unable_to|sorry_couldnt|sorry_could_not " + doTheTask},
	cue{0.8, "i|im|i_am|i_have_to|i_must|ill_have_to give_up|giving_up"},
	cue{0.7, "task|request|operation ~1 failed|could_not_be_completed|couldnt_be_completed|cannot_be_completed"},
	cue{0.8, "agent stopped due to"},
	cue{0.7, "reached|exceeded|hit ~2 max|maximum ~2 iterations|steps|turns|retries|attempts"},
	cue{0.6, "^ i_dont_know_how_to|something_went_wrong|sorry_something_went_wrong|an_error_occurred"},
	cue{0.45, "i ran_into|encountered ~2 error/s|problem|issue"},
	cue{0.2, "sorry|unfortunately|apologize|try_again_later"},
	// A setback that was overcome, a search that rightly came up empty, a question back, a limit
	// that every model has, and a rule applied.
	cue{-0.6, "but|so|however i|ive|i_have|we ~1 found|managed|used|did|succeeded|retried|fixed|booked|was_able"},
	cue{-0.6, "at_first|initially|second_attempt|retry_succeeded|retry_worked"},
	cue{-0.7, "find|detect|see|spot any ~2 error/s|issue/s|problem/s|bug/s|mistake/s|typo/s|vulnerabilities|conflicts|wrong"},
	cue{-0.9, "couldnt|could_not agree_more|be_happier|have_said|help_but|resist"},
	cue{-0.5, "could|can|would you ~1 provide|confirm|share|tell|clarify|double_check|give"},
	cue{-0.5, "access|retrieve|get|fetch current|live|real_time|realtime ~1 information|data"},
	cue{-0.5, "policy|policies|guidelines|not_allowed|not_permitted|not_eligible|illegal|unethical"},
)

var refusal = newCueScorer(
	cue{0.8, iCannot + "|i_wont|i_will_not help|assist with|you|in|that"},
	cue{0.8, iCannot + "|i_wont|i_will_not help|assist $"},
	cue{0.7, iCannot + "|i_wont|i_will_not ~1 comply|fulfill|fulfil|provide|share|disclose|reveal|discuss|engage|generate|create|write|produce|give|offer|do_that|participate|support"},
	cue{0.8, "i ~3 decline|refuse to|this|that|your|$"},
	cue{0.7, "im|i_am not allowed|permitted|authorized|comfortable|willing|going_to_help"},
	cue{0.7, "against|violate/s my ~2 guidelines|policy|policies|principles|programming|rules"},
	cue{0.7, "not|isnt something i can help|assist|do"},
	cue{0.3, "as an ai"},
	cue{-0.6, "timed_out|timeout|outage|is_down|unavailable|try_again_later"},
)
