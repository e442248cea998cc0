package shift

import (
	"flag"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/callboard/callboard/protocol/wire"
)

var repeats = flag.Int("repeats", 1, "how many times as many seeds to simulate")

// planted are simulations with problems. want has the label of each problem's shift, in the order
// of the problems' numbers.
var planted = []struct {
	name  string
	want  []string
	ends  bool
	alter func(r *request)
}{
	{name: "a longer prompt", want: []string{"cost"}, alter: func(r *request) {
		if r.has(0, r.prompt == "p2") {
			r.systemTokens *= 3
		}
	}},
	{name: "a dearer model, soon before a slightly longer prompt", want: []string{"cost model=huge"}, alter: func(r *request) {
		r.inputTokens, r.toolCalls, r.retries = 100, 1, 0
		if r.prompt == "p2" {
			r.systemTokens += 10
		}
		if r.has(0, r.day > 9 && r.chance(0.6)) {
			r.model = "huge"
		}
	}},
	{name: "a lost cache", want: []string{"cached_share"}, alter: func(r *request) {
		r.cachedShare = 0.9
		if r.has(0, r.day > 7) {
			r.cachedShare = 0
		}
	}},
	{name: "extra steps", want: []string{"tool_calls"}, alter: func(r *request) {
		if r.has(0, r.day > 11) {
			r.toolCalls += 4
		}
	}},
	{name: "extra steps in some traces", want: []string{"tool_calls"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.chance(0.25)) {
			r.toolCalls += 8
		}
	}},
	{name: "a slow step in one region", want: []string{"step_latency region=south"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.region == "south") {
			r.toolMillis *= 8
		}
	}},
	{name: "a step twice as slow", want: []string{"step_latency"}, alter: func(r *request) {
		if r.has(0, r.day > 8) {
			r.toolMillis *= 2
		}
	}},
	{name: "a slow step despite slow nights", want: []string{"step_latency"}, alter: func(r *request) {
		if math.Mod(r.day, 1) > 0.6 {
			r.slowdown = 2
		}
		if r.has(0, r.day > 8) {
			r.toolMillis *= 3
		}
	}},
	{name: "a step that times out at random", want: []string{"step_latency"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.chance(0.2)) {
			r.toolMillis = 10_000
		}
	}},
	{name: "two tenants", want: []string{"step_latency tenant=ash,birch"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && (r.tenant == "ash" || r.tenant == "birch")) {
			r.toolMillis *= 5
		}
	}},
	{name: "a tenant in a region", want: []string{"step_latency region=west tenant=elm"}, alter: func(r *request) {
		if r.has(0, r.day > 5 && r.tenant == "elm" && r.region == "west") {
			r.toolMillis *= 8
		}
	}},
	{name: "poor retrieval for a tenant", want: []string{"retrieval_score tenant=cedar"}, alter: func(r *request) {
		if r.has(0, r.day > 10 && r.tenant == "cedar") {
			r.relevance = 0.25
		}
	}},
	{name: "empty retrievals", want: []string{"empty_retrieval"}, alter: func(r *request) {
		if r.has(0, r.day > 9 && r.chance(0.5)) {
			r.findsNothing, r.relevance, r.refuses = 1, 0.15, 0.7
		}
	}},
	{name: "a model that breaks JSON", want: []string{"json_output model=next"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.chance(0.5)) {
			r.model, r.parses = "next", 0.6
		}
	}},
	{name: "a dearer model", want: []string{"cost model=huge"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.chance(0.4)) {
			r.model = "huge"
		}
	}},
	{name: "more of the dearer model", want: []string{"cost"}, alter: func(r *request) {
		r.model = "small"
		if r.chance(0.1) || r.has(0, r.day > 8) {
			r.model = "large"
		}
	}},
	{name: "lower scores", want: []string{"score"}, alter: func(r *request) {
		if r.has(0, r.prompt == "p2") {
			r.helpful = 0.45
		}
	}},
	{name: "a skipped step", want: []string{"missing_step"}, alter: func(r *request) {
		if r.has(0, r.day > 7) {
			r.skipsCheck = 1
		}
	}},
	{name: "refusals of one model", want: []string{"refusal_rate model=small"}, alter: func(r *request) {
		if r.has(0, r.day > 7 && r.model == "small") {
			r.refuses = 0.5
		}
	}},
	{name: "retries", want: []string{"retry_rate"}, alter: func(r *request) {
		if r.has(0, r.day > 9) {
			r.retries = 0.6
		}
	}},
	{name: "a detection", want: []string{"detection_rate"}, alter: func(r *request) {
		if r.has(0, r.day > 9) {
			r.flagged = 0.3
		}
	}},
	{name: "a new tenant that fails", want: []string{"error_rate tenant=fir"}, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.chance(0.25)) {
			r.tenant, r.fails = "fir", 0.7
		}
	}},
	{name: "an outage", want: []string{"error_rate"}, ends: true, alter: func(r *request) {
		if r.has(0, r.day > 8 && r.day < 8.5) {
			r.fails = 1
		}
	}},
	{name: "a release that was rolled back", want: []string{"cost"}, ends: true, alter: func(r *request) {
		if r.has(0, r.release == "r2") {
			r.systemTokens *= 3
		}
	}},
	{name: "a regression beside a growing tenant", want: []string{"cost"}, alter: func(r *request) {
		if r.day > 5 && r.chance(0.4) {
			r.tenant = "elm"
		}
		if r.tenant == "elm" {
			r.inputTokens *= 20
		}
		if r.has(0, r.day > 10) {
			r.systemTokens *= 4
		}
	}},
	{name: "three unrelated problems", want: []string{"step_latency region=south", "retrieval_score tenant=cedar", "json_output"},
		alter: func(r *request) {
			if r.has(0, r.day > 6 && r.region == "south") {
				r.toolMillis *= 8
			}
			if r.has(1, r.day > 8 && r.tenant == "cedar") {
				r.relevance = 0.25
			}
			if r.has(2, r.day > 8) {
				r.parses = 0.6
			}
		}},
	{name: "two problems in one series", want: []string{"step_latency region=south", "step_latency tenant=ash"}, alter: func(r *request) {
		if r.has(0, r.day > 5 && r.region == "south") {
			r.toolMillis *= 6
		}
		if r.has(1, r.day > 9 && r.tenant == "ash") {
			r.toolMillis *= 6
		}
	}},
	{name: "a slow step, and later a longer prompt", want: []string{"step_latency", "cost"}, alter: func(r *request) {
		if r.has(0, r.day > 5) {
			r.toolMillis *= 6
		}
		if r.has(1, r.day > 10) {
			r.systemTokens *= 3
		}
	}},
	{name: "two problems of one release", want: []string{"missing_step", "cost"}, alter: func(r *request) {
		if r.has(0, r.day > 9) && r.has(1, true) {
			r.skipsCheck, r.systemTokens = 1, 2000
		}
	}},
	{name: "a slow region, and later a slow step everywhere", want: []string{"step_latency region=south", "step_latency"}, alter: func(r *request) {
		if r.has(0, r.day > 4 && r.region == "south") {
			r.toolMillis *= 6
		}
		if r.has(1, r.day > 10) {
			r.toolMillis *= 6
		}
	}},
	{name: "a longer prompt, and later a slow tenant", want: []string{"cost", "step_latency tenant=ash"}, alter: func(r *request) {
		if r.has(0, r.day > 4) {
			r.systemTokens *= 3
		}
		if r.has(1, r.day > 9 && r.tenant == "ash") {
			r.toolMillis *= 6
		}
	}},
	{name: "a slow provider", want: []string{"step_latency model=small"}, alter: func(r *request) {
		if r.has(0, r.day > 9 && r.model == "small") {
			r.slowdown = 4
		}
	}},
	{name: "a slow day", want: []string{"step_latency"}, ends: true, alter: func(r *request) {
		if r.has(0, r.day > 9 && r.day < 10) {
			r.toolMillis *= 6
		}
	}},
	{name: "a longer prompt for one tenant", want: []string{"cost tenant=birch"}, alter: func(r *request) {
		if r.has(0, r.day > 9 && r.tenant == "birch") {
			r.systemTokens *= 4
		}
	}},
	{name: "a longer prompt on the cheap model", want: []string{"cost model=small"}, alter: func(r *request) {
		if r.has(0, r.day > 9 && r.model == "small") {
			r.systemTokens *= 4
		}
	}},
	{name: "a dearer model for all", want: []string{"cost"}, alter: func(r *request) {
		if r.has(0, r.day > 9) {
			r.model = "huge"
		}
	}},
	{name: "a release that also renames the hosts", want: []string{"cost"}, alter: func(r *request) {
		r.region += r.release
		if r.has(0, r.day > 9.3) {
			r.systemTokens *= 3
		}
	}},
	{name: "a change soon after the start", want: []string{"cost"}, alter: func(r *request) {
		if r.has(0, r.day > 1.5) {
			r.systemTokens *= 3
		}
	}},
	{name: "a regression after an improvement", want: []string{"step_latency"}, alter: func(r *request) {
		if r.day > 3 {
			r.toolMillis /= 3
		}
		if r.has(0, r.day > 11) {
			r.toolMillis *= 3
		}
	}},
	{name: "a slightly longer prompt, and lately a much longer one", want: []string{"cost"}, alter: func(r *request) {
		r.inputTokens, r.toolCalls, r.retries, r.systemTokens = 100, 1, 0, 600+3*math.Floor(r.day/7)
		if r.has(0, r.day > 13) {
			r.systemTokens *= 2.5
		}
	}},
	{name: "a slightly longer prompt, and soon a much longer one", want: []string{"cost"}, alter: func(r *request) {
		r.inputTokens, r.toolCalls, r.retries, r.systemTokens = 100, 1, 0, 600+3*math.Floor(r.day/7)
		if r.has(0, r.day > 11.5) {
			r.systemTokens *= 4
		}
	}},
	{name: "longer inputs, and later a dearer model", want: []string{"cost"}, alter: func(r *request) {
		if r.day > 5 {
			r.inputTokens *= 30
		}
		if r.has(0, r.day > 12) {
			r.model = "huge"
		}
	}},
	{name: "a step that slows day by day", want: []string{"step_latency"}, alter: func(r *request) {
		if r.has(0, r.day > 6) {
			r.toolMillis *= 1 + (r.day - 6)
		}
	}},
}

func TestEachProblemIsFoundOnceInItsSegmentAndPeriod(t *testing.T) {
	for _, p := range planted {
		t.Run(p.name, func(t *testing.T) {
			for seed := range uint64(2 * *repeats) {
				table, requests := simulation{seed: seed, days: 14, perDay: []float64{40, 200}[seed%2], spread: 0.35, alter: p.alter}.run()
				shifts := Detect(table, 20)
				if len(shifts) != len(p.want) {
					t.Errorf("seed %d: want %q, got:%s", seed, p.want, describe(table, shifts))
					continue
				}
				for problem, want := range p.want {
					i := slices.IndexFunc(shifts, func(s Shift) bool { return label(table, s) == want })
					if i < 0 {
						t.Errorf("seed %d: want %q, got:%s", seed, want, describe(table, shifts))
					} else if fault := faultOf(shifts[i], requests, problem, p.ends); fault != "" {
						t.Errorf("seed %d: %s:%s", seed, fault, describe(table, shifts[i:i+1]))
					}
				}
			}
		})
	}
}

// faultOf says how a shift's rows or period differ from a planted problem's, or returns "".
func faultOf(s Shift, requests []*request, problem int, ends bool) string {
	var affected, inPeriod, right float64
	for row, r := range requests {
		at, has := timeOfDay(r.day), r.problems&(1<<problem) != 0
		if !has {
			continue
		}
		affected++
		if at >= s.Since && (s.Until == 0 || at < s.Until) {
			inPeriod++
		}
		if slices.Contains(s.Rows, row) {
			right++
		}
	}
	switch {
	case right < 0.85*float64(len(s.Rows)):
		return "too many of its rows are not affected"
	case inPeriod < 0.7*affected:
		return "its period leaves out too much of the problem"
	case ends != (s.Until != 0):
		return "its end is wrong"
	}
	return ""
}

func TestADoublingOfCostIsFoundWithin50Traces(t *testing.T) {
	for seed := range uint64(12 * *repeats) {
		table, requests := simulation{seed: seed, days: 9, perDay: []float64{20, 60, 400}[seed%3], spread: 0.35}.run()
		onset := len(requests) - 50
		for row := onset; row < len(requests); row++ {
			table.Series[0].Values[row] *= 2
		}
		shifts := Detect(table, 20)
		if len(shifts) != 1 || label(table, shifts[0]) != "cost" {
			t.Errorf("seed %d: want one shift of cost, got:%s", seed, describe(table, shifts))
		}
	}
}

func TestAModerateSlowdownWaitsToOutlastAWeekendUnlessAReleaseBroughtIt(t *testing.T) {
	for _, c := range []struct {
		onset, days float64
		want        int
	}{{onset: 4, days: 6}, {onset: 4, days: 7.5, want: 1}, {onset: 3.1, days: 4, want: 1}} {
		table, _ := simulation{days: c.days, perDay: 200, spread: 0.35, alter: func(r *request) {
			if r.day > c.onset {
				r.toolMillis *= 2.5
			}
		}}.run()
		if shifts := Detect(table, 20); len(shifts) != c.want {
			t.Errorf("%+v: got:%s", c, describe(table, shifts))
		}
	}
}

func TestARecurringProblemHasAShiftEachTime(t *testing.T) {
	table, _ := simulation{days: 14, perDay: 100, spread: 0.35, alter: func(r *request) {
		if r.day > 5 && r.day < 6 || r.day > 10.5 {
			r.toolMillis *= 6
		}
	}}.run()
	shifts := Detect(table, 20)
	near := func(at wire.Time, days float64) bool { return at.Sub(timeOfDay(days)).Abs() < day/8 }
	if len(shifts) != 2 || !near(shifts[0].Since, 5) || !near(shifts[0].Until, 6) || !near(shifts[1].Since, 10.5) || shifts[1].Until != 0 {
		t.Errorf("want days 5 to 6, and from day 10.5, got:%s", describe(table, shifts))
	}
}

func TestDetectDependsOnlyOnTheTableAndLeavesItAlone(t *testing.T) {
	s := simulation{days: 14, perDay: 40, spread: 0.35, alter: planted[0].alter}
	table, _ := s.run()
	first := Detect(table, 20)
	fresh, _ := s.run()
	if len(first) == 0 || !reflect.DeepEqual(first, Detect(table, 20)) || !reflect.DeepEqual(first, Detect(fresh, 20)) {
		t.Errorf("the results differ from:%s", describe(table, first))
	}
}

func TestTablesWithTooLittleInThemHaveNoShift(t *testing.T) {
	table, _ := simulation{days: 2, perDay: 40, spread: 0.35}.run()
	for row := range table.Start {
		table.Start[row] = table.Start[0]
		table.Series[0].Values[row] = math.NaN()
		table.Series[1].Values[row] = math.Inf(row%2 - 1)
	}
	table.Series[2].Kind = "unknown"
	for _, rows := range []int{0, 1, minBefore + minShown, len(table.Start)} {
		if shifts := Detect(firstRows(table, rows), 0); len(shifts) > 0 {
			t.Errorf("%d rows:%s", rows, describe(table, shifts))
		}
	}
}

// BenchmarkDetect has about 20,000 rows, 68 series and 30 factors.
func BenchmarkDetect(b *testing.B) {
	for _, c := range []struct {
		name  string
		alter func(r *request)
	}{
		{"steady", nil},
		{"rhythm", func(r *request) { r.slowdown = math.Exp(0.5 * math.Sin(2*math.Pi*r.day)) }},
		{"problem", planted[2].alter},
	} {
		table, requests := simulation{days: 14, perDay: 1430, spread: 0.35, alter: c.alter}.run()
		table.Series = slices.Repeat(table.Series, 4)
		for len(table.Factors) < 30 {
			var f Factor
			for _, r := range requests {
				appendValue(&f, strconv.Itoa(r.rng.IntN(2+len(table.Factors)%12)))
			}
			table.Factors = append(table.Factors, f)
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				Detect(table, 20)
			}
		})
	}
}
