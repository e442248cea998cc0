package measure_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/measure"
)

func TestMeasuresAreReadAsModelsSpellThem(t *testing.T) {
	for text, want := range map[string]measure.Measure{
		"COUNT(*)": {Func: measure.Count}, " error_rate ": {Func: measure.ErrorRate}, "mean( latency_ms )": {Func: measure.Avg},
		"median(cost_usd)": {Func: measure.Percentile, Quantile: 0.5}, "p12.5(attributes.f(x))": {Func: measure.Percentile, Quantile: 0.125},
	} {
		got, err := measure.Parse(text, column.Spans)
		if err != nil || got.Name != text || got.Func != want.Func || got.Quantile != want.Quantile {
			t.Errorf("%q is %+v (%v), want %+v", text, got, err, want)
		}
	}
}

func TestABadMeasureSaysWhatToDo(t *testing.T) {
	for text, hint := range map[string]string{
		"": "p95(latency_ms)", "total(trace_tokens)": "sum(cost_usd)", "sum": "needs a field", "p999(trace_tokens)": "p99.9",
		"count(user_id)": "distinct(user_id)", "avg(user_id)": "is text", "sum(cost_usd)": `rows: "spans"`, "sum(trace_token)": "trace_tokens",
	} {
		if _, err := measure.Parse(text, column.Traces); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%q gives %v, which lacks %q", text, err, hint)
		}
	}
}

func TestASumOfCostsEqualsTheSumOfTheirBillionths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var total measure.Total
	var exact trace.Cost
	for range 200_000 {
		cost := trace.Cost(random.Int64N(1 << random.IntN(32)))
		total, exact = total.Plus(cost.USD()), exact+cost
		if total.Value() != exact.USD() {
			t.Fatalf("the total is %v, want %v", total.Value(), exact.USD())
		}
	}
}
