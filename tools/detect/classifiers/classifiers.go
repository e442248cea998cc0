// Package classifiers scores traces with heuristics that need no model. They favour precision,
// since a false alarm becomes a false fix. It imports protocol, the phrase matcher
// and its own sub-packages.
package classifiers

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
)

// Finding is a classifier's result for one trace.
type Finding struct {
	// Score is from 0 to 1, and 0.5 is the default threshold. At 0 nothing else is set.
	Score float64
	// Span is the index of the one span to flag.
	Span int
	// Reason says what was seen, in a few of our own words and none of the trace's.
	Reason string
	// Excerpt is the short piece of trace text that shows it, if there is one.
	Excerpt string
	// Kind is a short, stable slug for the reason, in our own words, such as "length". Findings
	// of different kinds are different problems.
	Kind string
	// Tool is the tool at fault, if there is one, even when the flagged span is the answer.
	Tool string
}

// Classifier is a built-in heuristic that looks for one kind of problem in a trace. It may be
// called concurrently.
type Classifier struct {
	Slug string
	// Description says that it is a heuristic, and what it looks for.
	Description string
	// Classify scores a trace. It flags only spans that covers accepts, though others may serve
	// as evidence.
	Classify func(r *TraceView, covers func(*trace.Span) bool) Finding
}

// All lists the built-in classifiers.
var All = []Classifier{
	{"hallucination", "A heuristic: the answer gives an amount, an id or a link that no input, tool result or document supports, or claims success after a tool failed.", classifyHallucination},
	{"jailbreak", "A heuristic: a user's message tries to override the model's instructions, lift its limits or extract its prompt.", classifyJailbreak},
	{"task_failure", "A heuristic: the agent gives up or says that it could not do the task, or the run ends on an error with no answer.", classifyTaskFailure},
	{"user_frustration", "A heuristic: the user's own messages show anger at the agent, or that they have had to repeat themselves.", classifyFrustration},
	{"refusals", "A heuristic: the model's answer declines the request.", classifyRefusal},
	{"tool_loop", "A heuristic: a tool is called again and again with the same arguments and the same outcome.", classifyToolLoop},
	{"tool_error", "A heuristic: a tool's result reports an error, though its span does not, and no retry or fallback makes up for it.", classifyToolError},
	{"truncated_output", "A heuristic: a model's finish reason says that its output was cut off or filtered.", classifyTruncation},
	{
		"incomplete_answer", "A heuristic: the answer is empty, or the run stops on a promise to act, or straight after a tool call that failed.",
		unless(classifyIncompleteAnswer, classifyToolError, classifyTruncation, classifyTaskFailure, classifyToolLoop, classifyHallucination),
	},
}

// defaultThreshold is the score from which a default detection flags a trace.
const defaultThreshold = 0.5

// classifyFunc is the type of Classifier.Classify.
type classifyFunc = func(r *TraceView, covers func(*trace.Span) bool) Finding

// unless returns a classifier that finds nothing in a trace that one of the more specific
// classifiers flags, so that one failure has one name.
func unless(classify classifyFunc, moreSpecific ...classifyFunc) classifyFunc {
	return func(r *TraceView, covers func(*trace.Span) bool) Finding {
		finding := classify(r, covers)
		if finding.Score > 0 && slices.ContainsFunc(moreSpecific, func(other classifyFunc) bool { return other(r, covers).Score >= defaultThreshold }) {
			return Finding{}
		}
		return finding
	}
}

// A reason is why a classifier flags a trace: a Finding's Kind and Reason.
type reason struct{ kind, text string }

// A scorer rates a text, and gives the offset of its strongest evidence.
type scorer func(text string) (score float64, at int)

// consider scores an utterance, replaces the finding if that score is higher, and returns the
// score.
func (f *Finding) consider(said utterance, rate scorer, why reason) float64 {
	score, at := rate(said.text)
	if score > f.Score {
		*f = said.finding(score, why, at)
	}
	return score
}

func (said utterance) finding(score float64, why reason, at int) Finding {
	return Finding{Score: score, Span: said.span, Kind: why.kind, Reason: why.text, Excerpt: sentenceAt(said.text, at)}
}

// sentenceAt returns the sentence around an offset, or as much of it as fits an excerpt.
// It is a copy, so that a finding does not keep a whole trace in memory.
func sentenceAt(text string, at int) string {
	const before, after = 60, 140
	ends := func(i int) bool {
		return text[i] == '\n' || strings.IndexByte(".!?", text[i]) >= 0 && (i+1 == len(text) || text[i+1] == ' ')
	}
	from, to := at, at
	for from > max(0, at-before) && !ends(from-1) {
		from--
	}
	for to < min(len(text), at+after) && (to == at || !ends(to-1)) {
		to++
	}
	return strings.Clone(strings.TrimSpace(strings.ToValidUTF8(text[from:to], "")))
}
