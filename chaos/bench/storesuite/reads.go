package storesuite

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/toolscript"
)

const (
	// A read is repeated at least so often, whatever --query-time is.
	minReads = 20
	// commonWord is the most frequent in generated text.
	commonWord = "bada"
)

func (s *Suite) readsMeasure() bench.Measure {
	goal := bench.Goal{Unit: fmt.Sprintf("µs at p99 for the slowest read tool, with %d traces", s.ScaleTraces), LowerIsBetter: true, Ceiling: 50_000}
	take := func(ctx context.Context, _ string) (bench.Sample, error) {
		d, err := s.largeDataset(ctx)
		if err != nil {
			return bench.Sample{}, err
		}
		slowest, err := s.takeReads(ctx, d)
		return bench.Sample{Value: float64(slowest.Microseconds())}, d.server.WithLogTail(err)
	}
	return bench.Measure{Name: "scale-tools", Goal: goal, Subjects: []string{bench.Callboard}, Once: true, Take: take}
}

// takeReads runs the tool script, whose writes create what its reads need. It prints each read's
// latency, and returns the worst p99.
func (s *Suite) takeReads(ctx context.Context, d *dataset) (slowest time.Duration, err error) {
	session, err := d.session(ctx)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	reads := map[string]bool{}
	err = session.Request("tools/list", nil, func(result gjson.Result) error {
		for _, tool := range result.Get("tools").Array() {
			reads[tool.Get("name").Str] = tool.Get("annotations.readOnlyHint").Bool()
		}
		return toolscript.CheckCoverage(result.Get("tools"))
	})
	if err != nil {
		return 0, err
	}
	vars, settled := toolscript.NewVariables(d.traces[0].ID.String(), commonWord, rand.Text(), "bench@example.com"), false
	vars["config"] = client.Params{"input_pattern": "no trace says this"}
	for _, step := range slices.Concat(toolscript.EveryTool, toolscript.ReadVariants) {
		switch {
		case step.Tool == "preview_detection":
		case !reads[step.Tool]:
			_, err = vars.Call(session, step)
			settled = false
		default:
			if !settled {
				if err := d.server.AwaitIdle(ctx, s.QueryTime); err != nil {
					return 0, err
				}
			}
			var p99 time.Duration
			p99, err = s.timeStep(session, vars, step)
			slowest, settled = max(slowest, p99), true
		}
		if err != nil {
			return 0, err
		}
	}
	return slowest, nil
}

// timeStep repeats a step, and returns its p99. It counts the first call too, which finds nothing in
// the store's cache.
func (s *Suite) timeStep(session *client.Session, vars toolscript.Variables, step toolscript.Step) (p99 time.Duration, err error) {
	var times []time.Duration
	for end := time.Now().Add(s.QueryTime); len(times) < minReads || time.Now().Before(end); {
		took, err := vars.Call(session, step)
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	slices.Sort(times)
	p99 = bench.Percentile(times, 99)
	fmt.Fprintf(s.Progress, "%8.1f ms at p50, %8.1f at p99  %s %s\n", 1000*bench.Percentile(times, 50).Seconds(), 1000*p99.Seconds(), step.Tool, step.Variant)
	return p99, nil
}
