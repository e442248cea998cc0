package causes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
)

// request is one row of a simulated product, whose traffic lasts ten days.
type request struct {
	*rand.Rand
	day    float64
	amount float64
	has    map[string]string
}

func (r request) chance(p float64) bool { return r.Float64() < p }

// spread returns a factor with a log-normal distribution.
func (r request) spread(sigma float64) float64 { return math.Exp(sigma * r.NormFloat64()) }

// The simulated fields, in order of preference.
var fieldNames = []string{"version", "prompt", "model", "tenant", "plan", "region", "coupon", "user", "flag0", "flag1", "flag2", "build"}

func simulate(seed uint64, rows int) []request {
	random := rand.New(rand.NewPCG(seed, 1))
	requests := make([]request, rows)
	for n := range requests {
		r := request{random, 10 * float64(n) / float64(rows), float64(random.IntN(1000)), nil}
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		r.has = map[string]string{
			"version": fmt.Sprint("v", 1+int(r.day/2.5)), "prompt": fmt.Sprint("p", 1+int(r.day/3.3)%4),
			"model": pick("large", "large", "small"), "tenant": pick("a", "b", "c", "d", "e"), "region": pick("eu", "us", "asia"),
			"coupon": pick("given", "none"), "plan": pick("free", "free", "free", "paid"),
			"flag0": pick("on", "off"), "flag1": pick("on", "off"), "flag2": pick("x", "y", "z", "w"),
		}
		r.has["build"], r.has["user"] = r.has["version"], fmt.Sprint(r.has["tenant"], random.IntN(8))
		if r.has["tenant"] == "a" && r.chance(0.8) {
			r.has["plan"] = "paid"
		}
		requests[n] = r
	}
	return requests
}

func tableOf(requests []request, selected func(request) bool) *Table {
	t := &Table{Starts: make([]wire.Time, len(requests))}
	t.Selected = t.NoRows()
	for row, r := range requests {
		t.Starts[row] = wire.Time(r.day * 1000)
		t.Selected.SetTo(uint(row), selected(r))
	}
	for _, name := range fieldNames {
		f := &Field{Name: name, Release: name == "version" || name == "prompt"}
		features := map[string]*Feature{}
		for row, r := range requests {
			value := r.has[name]
			if features[value] == nil {
				features[value] = &Feature{Operator: Equal, Values: []column.Value{column.OfText(value)}, Rows: t.NoRows()}
				f.Features = append(f.Features, features[value])
			}
			features[value].Rows.Set(uint(row))
		}
		t.Fields = append(t.Fields, f)
	}
	return t
}

func (t *Table) field(name string) *Field {
	return t.Fields[slices.IndexFunc(t.Fields, func(f *Field) bool { return f.Name == name })]
}

func valuesOf(requests []request, value func(request) float64) []float64 {
	values := make([]float64, len(requests))
	for row, r := range requests {
		values[row] = value(r)
	}
	return values
}

// describe returns each cause as "field=value,value", or as "field>=", in alphabetical order.
func describe(f Finding) (causes []string) {
	for _, c := range f.Causes {
		var values []string
		for _, value := range c.Values {
			values = append(values, value.String())
		}
		if c.Operator == Equal || c.Operator == In {
			slices.Sort(values)
			causes = append(causes, c.Field.Name+"="+strings.Join(values, ","))
		} else {
			causes = append(causes, c.Field.Name+c.Operator)
		}
	}
	slices.Sort(causes)
	return causes
}

// checkOverSeeds requires that nearly every seed gives the wanted causes, and that at most one in
// twenty names any other.
func checkOverSeeds(t *testing.T, want []string, find func(seed uint64) Finding) {
	t.Helper()
	const seeds = 60
	right, wrong := 0, 0
	for seed := range uint64(seeds) {
		got := describe(find(seed))
		switch {
		case slices.Equal(got, want):
			right++
		case slices.ContainsFunc(got, func(cause string) bool { return !slices.Contains(want, cause) }):
			wrong++
			t.Logf("seed %d gives %v", seed, got)
		}
	}
	t.Logf("%d right and %d wrong of %d", right, wrong, seeds)
	if right < seeds*85/100 || wrong > seeds/20 {
		t.Errorf("want %v more often", want)
	}
}
