package storesuite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
)

// QueryOptions size the query suite. They are its command-line flags.
type QueryOptions struct {
	Spans int `default:"1000000" help:"Spans to aggregate, explain and export, five to a trace."`
}

// Validate refuses a size that would measure nothing.
func (o QueryOptions) Validate() error {
	if least := 10 * minTraces * workload.TurnSpans; o.Spans < least {
		return fmt.Errorf("--spans must be at least %d", least)
	}
	return nil
}

// A QuerySuite measures aggregate, explain_difference and export on one data set, beside DuckDB.
// It shares the store suite's way of loading data, and its options for the seed, the time and DuckDB.
type QuerySuite struct {
	Suite
	QueryOptions

	turns     lazy[*dataset]
	spanTable lazy[*process.REPL]
}

// Prepare looks for DuckDB, and confines this process and all that it starts to two cores.
func (s *QuerySuite) Prepare(_ context.Context, env *bench.Environment, cores process.Cores) error {
	if !s.Alone {
		s.findDuckDB()
	}
	return s.prepare(env, cores)
}

// Measures lists what the suite measures.
func (s *QuerySuite) Measures() (measures []bench.Measure) {
	for _, a := range aggregations {
		measures = append(measures, s.compareWith(duckdb, a.name, latencyGoal(2), func(ctx context.Context, subject string) (bench.Sample, error) {
			return s.takeAggregation(ctx, a, subject)
		}))
	}
	alone := func(name string, goal bench.Goal, take func(context.Context, *dataset) (bench.Sample, error)) bench.Measure {
		goal.LowerIsBetter = true
		return bench.Measure{Name: name, Goal: goal, Subjects: []string{bench.Callboard}, Take: func(ctx context.Context, _ string) (bench.Sample, error) {
			d, err := s.dataset(ctx)
			if err != nil {
				return bench.Sample{}, err
			}
			return take(ctx, d)
		}}
	}
	memory := alone("aggregate-memory", bench.Goal{Unit: "MiB at the peak", Ceiling: 1024}, s.takeMemory)
	memory.Once = true
	return slices.Concat(measures, []bench.Measure{
		alone("aggregate-cold", bench.Goal{Unit: "µs"}, s.takeCold),
		memory,
		alone("explain", bench.Goal{Unit: "µs", Ceiling: 1e6}, s.takeExplanation),
	}, s.exportMeasures())
}

func (s *QuerySuite) traceCount() int { return s.Spans / workload.TurnSpans }

func (s *QuerySuite) dataset(ctx context.Context) (*dataset, error) {
	return s.generate(ctx, &s.turns, workload.First(s.traceCount(), s.generator.Turn), false)
}

// windowStart returns a time before every generated trace.
func (s *QuerySuite) windowStart() string { return s.end.Add(-workload.Period).String() }

// takeCold times the first aggregate after a restart, which loads the index and decodes its columns.
func (s *QuerySuite) takeCold(ctx context.Context, d *dataset) (bench.Sample, error) {
	c, err := s.aggregateCall(ctx, fewPercentiles)
	if err != nil {
		return bench.Sample{}, err
	}
	took, err := d.aggregateAfterRestart(ctx, c)
	return bench.Sample{Value: float64(took.Microseconds())}, err
}

// takeMemory measures a restarted server that answers every aggregation, and then one with a group
// for each trace.
func (s *QuerySuite) takeMemory(ctx context.Context, d *dataset) (bench.Sample, error) {
	var calls []call
	for _, a := range aggregations {
		c, err := s.aggregateCall(ctx, a)
		if err != nil {
			return bench.Sample{}, err
		}
		calls = append(calls, c)
	}
	byTrace := client.Params{"rows": "spans", "from": s.windowStart(), "group_by": []string{"trace_id"}, "measures": []string{"sum(latency_ms)"}}
	if _, err := d.aggregateAfterRestart(ctx, append(calls, call{byTrace, client.Field("total_groups", strconv.Itoa(len(d.traces)))})...); err != nil {
		return bench.Sample{}, err
	}
	peak, err := d.server.PeakRSS()
	return bench.Sample{Value: float64(peak) / (1 << 20)}, err
}

// aggregateAfterRestart restarts the server, and times opening a session and making the calls.
func (d *dataset) aggregateAfterRestart(ctx context.Context, calls ...call) (time.Duration, error) {
	if err := errors.Join(d.stop(), d.ensureRunning(ctx)); err != nil {
		return 0, err
	}
	start := time.Now()
	session, err := d.session(ctx)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	for _, c := range calls {
		if err := session.Call("aggregate", c.arguments, c.check); err != nil {
			return 0, d.server.WithLogTail(err)
		}
	}
	return time.Since(start), nil
}

// takeExplanation times asking what the slow traces have in common, which is their tenant.
func (s *QuerySuite) takeExplanation(ctx context.Context, d *dataset) (bench.Sample, error) {
	slow := []client.Params{{"field": "trace_latency_ms", "operator": ">", "value": 10_000}}
	arguments := client.Params{"selection": client.Params{"from": s.windowStart(), "where": slow}}
	return d.timeCalls(ctx, s.QueryTime, "explain_difference", call{arguments, func(answer gjson.Result) error {
		return errors.Join(client.Field("causes.0.value", workload.SlowTenant)(answer), client.Field("index_complete", "true")(answer))
	}})
}
