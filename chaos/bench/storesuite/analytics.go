package storesuite

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/wire"
)

const duckSetup = `SET threads = 2;
SET autoinstall_known_extensions = false;
CREATE TABLE traces AS FROM read_csv('` + rowsFile + `', header = false,
  columns = {start: 'BIGINT', duration: 'BIGINT', errors: 'BIGINT', tokens: 'BIGINT', cost: 'BIGINT'});
SELECT 'ready';`

// duckKPIs gives the figures in the order of kpiPaths.
const duckKPIs = `SELECT traces, failed, tokens, cost / 1e9, cuts[1] / 1e6, cuts[2] / 1e6, cuts[3] / 1e6 FROM (
  SELECT count(*) AS traces, count(*) FILTER (errors > 0) AS failed, sum(tokens) AS tokens, sum(cost) AS cost,
    quantile_cont(duration, [0.5, 0.95, 0.99]) AS cuts
  FROM traces WHERE start >= %d AND start < %d);`

var kpiPaths = []string{"trace_count", "error_count", "total_tokens", "total_cost_usd", "latency_ms.p50", "latency_ms.p95", "latency_ms.p99"}

func (s *Suite) analyticsMeasures() []bench.Measure {
	return []bench.Measure{s.compareWith(duckdb, "kpis", latencyGoal(3), s.takeKPIs)}
}

// takeKPIs times the totals and percentiles of --rows traces, in Callboard or in DuckDB.
func (s *Suite) takeKPIs(ctx context.Context, subject string) (bench.Sample, error) {
	d, err := s.generate(ctx, &s.rows, workload.First(s.Rows, s.generator.Small), false)
	if err != nil {
		return bench.Sample{}, err
	}
	from, want := s.end.Add(-workload.Period), kpisOf(d.traces)
	if subject == bench.Callboard {
		return d.timeCalls(ctx, s.QueryTime, "get_project_analytics", call{client.Params{"from": from, "to": s.end}, func(answer gjson.Result) error {
			return want.check(gjson.GetMany(answer.Get("data.current").Raw, kpiPaths...))
		}})
	}
	repl, err := s.duckTable.get(func() (*process.REPL, error) { return s.loadDuckDB(ctx, d.traces) })
	if err != nil {
		return bench.Sample{}, err
	}
	statement := fmt.Sprintf(duckKPIs, from, s.end)
	return bench.Latency(ctx, func() error {
		row, err := repl.Eval(statement)
		if err != nil {
			return err
		}
		return want.check(gjson.Parse("[" + row + "]").Array())
	}, s.QueryTime)
}

func (s *Suite) loadDuckDB(ctx context.Context, traces []workload.Summary) (*process.REPL, error) {
	err := s.writeCSV(rowsFile, len(traces), func(n int) []string {
		t := traces[n]
		return strings.Fields(fmt.Sprintf("%d %d %d %d %d", t.Start, t.Duration, t.Errors, t.Tokens, t.Cost))
	})
	if err != nil {
		return nil, err
	}
	return s.startDuckDB(ctx, duckSetup)
}

// kpis are the figures at kpiPaths.
type kpis []float64

// kpisOf computes the expected values directly, with a sort.
func kpisOf(traces []workload.Summary) kpis {
	var failed, tokens, cost int64
	millis := make([]float64, len(traces))
	for n, t := range traces {
		failed, tokens, cost = failed+int64(min(t.Errors, 1)), tokens+t.Tokens, cost+int64(t.Cost)
		millis[n] = wire.Millis(t.Duration)
	}
	slices.Sort(millis)
	figures := kpis{float64(len(traces)), float64(failed), float64(tokens), float64(cost) / 1e9}
	for _, share := range []float64{0.5, 0.95, 0.99} {
		rank, beyond := math.Modf(share * float64(len(millis)-1))
		figures = append(figures, millis[int(rank)]*(1-beyond)+millis[int(rank)+1]*beyond)
	}
	return figures
}

func (want kpis) check(got []gjson.Result) error {
	const rounding = 2e-6
	if !slices.EqualFunc(got, want, func(g gjson.Result, w float64) bool { return math.Abs(g.Float()-w) <= rounding }) {
		return fmt.Errorf("%v are %v, not %v", kpiPaths, got, want)
	}
	return nil
}
