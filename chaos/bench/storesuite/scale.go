package storesuite

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/workload"
)

// sampledTraces is how many traces, spread over a data set, are asked for in rotation.
const sampledTraces = 1000

// scaleMeasures returns the measures that compare Callboard on the large data set with itself on the
// small one.
func (s *Suite) scaleMeasures() []bench.Measure {
	measure := func(name string, goal bench.Goal, take func(context.Context, *dataset) (bench.Sample, error)) bench.Measure {
		goal.Unit += fmt.Sprintf(", %d traces against %d", s.ScaleTraces, s.Traces)
		subjects := []string{bench.Callboard, fmt.Sprintf("with %d traces", s.Traces)}
		return bench.Measure{Name: name, Goal: goal, Subjects: subjects, Take: func(ctx context.Context, subject string) (bench.Sample, error) {
			load := s.smallDataset
			if subject == bench.Callboard {
				load = s.largeDataset
			}
			d, err := load(ctx)
			if err != nil {
				return bench.Sample{}, err
			}
			return take(ctx, d)
		}}
	}
	ingest := measure("scale-ingest", bench.Goal{Unit: "spans a second", Ratio: 0.75}, func(_ context.Context, d *dataset) (bench.Sample, error) {
		return d.ingestStats.speed, nil
	})
	ingest.Once = true
	return []bench.Measure{
		ingest,
		measure("scale-search", latencyGoal(0.5), s.timeLookups("search_traces", findByReference)),
		measure("scale-read", latencyGoal(0.5), s.timeLookups("get_trace_context", readByID)),
		s.readsMeasure(),
	}
}

// largeDataset returns the data set of --scale-traces conversations.
func (s *Suite) largeDataset(ctx context.Context) (*dataset, error) {
	return s.generate(ctx, &s.scaled, workload.First(s.ScaleTraces, s.generator.Conversation), false)
}

// timeLookups returns a function that times a tool on sampledTraces traces of a data set.
func (s *Suite) timeLookups(tool string, ask func(n int, t workload.Summary) call) func(context.Context, *dataset) (bench.Sample, error) {
	return func(ctx context.Context, d *dataset) (bench.Sample, error) {
		calls := make([]call, sampledTraces)
		for i := range calls {
			n := i * len(d.traces) / sampledTraces
			calls[i] = ask(n, d.traces[n])
		}
		return d.timeCalls(ctx, s.QueryTime, tool, calls...)
	}
}

func findByReference(n int, t workload.Summary) call {
	return call{client.Params{"query": workload.UniqueWord(n)}, func(answer gjson.Result) error {
		return errors.Join(client.Field("total", "1")(answer), client.Field("results.0.trace_id", t.ID.String())(answer))
	}}
}

func readByID(_ int, t workload.Summary) call {
	return call{client.Params{"trace_id": t.ID}, func(answer gjson.Result) error {
		return errors.Join(
			client.Field("span_count", strconv.Itoa(t.Spans))(answer),
			client.Field("total_tokens", strconv.FormatInt(t.Tokens, 10))(answer),
		)
	}}
}
