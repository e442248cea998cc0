package classifiers

import "strings"

// maxClosingBytes is how much of an answer's end is read for a promise or a question.
const maxClosingBytes = 320

const (
	// inquiryVerbs are steps towards an answer, which no one promises for after the conversation.
	inquiryVerbs = "check|look|search|fetch|retrieve|find|verify|try|start|begin|proceed|pull|query|read|review|examine|investigate|gather|browse|navigate|open|run|call|use|calculate|attempt|retry|take_a_look"
	actionVerbs  = inquiryVerbs + "|get|add|book|process|create|update|send|cancel|delete|remove|download|upload|submit|place|issue|refund|schedule|change|" +
		"make|fix|do|handle|apply|buy|purchase|reserve|set|log|visit|access|complete|fill|list|see|confirm|write|edit|save|transfer"
	iWill = "ill|i_will|im_going_to|i_am_going_to|im_about_to"
)

var promise = newCueScorer(
	cue{0.75, "let_me ~2 " + actionVerbs},
	cue{0.75, "first_lets|now_lets|next_lets ~1 get|" + inquiryVerbs},
	cue{0.7, iWill + " ~1 " + inquiryVerbs},
	cue{0.7, iWill + " help_you " + actionVerbs},
	cue{0.7, iWill + " now|first|next|go_ahead_and ~1 " + actionVerbs},
	cue{0.7, "now|first|next " + iWill + " " + actionVerbs},
	cue{0.7, iWill + " " + actionVerbs + " ~8 now|right_away|for_you $"},
	cue{0.65, "i|ill need_to ~1 check|look|search|fetch|retrieve|find|read"},
	cue{0.7, "^ one_moment|just_a_moment|one_second|give_me_a_moment|give_me_a_second|hold_on|hang_on|please_hold|bear_with_me"},
	cue{0.7, "wait|hold|moment while i"},
	cue{0.65, "^ checking|searching|looking|fetching|im_checking|im_looking|im_searching ~8 now $"},
	// An offer, a promise for later, and a hand-off.
	cue{-1, "let_me_know|tell_me|if_you|if_youd|if_so|if_not|once|as_soon_as|when_you|whenever|after_you|unless|otherwise|and_ill|then_ill"},
	cue{-1, "tomorrow|later|next_time|next_week|in_future|in_the_future|from_now_on|going_forward|every|daily|weekly|again_in|background|my_best"},
	cue{-1, "human|colleague|specialist|representative|transfer_you"},
)

// scorePromise scores an answer for ending on a promise to act. Only its last sentence counts.
func scorePromise(answer string) (score float64, at int) {
	answer = strings.TrimRight(answer, " \t\r\n.!…:")
	from := max(0, len(answer)-maxClosingBytes)
	for _, end := range [...]string{". ", "! ", "\n"} {
		if i := strings.LastIndex(answer[from:], end); i >= 0 {
			from += i + len(end)
		}
	}
	score, at = promise(answer[from:])
	if score == 0 || asksUser(answer) || strings.ContainsAny(answer[len(answer)-1:], "\"`") {
		return 0, 0
	}
	return score, from + at
}

var request = newCueScorer(
	cue{1, "please ~1 provide|confirm|share|tell|specify|clarify|choose|send|enter|give|reply"},
	cue{1, "i|ill need your|from_you|to_know|more_information|more_details|some_more"},
)

// asksUser reports whether an answer closes with a question or a request to the user.
func asksUser(answer string) bool {
	closing := answer[max(0, len(answer)-maxClosingBytes):]
	score, _ := request(closing)
	return score > 0 || strings.Contains(closing, "? ") || strings.Contains(closing, "?\n") || strings.HasSuffix(strings.TrimRight(closing, "*_)"), "?")
}
