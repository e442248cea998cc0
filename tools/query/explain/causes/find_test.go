package causes

import (
	"slices"
	"testing"
)

// failsAt returns a selection with a rate where a condition holds, and a background rate of 1% elsewhere.
func failsAt(rate float64, condition func(request) bool) func(request) bool {
	return func(r request) bool { return condition(r) && r.chance(rate) || r.chance(0.01) }
}

func TestPlantedCausesAreNamedAndNothingElseIs(t *testing.T) {
	for _, c := range []struct {
		name     string
		selected func(request) bool
		want     []string
	}{
		{"no cause", func(r request) bool { return r.chance(0.1) }, nil},
		{"no cause and few rows", func(r request) bool { return r.chance(0.01) }, nil},
		{"a tenant, and not its plan or its users", failsAt(0.4, func(r request) bool { return r.has["tenant"] == "a" }), []string{"tenant=a"}},
		{"two tenants", failsAt(0.5, func(r request) bool { return r.has["tenant"] == "b" || r.has["tenant"] == "c" }), []string{"tenant=b,c"}},
		{"a release and those after it", failsAt(0.3, func(r request) bool { return r.day >= 5 }), []string{"version=v3,v4"}},
		{"a release that the next one mends", failsAt(0.4, func(r request) bool { return r.has["version"] == "v2" }), []string{"version=v2"}},
		{"a prompt", failsAt(0.4, func(r request) bool { return r.day >= 6.6 }), []string{"prompt=p3,p4"}},
		{"a release with an argument", failsAt(0.9, func(r request) bool { return r.day >= 7.5 && r.has["coupon"] == "none" }), []string{"coupon=none", "version=v4"}},
		{"an onset soon after a release", failsAt(0.6, func(r request) bool { return r.day >= 7.9 }), nil},
		{"an onset just before a release", failsAt(0.6, func(r request) bool { return r.day >= 7.1 }), nil},
		{"an outage within a release", failsAt(1, func(r request) bool { return r.day >= 5.3 && r.day < 5.8 }), nil},
		{"a region from some time on", failsAt(0.9, func(r request) bool { return r.day >= 5.8 && r.has["region"] == "eu" }), []string{"region=eu"}},
		{"a threshold", failsAt(0.8, func(r request) bool { return r.amount >= 850 }), []string{"amount>="}},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkOverSeeds(t, c.want, func(seed uint64) Finding {
				requests := simulate(seed, 600)
				table := tableOf(requests, c.selected)
				for _, numeric := range []struct {
					name  string
					value func(request) float64
				}{{"amount", func(r request) float64 { return r.amount }}, {"timestamp", func(r request) float64 { return r.day }}} {
					f, values := &Field{Name: numeric.name}, valuesOf(requests, numeric.value)
					table.AddThresholds(f, values, values)
					table.Fields = append(table.Fields, f)
				}
				return Find(table)
			})
		})
	}
}

func TestAnOutageIsReportedAsItsPeriod(t *testing.T) {
	found := Find(tableOf(simulate(1, 1000), func(r request) bool { return r.day >= 6 && r.day <= 6.5 }))
	if len(found.Causes) > 0 || found.Began == nil || found.Ended == nil || *found.Began != 6000 || *found.Ended != 6500 {
		t.Errorf("got %v from %v to %v", describe(found), found.Began, found.Ended)
	}
}

func TestAGuiltyReleaseIsNamedFirstInItsRunAndGivesTheOnset(t *testing.T) {
	found := Find(tableOf(simulate(1, 1000), func(r request) bool { return r.day >= 5 }))
	if len(found.Causes) != 1 || found.Causes[0].Values[0].Text != "v3" || found.Began == nil || *found.Began != 5000 || found.Ended != nil {
		t.Errorf("got %v from %v to %v", describe(found), found.Began, found.Ended)
	}
}

func TestAGivenFieldAndItsAliasesAreNoCauses(t *testing.T) {
	table := tableOf(simulate(1, 600), func(r request) bool { return r.has["version"] == "v2" })
	table.field("version").Given = true
	if got := describe(Find(table)); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestRowsAreComparedWithThoseThatShareTheirGivenValues(t *testing.T) {
	table := tableOf(simulate(1, 4000), func(r request) bool { return r.has["tenant"] == "a" && r.chance(0.3) })
	table.field("tenant").Given = true
	if got := describe(Find(table)); len(got) > 0 {
		t.Errorf("what only marks out the tenant is blamed: %v", got)
	}
}

func TestASmallDifferenceIsNoCauseHoweverCertain(t *testing.T) {
	table := tableOf(simulate(1, 30_000), func(r request) bool { return r.chance(0.3) || r.has["region"] == "eu" && r.chance(0.1) })
	if got := describe(Find(table)); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestCopiesOfOneObservationAreNoEvidence(t *testing.T) {
	checkOverSeeds(t, nil, func(seed uint64) Finding {
		var spans []request
		for _, r := range simulate(seed, 60) {
			r.amount = r.Float64()
			spans = append(spans, slices.Repeat([]request{r}, 10)...)
		}
		table := tableOf(spans, func(r request) bool { return r.amount < 0.2 })
		table.DesignEffect = 10
		return Find(table)
	})
}

func BenchmarkFind(b *testing.B) {
	table := tableOf(simulate(1, 200_000), failsAt(0.5, func(r request) bool { return r.day >= 5.8 && r.has["region"] == "eu" }))
	for b.Loop() {
		Find(table)
	}
}
