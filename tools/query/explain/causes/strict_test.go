package causes

import (
	"fmt"
	"slices"
	"testing"
)

func strictTable(requests []request, selected func(request) bool) *Table {
	t := tableOf(requests, selected)
	t.Strict = true
	t.field("model").Setting = true
	return t
}

func TestAStrictSearchBlamesAReleaseOnlyForWhatBeganWithIt(t *testing.T) {
	for _, c := range []struct {
		name     string
		selected func(request) bool
		want     []string
	}{
		{"noise", func(r request) bool { return r.chance(0.1) }, nil},
		{"it began with a release", failsAt(0.5, func(r request) bool { return r.day >= 5 }), []string{"version=v3,v4"}},
		{"it was there from the start and a release mended it", failsAt(0.5, func(r request) bool { return r.day < 5 }), nil},
		{"it ended while its release went on", failsAt(1, func(r request) bool { return r.day >= 5 && r.day < 6 }), nil},
		{"one model's outage", failsAt(1, func(r request) bool { return r.day >= 5.3 && r.day < 7 && r.has["model"] == "large" }), []string{"model=large"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkOverSeeds(t, c.want, func(seed uint64) Finding { return Find(strictTable(simulate(seed, 400), c.selected)) })
		})
	}
}

func TestOneTenantsPromptIsNotBlamedForALaterOnset(t *testing.T) {
	checkOverSeeds(t, []string{"tenant=b"}, func(seed uint64) Finding {
		requests := simulate(seed, 600)
		for _, r := range requests {
			r.has["prompt"] = fmt.Sprint(r.has["tenant"], r.day >= 6)
		}
		return Find(strictTable(requests, func(r request) bool { return r.has["tenant"] == "b" && r.day >= 6.6 }))
	})
}

func TestOfTwoFeaturesThatFitAlikeNeitherIsNamedUnlessOneIsMoreSpecific(t *testing.T) {
	for want, othersInRegion := range map[string]func(row int) bool{
		"":         func(row int) bool { return row%50 != 0 && row%10 == 0 || row%50 == 1 },
		"tenant=a": func(row int) bool { return row%10 == 0 || row == 1 },
	} {
		requests := simulate(1, 300)
		for row, r := range requests {
			r.has["tenant"], r.has["region"] = "b", "us"
			if row%10 == 0 {
				r.has["tenant"] = "a"
			}
			if othersInRegion(row) {
				r.has["region"] = "eu"
			}
		}
		got := describe(Find(strictTable(requests, func(r request) bool { return r.has["tenant"] == "a" && r.has["region"] == "eu" && r.chance(0.7) })))
		if want == "" && len(got) > 0 || want != "" && !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}

func TestTheReleaseBeforeALaterOnsetIsCleared(t *testing.T) {
	found := Find(strictTable(simulate(1, 1000), func(r request) bool { return r.day >= 5.5 }))
	if len(found.Cleared) != 2 || found.Cleared[0].Value.Text != "v3" || found.Cleared[0].Since != 5000 || found.Cleared[0].Passed != 50 {
		t.Errorf("got %+v", found.Cleared)
	}
}

func TestAChangeIsExplainedWithinLikeRowsOrByASetting(t *testing.T) {
	const onset = 5.0
	price := map[string]float64{"small": 1, "large": 15, "new": 60}
	for _, c := range []struct {
		name   string
		factor func(request) float64
		want   []string
	}{
		{"a release, and not the dearer model", func(request) float64 { return 2 }, []string{"version=v3,v4"}},
		{"a region from some time after a release", func(r request) float64 {
			if r.day >= 5.8 && r.has["region"] == "eu" {
				return 6
			}
			return 1
		}, []string{"region=eu"}},
		{"the same amount more for every tenant", func(r request) float64 {
			if r.has["tenant"] == "e" {
				return 1 + 1.0/8
			}
			return 2
		}, []string{"version=v3,v4"}},
		{"a cheap tenant that alone costs more", func(r request) float64 {
			if r.has["tenant"] == "b" {
				return 4
			}
			return 1
		}, []string{"tenant=b", "version=v3,v4"}},
		{"a new model", func(r request) float64 {
			if r.chance(0.4) {
				r.has["model"] = "new"
			}
			return 1
		}, []string{"model=new"}},
		{"more requests from a costly tenant", func(r request) float64 {
			if r.chance(0.4) {
				r.has["tenant"] = "e"
			}
			return 1
		}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkOverSeeds(t, c.want, func(seed uint64) Finding {
				requests := simulate(seed, 300)
				costs := valuesOf(requests, func(r request) float64 {
					cost := r.spread(0.15)
					if r.day >= onset {
						cost *= c.factor(r)
					}
					if r.has["tenant"] == "e" {
						cost *= 8
					}
					return cost * price[r.has["model"]]
				})
				table := strictTable(requests, func(r request) bool { return r.day >= onset })
				table.DifferentWindows, table.SameConditions, table.field("model").Stratum = true, true, true
				return FindChange(table, NewFigure(Mean, 0, costs), 1)
			})
		})
	}
}

func TestAFewEventsBeforeAReleaseClearItOfAChangeInTheirRate(t *testing.T) {
	checkOverSeeds(t, []string{"tenant=b"}, func(seed uint64) Finding {
		requests := simulate(seed, 500)
		passed := valuesOf(requests, func(r request) float64 {
			if r.has["tenant"] == "b" && r.day >= 4.3 && r.chance(0.6) {
				return 0
			}
			return 1
		})
		table := strictTable(requests, func(r request) bool { return r.day >= 4.3 })
		table.DifferentWindows, table.SameConditions = true, true
		return FindChange(table, NewFigure(Mean, 0, passed), -1)
	})
}
