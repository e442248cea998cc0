package storesuite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	connections   = 4
	jaegerPackage = "github.com/jaegertracing/jaeger/cmd/jaeger"
	// Jaeger makes a key of each attribute, and fails a request at the first that is too long for Badger.
	badgerKeyLimit = "exceeded 65000 limit"
)

// jaegerConfig opens one port and reports to nobody. With no batching and no
// queue, a request is in Badger when it is acknowledged.
const jaegerConfig = `yaml:
service:
  extensions: [jaeger_storage]
  pipelines: {traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}}
  telemetry: {metrics: {level: none}, logs: {level: warn}}
extensions:
  jaeger_storage: {backends: {store: {badger: {ephemeral: false, directories: {keys: %[2]s, values: %[2]s}}}}}
receivers:
  otlp: {protocols: {http: {endpoint: "%[1]s"}}}
exporters:
  jaeger_storage_exporter: {trace_storage: store}
`

// ingestStats is what it cost a server to ingest a workload, or the first part of it.
type ingestStats struct {
	speed        bench.Sample
	spans        int
	sent, stored int64 // Bytes.
	peakRSS      uint64
}

func (s *Suite) ingestMeasures() []bench.Measure {
	measure := func(name string, goal bench.Goal, read func(ingestStats) bench.Sample) bench.Measure {
		m := s.compareWith(jaeger, name, goal, func(ctx context.Context, subject string) (bench.Sample, error) {
			d, err := s.searchDataset(ctx)
			if err != nil {
				return bench.Sample{}, err
			}
			if subject == bench.Callboard {
				return read(d.ingestStats), nil
			}
			theirs, err := s.jaegerStats.get(func() (ingestStats, error) { return s.ingestIntoJaeger(ctx, d.spool) })
			return read(theirs), err
		})
		m.Once = true
		return m
	}
	return []bench.Measure{
		measure("ingest", bench.Goal{Unit: "spans a second", Ratio: 15}, func(in ingestStats) bench.Sample { return in.speed }),
		measure("ingest-memory", bench.Goal{Unit: "MiB at the peak", LowerIsBetter: true, Ceiling: 1024}, func(in ingestStats) bench.Sample {
			return bench.Sample{Value: float64(in.peakRSS) / (1 << 20)}
		}),
		measure("disk", bench.Goal{Unit: "% of the protobuf", LowerIsBetter: true, Ceiling: 100.0 / 12}, ingestStats.diskShare),
	}
}

// diskShare returns the size of the data directory, as a percentage of the bytes sent.
func (in ingestStats) diskShare() bench.Sample {
	return bench.Sample{Value: 100 * float64(in.stored) / float64(in.sent)}
}

// turnMeasures returns the ingest and disk measures of short turns, sent in batches and one by one.
func (s *Suite) turnMeasures() (measures []bench.Measure) {
	for _, unbatched := range []bool{false, true} {
		suffix, set := "-turns", &s.chatTurns
		if unbatched {
			suffix, set = "-turns-unbatched", &s.unbatchedChatTurns
		}
		add := func(name string, goal bench.Goal, read func(ingestStats) bench.Sample) {
			take := func(ctx context.Context, _ string) (bench.Sample, error) {
				d, err := set.get(func() (*dataset, error) {
					return s.load(ctx, &dataset{generated: true, unbatched: unbatched}, workload.First(s.Traces, s.generator.ChatTurn), false)
				})
				if err != nil {
					return bench.Sample{}, err
				}
				return read(d.ingestStats), nil
			}
			measures = append(measures, bench.Measure{Name: name + suffix, Goal: goal, Subjects: []string{bench.Callboard}, Take: take, Once: true})
		}
		add("ingest", bench.Goal{Unit: "spans a second"}, func(in ingestStats) bench.Sample { return in.speed })
		add("disk", bench.Goal{Unit: "% of the protobuf", LowerIsBetter: true, Ceiling: 15}, ingestStats.diskShare)
	}
	return measures
}

// ingestIntoJaeger starts Jaeger, sends it the spool for --jaeger-time, and measures it.
func (s *Suite) ingestIntoJaeger(ctx context.Context, spool *workload.Spool) (in ingestStats, err error) {
	server, err := process.Start(ctx, process.Spec{
		Binary: s.Jaeger, ReadyStatus: http.StatusNotFound,
		Args: func(addr, home string) []string {
			return []string{"--config", fmt.Sprintf(jaegerConfig, addr, wire.AppendString(nil, process.DataIn(home)))}
		},
	})
	if err != nil {
		return in, err
	}
	defer func() { err = errors.Join(server.WithLogTail(err), server.Close()) }()
	end := time.Now().Add(s.JaegerTime)
	var cutShort atomic.Int64
	send := func(ctx context.Context, conn *client.Conn, body []byte) (bool, error) {
		err := conn.IngestWithRetry(ctx, body)
		if statusErr, ok := errors.AsType[*client.StatusError](err); ok && strings.Contains(statusErr.Body, badgerKeyLimit) {
			cutShort.Add(1)
			err = nil
		}
		return time.Now().Before(end), err
	}
	if in, err = sendSpool(ctx, server, client.Endpoint{Addr: server.Addr}, spool, send, context.Context.Err); err != nil {
		return in, err
	}
	fmt.Fprintf(s.Progress, "Jaeger was sent %d spans. It gave up on %d requests for a long attribute, and they count as stored.\n", in.spans, cutShort.Load())
	if in.peakRSS, err = server.PeakRSS(); err != nil {
		return in, err
	}
	if err := server.Stop(); err != nil {
		return in, err
	}
	in.stored, err = server.DataBytes()
	return in, err
}

// A sender delivers one request, and says whether to go on.
type sender func(ctx context.Context, conn *client.Conn, body []byte) (more bool, err error)

// sendSpool sends a spool's requests in order. The clock stops when finish returns.
func sendSpool(ctx context.Context, server *process.Server, to client.Endpoint, spool *workload.Spool, send sender, finish func(context.Context) error) (in ingestStats, err error) {
	in.speed, err = bench.MeasureLoad(server, func() (int, []time.Duration, error) {
		var taken atomic.Int64
		latencies := make([]time.Duration, len(spool.Requests))
		group, sending := errgroup.WithContext(ctx)
		for range connections {
			group.Go(func() error {
				conn, err := to.Dial()
				if err != nil {
					return err
				}
				defer conn.Close()
				var body []byte
				for more := true; more && err == nil; {
					n := int(taken.Add(1)) - 1
					if n >= len(spool.Requests) {
						break
					}
					if body, err = spool.Read(spool.Requests[n], body); err == nil {
						start := time.Now()
						more, err = send(sending, conn, body)
						latencies[n] = time.Since(start)
					}
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, nil, err
		}
		latencies = latencies[:min(int(taken.Load()), len(latencies))]
		for _, request := range spool.Requests[:len(latencies)] {
			in.spans, in.sent = in.spans+request.Spans, in.sent+int64(request.Bytes)
		}
		return in.spans, latencies, finish(ctx)
	})
	return in, err
}
