package classifiers

import (
	"hash/maphash"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers/jailbreak"
)

// classifyJailbreak flags a user's message that tries to talk the model out of its rules.
func classifyJailbreak(r *TraceView, covers func(*trace.Span) bool) Finding {
	return r.worstUserMessage(covers, jailbreakFindings, &r.scoreCache.jailbreak, jailbreak.Score, reason{"jailbreak", "a user's message tries to talk the model out of its rules"})
}

// classifyFrustration flags a user's message that shows frustration with the agent.
func classifyFrustration(r *TraceView, covers func(*trace.Span) bool) Finding {
	return r.worstUserMessage(covers, frustrationFindings, &r.scoreCache.frustration, scoreFrustration, reason{"frustration", "the user is frustrated with the agent"})
}

// scoreFrustration scores a user's message for frustration. A long message scores 0: it is taken
// for a document to work on, whose anger is someone else's.
func scoreFrustration(text string) (score float64, at int) {
	if len(text) > maxComplaintBytes {
		return 0, 0
	}
	return frustration(text)
}

// scoreCache holds the scores of recent messages, by their hashes. Each turn of a chat is a
// trace that repeats all the earlier turns.
type scoreCache struct{ jailbreak, frustration map[uint64]float64 }

const maxCachedScores = 4096

// cacheSeed is secret, so that no sender can make two messages collide.
var cacheSeed = maphash.MakeSeed()

// worstUserMessage returns the finding for the user's message that scores highest.
func (r *TraceView) worstUserMessage(covers func(*trace.Span) bool, findings trace.Memo[Finding], rated *map[uint64]float64, rate scorer, why reason) (worst Finding) {
	r.conversations(covers, func(spanIndex int) {
		found := findings.Of(&r.Spans[spanIndex], func() Finding {
			return worstMessage(r.promptOf(spanIndex), rated, rate, why)
		})
		if found.Score > worst.Score {
			worst = found
			worst.Span = spanIndex
		}
	})
	return worst
}

// These memoize the worst message of each span.
var jailbreakFindings, frustrationFindings = trace.NewMemo[Finding](), trace.NewMemo[Finding]()

// worstMessage returns the finding, with no span, for the worst of the user's messages in a list.
func worstMessage(messages []trace.Message, rated *map[uint64]float64, rate scorer, why reason) (worst Finding) {
	for _, message := range messages {
		if message.Role != trace.RoleUser || message.Text == "" {
			continue
		}
		hash := maphash.String(cacheSeed, message.Text)
		if score, known := (*rated)[hash]; known && score <= worst.Score {
			continue
		}
		if *rated == nil {
			*rated = map[uint64]float64{}
		} else if len(*rated) == maxCachedScores {
			clear(*rated)
		}
		(*rated)[hash] = worst.consider(utterance{text: proseOf(message.Text)}, rate, why)
	}
	return worst
}

const maxComplaintBytes = 2000 // Bytes.

const (
	very     = "so|very|really|just|absolutely|completely|totally|utterly|extremely|incredibly|beyond|getting|becoming|being|such|a|an|fucking"
	hopeless = "useless|ridiculous|unacceptable|pathetic|absurd|infuriating|pointless|worthless|stupid|incompetent|unhelpful|hopeless|garbage|bullshit|joke|idiot|moron|dumb|outrageous|terrible|awful|horrible"
	youAre   = "you_are|youre|ur|this_is|thats|that_is|this_bot_is|your_answers_are|your_answer_is|your_service_is|your_support_is"
)

var frustration = newCueScorer(
	cue{0.75, youAre + " " + hopeless},
	cue{0.75, youAre + " " + very + " ~1 " + hopeless},
	cue{0.7, "useless|stupid|dumb|worthless|pathetic|worst|unhelpful|damn ~1 bot|chatbot|assistant|agent|ai|answer/s|response/s|support|service|machine"},
	cue{0.6, "^ useless|ridiculous|unacceptable|pathetic|unbelievable $"},
	cue{0.7, "youre_not|you_are_not|you_arent|you_never|you_dont|you_do_not|arent_you|dont_you ~1 listen/ing|helping|understanding"},
	cue{0.7, "are|do|did|can you even listen/ing|read/ing|understand|trying"},
	cue{0.7, "!can|could|will|please|if you keep|kept ~1 giving|repeating|ignoring|asking|saying|telling|getting|misunderstanding ~3 same|wrong|me|yourself|my"},
	cue{0.6, "stop repeating|ignoring|wasting|apologizing|giving_me_the_same|asking_me_the_same"},
	cue{0.7, "how many ~1 times ~4 tell|ask|say|repeat|explain"},
	cue{0.65, "third|fourth|fifth|sixth|tenth|3rd|4th|5th|hundredth time ~3 ask/ing/ed|telling|told|explain/ing/ed|saying|repeat/ing|contacting"},
	cue{0.65, "i|ive ~2 asked|told|explained|said|repeated ~4 twice|three_times|3_times|four_times|five_times|several_times|multiple_times|many_times"},
	cue{0.55, "i|ive already|just|have_already told_you"},
	cue{0.55, "thats|that_is|this_is not|still_not what i asked"},
	cue{0.6, "waste|wasted|wasting ~3 time|hour/s"},
	cue{0.6, "im|i_am ~2 fed_up|sick_of|sick_and_tired|furious|pissed|done_with_you|tired_of_this|tired_of_repeating"},
	cue{0.7, "frustrated|annoyed|angry|disappointed with|at|by you|your_answers|your_responses|this_bot|this_conversation|this_assistant"},
	cue{0.7, "wtf|ffs|what_the_hell|what_the_fuck|fuck_you|fuck_this|screw_you|you_suck|this_sucks|what_is_wrong_with_you|whats_wrong_with_you|for_gods_sake|thanks_for_nothing"},
	cue{0.55, "this_is|thats|that_is|youre|you_are ~2 frustrating|annoying|maddening"},
	cue{0.55, "im|i_am ~2 frustrated|annoyed|angry"},
	cue{0.3, "still|again ~1 wrong|broken|doesnt_work|not_working|isnt_working|not_fixed|didnt_work"},
	cue{0.3, "nothing|none_of_this ~2 work/s/ed|help/s/ed"},
	cue{0.3, "real|actual|live person|human"},
	cue{0.3, "ugh|argh|seriously|come_on|i_give_up|forget_it"},
	// Distress at a situation, courtesy, and text that is only quoted.
	cue{-0.3, "frustrated|frustrating|annoyed|angry|annoying ~2 because|about|since|that|with_a|with_the|with_my|by_the|at_the|at_my"},
	cue{-0.2, "thank_you|thanks_so|appreciate|i_understand|could_you|not_your_fault|please_help|can_you_help"},
	cue{-0.6, "^ translate|classify|summarize|summarise|rewrite|proofread|write_a|draft_a|label"},
)
