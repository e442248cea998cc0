package shift

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
)

// request is what decides the figures of one simulated trace.
type request struct {
	rng *rand.Rand
	day float64

	tenant, region, model, prompt, release string

	inputTokens, systemTokens, cachedShare float64
	toolCalls, toolMillis, slowdown        float64
	relevance                              float64
	// These are the chances of each event.
	fails, retries, refuses, flagged, helpful, findsNothing, parses, skipsCheck float64

	// problems has a bit for each planted problem that the trace has.
	problems uint
}

func (r *request) chance(p float64) bool { return r.rng.Float64() < p }

func (r *request) event(p float64) float64 {
	if r.chance(p) {
		return 1
	}
	return 0
}

func (r *request) pick(choices ...string) string { return choices[r.rng.IntN(len(choices))] }

// noise returns a log-normal multiplier.
func (r *request) noise(spread float64) float64 { return math.Exp(spread * r.rng.NormFloat64()) }

// has marks the trace as having a problem if affected is true, and returns affected.
func (r *request) has(problem int, affected bool) bool {
	if affected {
		r.problems |= 1 << problem
	}
	return affected
}

// simulation describes the traffic of one workflow.
type simulation struct {
	seed         uint64
	days, perDay float64
	// spread is the standard deviation of the logarithm of a tool's latency and of the input's size.
	spread float64
	// traffic multiplies the volume on a day, and alter changes a request. Both may be nil.
	traffic func(day float64) float64
	alter   func(r *request)
}

// requests returns the arrivals of a Poisson process whose rate has a daily rhythm.
func (s simulation) requests() []*request {
	rng := rand.New(rand.NewPCG(s.seed, 1))
	var requests []*request
	for day := 0.0; day < s.days; {
		r := &request{
			rng: rng, day: day, model: "large",
			prompt: "p" + strconv.Itoa(int(day/4.7)), release: "r" + strconv.Itoa(int(day/3.1)),
			systemTokens: 600, cachedShare: 0.5, toolCalls: float64(1 + rng.IntN(2)), toolMillis: 300, slowdown: 1, relevance: 0.8,
			fails: 0.01, retries: 0.03, refuses: 0.01, flagged: 0.01, helpful: 0.88, findsNothing: 0.03, parses: 0.99,
		}
		r.tenant, r.region = r.pick("ash", "birch", "cedar", "elm"), r.pick("north", "south", "west")
		r.inputTokens = 100 * r.noise(s.spread)
		if r.chance(0.3) {
			r.model = "small"
		}
		if s.alter != nil {
			s.alter(r)
		}
		requests = append(requests, r)
		rate := s.perDay * (1 + 0.6*math.Sin(2*math.Pi*day))
		if s.traffic != nil {
			rate *= s.traffic(day)
		}
		day += rng.ExpFloat64() / rate
	}
	return requests
}

var simulatedPrices = map[string]float64{"small": 0.2e-6, "large": 3e-6, "next": 3e-6, "huge": 15e-6}

var simulatedSeries = []Series{
	{Kind: Cost}, {Kind: Tokens}, {Kind: CachedShare}, {Kind: LLMCalls}, {Kind: ToolCalls}, {Kind: Latency},
	{Kind: StepLatency, Subject: "search"}, {Kind: StepLatency, Subject: "chat", ModelCall: true},
	{Kind: ErrorRate}, {Kind: RetryRate}, {Kind: RefusalRate}, {Kind: DetectionRate, Subject: "frustration"},
	{Kind: Score, Subject: "helpful"}, {Kind: RetrievalScore}, {Kind: EmptyRetrieval}, {Kind: JSONOutput},
	{Kind: MissingStep, Subject: "check"},
}

// figures returns a request's value in each of simulatedSeries.
func (s simulation) figures(r *request) [17]float64 {
	retries := r.event(r.retries)
	llmCalls := r.toolCalls + 1 + retries
	tokens := llmCalls * (r.systemTokens + r.inputTokens + 60*r.toolCalls)
	toolMillis := r.toolMillis * r.slowdown * r.noise(s.spread)
	llmMillis := (400 + (r.systemTokens+r.inputTokens)/10) * r.slowdown * r.noise(0.35)
	score := math.NaN()
	if r.chance(0.6) {
		score = r.event(r.helpful)
	}
	cost := tokens * simulatedPrices[r.model] * (1 - 0.9*r.cachedShare)
	cached := r.cachedShare * r.systemTokens / (r.systemTokens + r.inputTokens)
	return [...]float64{
		cost, tokens, cached, llmCalls, r.toolCalls, r.toolCalls*toolMillis + llmCalls*llmMillis,
		toolMillis, llmMillis,
		r.event(r.fails), retries, r.event(r.refuses), r.event(r.flagged),
		score, r.relevance + 0.3*(r.rng.Float64()-0.5), r.event(r.findsNothing), r.event(r.parses),
		r.event(r.skipsCheck),
	}
}

// run returns the simulation's table, and the request behind each row.
func (s simulation) run() (*Table, []*request) {
	requests := s.requests()
	t := &Table{Factors: []Factor{
		{Field: "model", Role: Team}, {Field: "release", Role: Team}, {Field: "prompt", Role: Team},
		{Field: "tenant"}, {Field: "region"}, {Field: "shard"}, {Field: "input", Role: InputSize},
	}}
	for _, series := range simulatedSeries {
		series.Values = make([]float64, len(requests))
		t.Series = append(t.Series, series)
	}
	for row, r := range requests {
		t.Start = append(t.Start, timeOfDay(r.day))
		// A shard follows from the tenant, and so gives correlated segments.
		shard := strconv.FormatBool(len(r.tenant) > 3)
		size := strconv.Itoa(int(math.Log2(1 + r.inputTokens)))
		for i, value := range []string{r.model, r.release, r.prompt, r.tenant, r.region, shard, size} {
			appendValue(&t.Factors[i], value)
		}
		for i, value := range s.figures(r) {
			t.Series[i].Values[row] = value
		}
	}
	return t, requests
}

func timeOfDay(days float64) wire.Time { return wire.Time(1e18) + wire.Time(days*float64(day)) }

func appendValue(f *Factor, text string) {
	value := column.OfText(text)
	code := slices.Index(f.Values, value)
	if code < 0 {
		code = len(f.Values)
		f.Values = append(f.Values, value)
	}
	f.Codes = append(f.Codes, uint32(code))
}

// firstRows returns the table as it was when it had n rows.
func firstRows(t *Table, n int) *Table {
	part := &Table{Start: t.Start[:n], Factors: slices.Clone(t.Factors), Series: slices.Clone(t.Series)}
	for i := range part.Factors {
		part.Factors[i].Codes = part.Factors[i].Codes[:n]
	}
	for i := range part.Series {
		part.Series[i].Values = part.Series[i].Values[:n]
	}
	return part
}

// label names a shift by its leading series and its segment, as in "cost tenant=ash".
func label(t *Table, s Shift) string {
	var conditions []string
	for _, c := range s.Segment {
		var values []string
		for _, code := range c.Codes {
			values = append(values, t.Factors[c.Factor].Values[code].Text)
		}
		slices.Sort(values)
		conditions = append(conditions, t.Factors[c.Factor].Field+"="+strings.Join(values, ","))
	}
	slices.Sort(conditions)
	return strings.Join(append([]string{t.Series[s.Signals[0].Series].Kind}, conditions...), " ")
}

// describe gives a line for each shift, for the message of a failed test.
func describe(t *Table, shifts []Shift) string {
	var text strings.Builder
	days := func(at wire.Time) float64 { return max(0, float64(at-timeOfDay(0))/float64(day)) }
	for _, s := range shifts {
		fmt.Fprintf(&text, "\n  %s, days %.2f to %.2f, %d rows:", label(t, s), days(s.Since), days(s.Until), len(s.Rows))
		for _, signal := range s.Signals {
			fmt.Fprintf(&text, " %s %.3g to %.3g;", t.Series[signal.Series].Kind, signal.Before, signal.After)
		}
	}
	return text.String()
}
