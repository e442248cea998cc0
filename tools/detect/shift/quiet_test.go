package shift

import (
	"math"
	"math/rand/v2"
	"testing"
)

// harmless are ways in which traffic varies without a problem. Each takes a number from 0 to 1,
// which varies its timing and its size.
var harmless = []struct {
	name  string
	alter func(r *request, x float64)
}{
	{"steady", func(*request, float64) {}},
	{"slow nights", func(r *request, x float64) {
		if math.Mod(r.day+x, 1) > 0.6 {
			r.slowdown = 1.5 + x
		}
	}},
	{"load follows the day", func(r *request, x float64) {
		load := math.Sin(2 * math.Pi * (r.day + x))
		r.slowdown, r.fails, r.retries = math.Exp(0.5*load), 0.04+0.035*load, 0.08+0.07*load
	}},
	{"weekends", func(r *request, x float64) {
		if math.Mod(r.day+7*x, 7) > 5 {
			r.slowdown, r.fails = 1.8, 0.06
		}
	}},
	{"a tenant with long inputs grows", func(r *request, x float64) {
		if r.day > 2+3*x && r.chance(0.5) {
			r.tenant = "elm"
		}
		if r.tenant == "elm" {
			r.inputTokens *= 30
		}
	}},
	{"a demanding tenant arrives", func(r *request, x float64) {
		if r.day > 2+3*x && r.chance(0.1+0.4*x) {
			r.tenant, r.toolCalls, r.toolMillis, r.cachedShare = "fir", r.toolCalls+4, 900, 0.1
		}
	}},
	{"long inputs become common", func(r *request, x float64) {
		if r.chance(0.05 + 0.1*r.day*x) {
			r.inputTokens *= 40
		}
	}},
	{"inputs grow", func(r *request, x float64) {
		if r.day > 2+3*x {
			r.inputTokens *= 20
		}
	}},
	{"a slow and unhappy region grows", func(r *request, x float64) {
		if r.day > 2+3*x && r.chance(0.7) {
			r.region = "west"
		}
		if r.region == "west" {
			r.slowdown, r.helpful, r.fails, r.relevance = 4, 0.5, 0.15, 0.5
		}
	}},
	{"a tenant on the large model grows", func(r *request, x float64) {
		if r.day > 2+3*x && r.chance(0.6) {
			r.tenant = "ash"
		}
		r.model = "small"
		if r.tenant == "ash" {
			r.model = "large"
		}
	}},
	{"two costly groups grow", func(r *request, x float64) {
		if r.day > 2+3*x && r.chance(0.6) {
			r.tenant = "ash"
		}
		if r.day > 2+3*x && r.chance(0.6) {
			r.region = "west"
		}
		if r.tenant == "ash" {
			r.toolMillis *= 4
		}
		if r.region == "west" {
			r.toolMillis *= 4
		}
	}},
	{"outliers", func(r *request, x float64) {
		if r.chance(0.03) {
			r.slowdown = math.Pow(r.rng.Float64(), -1-x)
			r.toolCalls += float64(r.rng.IntN(40))
		}
	}},
	{"a slightly longer prompt", func(r *request, x float64) {
		r.inputTokens, r.toolCalls, r.retries = 100, 1, 0
		if r.day > 2+3*x {
			r.systemTokens *= 1 + 0.2*x
		}
	}},
	{"an improvement", func(r *request, x float64) {
		if r.day > 2+3*x {
			r.toolMillis, r.systemTokens, r.helpful = 60, 400, 0.97
		}
	}},
	{"a good day", func(r *request, x float64) {
		if math.Abs(r.day-3-2*x) < 0.7 {
			r.slowdown = 0.4
		}
	}},
}

// quietWeek returns a simulation without a problem, whose volume, tails and rhythm follow from the seed.
func quietWeek(seed uint64) (name string, s simulation) {
	rng := rand.New(rand.NewPCG(seed, 2))
	variation := harmless[int(seed)%len(harmless)]
	x, surgeDay, surge := rng.Float64(), 7*rng.Float64(), math.Pow(3, 2*rng.Float64()-1)
	return variation.name, simulation{
		seed: seed, days: float64(7 + 7*rng.IntN(2)), perDay: 15 * math.Pow(20, rng.Float64()), spread: 0.2 + rng.Float64(),
		alter: func(r *request) { variation.alter(r, x) },
		traffic: func(day float64) float64 {
			if day > surgeDay {
				return surge
			}
			return 1
		},
	}
}

func TestWeeksWithoutAProblemStayQuiet(t *testing.T) {
	alarms := 0
	for seed := range uint64(100 * *repeats) {
		name, s := quietWeek(seed)
		table, _ := s.run()
		// Each week is looked at while it fills, and counts its worst look.
		var worst []Shift
		for quarters := 1; quarters <= 4; quarters++ {
			shifts := Detect(firstRows(table, len(table.Start)*quarters/4), 1)
			if len(shifts) > len(worst) {
				worst = shifts
			}
		}
		if len(worst) > 0 {
			t.Logf("seed %d, %s, %d rows:%s", seed, name, len(table.Start), describe(table, worst))
		}
		alarms += len(worst)
	}
	t.Logf("%d false alarms in %d weeks", alarms, 100**repeats)
	if alarms > 2**repeats {
		t.Error("want at most 2 in 100 weeks")
	}
}
