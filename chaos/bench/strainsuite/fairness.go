package strainsuite

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	floodCalls, floodSenders = 256, 4
	batchTraces              = 50
	quietTraces              = 200
	// A small search may take slowdown times its quiet p99, or leeway if that is more.
	allowedSlowdown = 5
	minAllowedP99   = 25 * time.Millisecond
	// searchInterval is between small searches, so that each finds the server in another state.
	searchInterval = 10 * time.Millisecond
)

// fairSearch measures the p99 of one tenant's search while another floods the server, as a percentage
// of what is allowed.
func (s *Suite) fairSearch(victim *trial) (bench.Sample, error) {
	flooder, err := victim.newTenant()
	if err != nil {
		return bench.Sample{}, err
	}
	generator := workload.NewGenerator(1, wire.Now())
	if _, err := victim.fill(generator, quietTraces); err != nil {
		return bench.Sample{}, err
	}
	batches, err := flooder.fill(generator, s.Traces)
	if err != nil {
		return bench.Sample{}, err
	}
	_, quiet, err := victim.timeSearches(s.Flood / 4)
	if err != nil {
		return bench.Sample{}, err
	}

	ctx, stop := context.WithCancel(flooder.ctx)
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	flooder.ctx = ctx
	var calls, requests atomic.Int64
	repeat := func(done *atomic.Int64, attempt func(n int) error) {
		flood.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				if attempt(n) == nil {
					done.Add(1)
				} else {
					time.Sleep(searchInterval) // The flood's own calls may fail.
				}
			}
		})
	}
	for n := range floodCalls {
		tool, arguments := heavyCall(n, generator.Conversation(n%s.Traces).Text())
		call := flooder.expectSuccess(tool, arguments, client.AnyResult)
		repeat(&calls, func(int) error { return call() })
	}
	for sender := range floodSenders {
		repeat(&requests, func(n int) error { return flooder.store(batches[(n*floodSenders+sender)%len(batches)]) })
	}
	time.Sleep(s.Flood / 4)
	p50, p99, err := victim.timeSearches(s.Flood)
	stop()
	flood.Wait()
	fmt.Fprintf(s.Progress, "The p99 was %v when quiet and %v in a flood, of which %d calls and %d ingest requests succeeded.\n", quiet, p99, calls.Load(), requests.Load())
	return bench.Sample{Value: 100 * float64(p99) / float64(max(allowedSlowdown*quiet, minAllowedP99)), P50: float64(p50.Microseconds()), P99: float64(p99.Microseconds())}, err
}

func heavyCall(n int, text string) (tool string, arguments client.Params) {
	words := strings.Fields(text)
	first := func(count int) string { return strings.Join(words[:min(count, len(words))], " ") }
	switch n % 8 {
	case 0:
		return "preview_detection", client.Params{"type": "regex", "config": client.Params{"input_pattern": `\b\w+ing \w{9}\b`}}
	case 1, 2:
		return "search_traces", client.Params{"query": first(50), "mode": "semantic", "limit": 100}
	case 3, 4:
		return "search_traces", client.Params{"query": first(8), "match": "phrase", "limit": 100}
	}
	return "search_traces", client.Params{"query": first(400), "limit": 100}
}

// fill stores and indexes conversations, and returns the requests that held them.
func (t *trial) fill(generator *workload.Generator, traces int) (batches []postRequest, err error) {
	for from := 0; from < traces; from += batchTraces {
		var spans workload.Trace
		for n := from; n < min(from+batchTraces, traces); n++ {
			spans = append(spans, generator.Conversation(n)...)
		}
		batches = append(batches, export(otlp.Encode(spans)))
		if err := t.store(batches[len(batches)-1]); err != nil {
			return nil, err
		}
	}
	return batches, t.checkSearchTotal("", traces)
}

// timeSearches repeats a small search for the duration, and returns its percentiles. It fails if any
// search does.
func (t *trial) timeSearches(duration time.Duration) (p50, p99 time.Duration, err error) {
	session, err := client.OpenStreamable(t.project.Endpoint)
	if err != nil {
		return 0, 0, err
	}
	defer session.Close()
	var times []time.Duration
	for end := time.Now().Add(duration); len(times) == 0 || time.Now().Before(end); time.Sleep(searchInterval) {
		began := time.Now()
		if err := session.Call("search_traces", client.Params{"query": workload.UniqueWord(len(times) % quietTraces)}, client.Field("total", "1")); err != nil {
			return 0, 0, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return bench.Percentile(times, 50), bench.Percentile(times, 99), nil
}
