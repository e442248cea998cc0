package causes

import (
	"math"
	"slices"
	"testing"
)

// decomposeHalves compares the last six days with the first four.
func decomposeHalves(requests []request, statistic Statistic, quantile float64, value func(request) float64) *Decomposition {
	table := tableOf(requests, func(r request) bool { return r.day >= 4 })
	table.DifferentWindows, table.SameConditions = true, true
	return Decompose(table, NewFigure(statistic, quantile, valuesOf(requests, value)))
}

// timesWhere returns a heavy-tailed value that depends on the model, and is multiplied where a condition holds.
func timesWhere(factor float64, condition func(request) bool) func(request) float64 {
	return func(r request) float64 {
		value := 100 * r.spread(0.6)
		if r.has["model"] == "large" {
			value *= 5
		}
		if r.chance(0.005) {
			value *= 200
		}
		if condition(r) {
			value *= factor
		}
		return value
	}
}

func TestAChangeIsFoundInItsSegment(t *testing.T) {
	for _, c := range []struct {
		name  string
		value func(request) float64
		want  []string
	}{
		{"no change", timesWhere(1, func(request) bool { return false }), nil},
		{"a tenant that was always slow", timesWhere(4, func(r request) bool { return r.has["tenant"] == "b" }), nil},
		{"a release", timesWhere(2, func(r request) bool { return r.day >= 5 }), []string{"version=v3,v4"}},
		{"a release that helps", timesWhere(0.4, func(r request) bool { return r.day >= 7.5 }), []string{"version=v4"}},
		{"a release within the baseline", timesWhere(3, func(r request) bool { return r.day >= 2.5 }), []string{"version=v2,v3,v4"}},
		{"everywhere, between releases", timesWhere(3, func(r request) bool { return r.day >= 5.7 }), nil},
		{"one region", timesWhere(5, func(r request) bool { return r.day >= 5.8 && r.has["region"] == "eu" }), []string{"region=eu"}},
		{"an error rate", func(r request) float64 {
			if r.chance(0.02) || r.day >= 5 && r.has["tenant"] == "c" && r.chance(0.7) {
				return 1
			}
			return 0
		}, []string{"tenant=c", "version=v3,v4"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkOverSeeds(t, c.want, func(seed uint64) Finding {
				// The outliers leave even the sign of a mean to chance, and a rate has no useful median.
				statistic := Quantile
				if c.name == "an error rate" {
					statistic = Mean
				}
				if main := decomposeHalves(simulate(seed, 800), statistic, 0.5, c.value).Main(); main != nil {
					return main.Finding
				}
				return Finding{}
			})
		})
	}
}

func TestADifferentMixIsNotAChange(t *testing.T) {
	for _, statistic := range []Statistic{Mean, Quantile} {
		requests := simulate(1, 3000)
		for _, r := range requests {
			if r.day >= 4 && r.chance(0.4) {
				r.has["tenant"] = "d"
			}
		}
		d := decomposeHalves(requests, statistic, 0.7, func(r request) float64 {
			if r.has["tenant"] == "d" {
				return 10 * r.spread(0.2)
			}
			return r.spread(0.2)
		})
		if d.Main() != &d.Mix || d.Within.BeyondChance || math.Abs(d.Mix.Amount/d.Total-1) > 0.05 || !slices.Equal(describe(d.Mix.Finding), []string{"tenant=d"}) {
			t.Errorf("statistic %d gives %+v", statistic, d)
		}
	}
}

func TestThePartsOfASumAreKitagawas(t *testing.T) {
	// The baseline has 30 small calls at 1 and 10 large at 10. The selection has 30 of each, and large ones cost 12.
	requests := simulate(1, 100)
	for n, r := range requests {
		r.has["model"], requests[n].amount = "small", 1
		if n < 10 {
			r.has["model"], requests[n].amount = "large", 10
		} else if n >= 40 && n%2 == 0 {
			r.has["model"], requests[n].amount = "large", 12
		}
	}
	table := tableOf(requests, func(r request) bool { return r.day >= 4 })
	table.Fields = []*Field{table.field("model")}
	table.Fields[0].Stratum = true
	d := Decompose(table, NewFigure(Sum, 0, valuesOf(requests, func(r request) float64 { return r.amount })))
	got := []float64{d.Total, d.Within.Amount, d.Mix.Amount, d.Volume}
	want := []float64{390 - 130, 50 * 0.375 * 2, 50 * 0.25 * (11 - 1), 20 * (6.5 + 3.25) / 2}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("total, within, mix and volume are %v, want %v", got, want)
	}
}

func TestASideWithoutValuesHasNoDecomposition(t *testing.T) {
	d := decomposeHalves(simulate(1, 100), Mean, 0, func(r request) float64 { return math.Sqrt(r.day - 4) })
	if d != nil {
		t.Errorf("got %+v", d)
	}
}

func BenchmarkDecompose(b *testing.B) {
	requests := simulate(1, 200_000)
	table := tableOf(requests, func(r request) bool { return r.day >= 4 })
	table.DifferentWindows, table.SameConditions = true, true
	values := valuesOf(requests, timesWhere(5, func(r request) bool { return r.day >= 5.8 && r.has["region"] == "eu" }))
	for b.Loop() {
		Decompose(table, NewFigure(Quantile, 0.95, values))
	}
}

func TestASegmentThatMovedTheOtherWayIsNoCause(t *testing.T) {
	d := decomposeHalves(simulate(1, 2000), Mean, 0, func(r request) float64 {
		switch {
		case r.day >= 4 && r.has["tenant"] == "b":
			return 300 * r.spread(0.2)
		case r.day >= 4 && r.has["tenant"] == "c":
			return 5 * r.spread(0.2)
		}
		return 100 * r.spread(0.2)
	})
	if got := describe(d.Within.Finding); d.Total <= 0 || !slices.Equal(got, []string{"tenant=b"}) {
		t.Errorf("a rise of %v is explained by %v", d.Total, got)
	}
}
