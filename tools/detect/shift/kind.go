package shift

import (
	"math"
	"slices"
)

// kind has the rules for one kind of series.
type kind struct {
	name string
	// falls says that lower values are worse.
	falls bool
	// scales says that values are amounts, which factors such as the model multiply.
	scales bool
	// failure says that values count failures, which are a problem whoever the caller is.
	failure bool
	// matters is the smallest change that is reported.
	matters effect
	// beyondRhythm is the smallest change that is reported while the table is too short to tell it
	// from a night or a weekend. If it is nil, matters is enough.
	beyondRhythm effect
	// symptoms are the kinds that a change of this one is expected to move.
	symptoms []string
}

// effect reports whether the change of a mean is large enough.
type effect func(before, after float64) bool

// kinds are in the order in which they lead a shift: causes come before their symptoms.
var kinds = []kind{
	{name: ErrorRate, failure: true, matters: rateRises(0.02), beyondRhythm: rateRises(0.15), symptoms: []string{RetryRate}},
	{name: EmptyRetrieval, failure: true, matters: rateRises(0.05), beyondRhythm: rateRises(0.15),
		symptoms: []string{RetrievalScore, RefusalRate, Score}},
	{name: RetrievalScore, falls: true, matters: fallsBy(0.15), beyondRhythm: fallsBy(0.25), symptoms: []string{RefusalRate, Score}},
	{name: DetectionRate, failure: true, matters: rateRises(0.02), beyondRhythm: rateRises(0.05)},
	{name: RetryRate, failure: true, matters: rateRises(0.05), beyondRhythm: rateRises(0.2),
		symptoms: []string{LLMCalls, ToolCalls, Cost, Tokens, Latency}},
	{name: JSONOutput, failure: true, falls: true, matters: stopsParsing, symptoms: []string{Score}},
	{name: RefusalRate, failure: true, matters: rateRises(0.03), beyondRhythm: rateRises(0.1), symptoms: []string{Score}},
	{name: MissingStep, matters: stopsRunning, symptoms: []string{MissingStep}},
	{name: ToolCalls, scales: true, matters: grows(1.3, 0.5), beyondRhythm: grows(1.6, 0.5),
		symptoms: []string{ToolCalls, LLMCalls, CachedShare, Cost, Tokens, StepLatency, Latency}},
	{name: LLMCalls, scales: true, matters: grows(1.3, 0.5), beyondRhythm: grows(1.6, 0.5),
		symptoms: []string{CachedShare, Cost, Tokens, StepLatency, Latency}},
	{name: CachedShare, falls: true, matters: shareFalls(0.2), beyondRhythm: shareFalls(0.4), symptoms: []string{Cost, Tokens, Latency}},
	{name: Cost, scales: true, matters: grows(1.3, 0), beyondRhythm: grows(1.6, 0), symptoms: []string{Tokens, Latency}},
	{name: Tokens, scales: true, matters: grows(1.3, 50), beyondRhythm: grows(1.6, 50), symptoms: []string{Tokens, Latency}},
	{name: StepLatency, scales: true, matters: grows(1.5, 100), beyondRhythm: grows(3.5, 100), symptoms: []string{StepLatency, Latency}},
	{name: Latency, scales: true, matters: grows(1.5, 250), beyondRhythm: grows(3.5, 250)},
	{name: Score, falls: true, matters: fallsBy(0.1), beyondRhythm: fallsBy(0.2), symptoms: []string{Score}},
}

// kindIndex returns a kind's place in kinds, or -1.
func kindIndex(name string) int {
	return slices.IndexFunc(kinds, func(k kind) bool { return k.name == name })
}

// grows wants an amount to grow by a ratio and by a difference.
func grows(ratio, difference float64) effect {
	return func(before, after float64) bool { return after > before*ratio && after-before >= difference }
}

// rateRises wants a rate to rise by a difference, and either to double or to rise by 20 points.
func rateRises(difference float64) effect {
	return func(before, after float64) bool {
		return after-before >= difference && (after >= 2*before || after-before >= 0.2)
	}
}

// fallsBy wants a score to lose a part of its size.
func fallsBy(part float64) effect {
	return func(before, after float64) bool { return before-after > part*math.Abs(before) }
}

// shareFalls wants a share to fall by a difference.
func shareFalls(difference float64) effect {
	return func(before, after float64) bool { return before-after >= difference }
}

// stopsParsing wants output that nearly always parsed to fail at least twice as often.
func stopsParsing(before, after float64) bool {
	return before >= 0.8 && rateRises(0.03)(1-before, 1-after)
}

// stopsRunning wants a step to all but vanish, or one that always ran to be often left out. An
// optional step that only runs less often reflects what callers ask for.
func stopsRunning(missingBefore, missingAfter float64) bool {
	before, after := 1-missingBefore, 1-missingAfter
	return before >= 0.05 && after <= 0.1*before || before >= 0.97 && after <= 0.75
}
