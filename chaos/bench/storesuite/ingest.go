package storesuite

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
)

const connections = 4

// ingestStats is what it cost a server to ingest a workload.
type ingestStats struct {
	speed        bench.Sample
	spans        int
	sent, stored int64 // Bytes.
	peakRSS      uint64
}

// An ingestWorkload is a data set that both Callboard and VictoriaLogs ingest, and Callboard's targets for it.
type ingestWorkload struct {
	suffix      string // Of the measures' names.
	load        func(context.Context) (*dataset, error)
	speedRatio  float64
	diskCeiling float64
}

// ingestMeasures returns the speed and disk measures of each workload, and the memory measure of conversations.
func (s *Suite) ingestMeasures() []bench.Measure {
	conversations := ingestWorkload{load: s.searchDataset, speedRatio: 1.7, diskCeiling: 100.0 / 12}
	turns := ingestWorkload{suffix: "-turns", load: s.turnDataset(&s.chatTurns, false), speedRatio: 0.65, diskCeiling: 15}
	unbatchedTurns := ingestWorkload{suffix: "-turns-unbatched", load: s.turnDataset(&s.unbatchedChatTurns, true), diskCeiling: 15}
	return []bench.Measure{
		s.speedMeasure(conversations), s.memoryMeasure(conversations), s.diskMeasure(conversations),
		s.speedMeasure(turns), s.diskMeasure(turns),
		s.speedMeasure(unbatchedTurns), s.diskMeasure(unbatchedTurns),
	}
}

// turnDataset returns a function that loads the data set of --traces short turns.
func (s *Suite) turnDataset(set *lazy[*dataset], unbatched bool) func(context.Context) (*dataset, error) {
	return func(ctx context.Context) (*dataset, error) {
		return set.get(func() (*dataset, error) {
			d := &dataset{generated: true, unbatched: unbatched, keepSpool: true}
			return s.load(ctx, d, workload.First(s.Traces, s.generator.ChatTurn), false)
		})
	}
}

// speedMeasure times the ingest of a workload, into a new server in each round.
func (s *Suite) speedMeasure(w ingestWorkload) bench.Measure {
	goal := bench.Goal{Unit: "spans a second", Ratio: w.speedRatio}
	return s.compareWith(victoriaLogs, "ingest"+w.suffix, goal, func(ctx context.Context, subject string) (bench.Sample, error) {
		d, err := w.load(ctx)
		if err != nil {
			return bench.Sample{}, err
		}
		if subject == bench.Callboard {
			return s.ingestAgain(ctx, d, nil)
		}
		in, err := s.ingestIntoVictoriaLogs(ctx, d, false)
		return in.speed, err
	})
}

func (s *Suite) memoryMeasure(w ingestWorkload) bench.Measure {
	goal := bench.Goal{Unit: "MiB at the peak", LowerIsBetter: true, Ceiling: 1024}
	return s.restMeasure(w, "ingest-memory", goal, func(in ingestStats) float64 { return float64(in.peakRSS) / (1 << 20) })
}

func (s *Suite) diskMeasure(w ingestWorkload) bench.Measure {
	goal := bench.Goal{Unit: "% of the protobuf", LowerIsBetter: true, Ceiling: w.diskCeiling}
	return s.restMeasure(w, "disk", goal, func(in ingestStats) float64 { return 100 * float64(in.stored) / float64(in.sent) })
}

// restMeasure reads a figure from one ingest into each server, taken after its background work has ended.
func (s *Suite) restMeasure(w ingestWorkload, name string, goal bench.Goal, read func(ingestStats) float64) bench.Measure {
	m := s.compareWith(victoriaLogs, name+w.suffix, goal, func(ctx context.Context, subject string) (bench.Sample, error) {
		d, err := w.load(ctx)
		if err != nil {
			return bench.Sample{}, err
		}
		in := d.ingestStats
		if subject != bench.Callboard {
			in, err = d.peerStats.get(func() (ingestStats, error) { return s.ingestIntoVictoriaLogs(ctx, d, true) })
		}
		return bench.Sample{Value: read(in)}, err
	})
	m.Once = true
	return m
}

// ingestAgain times the ingest of a data set's requests into a new Callboard. It first calls setUp, unless
// that is nil.
func (s *Suite) ingestAgain(ctx context.Context, from *dataset, setUp func(*dataset) error) (_ bench.Sample, err error) {
	d := &dataset{traces: from.traces, spool: from.spool}
	if err := d.start(ctx, s.env.Binary); err != nil {
		return bench.Sample{}, err
	}
	defer func() { err = errors.Join(d.server.WithLogTail(err), d.server.Close()) }()
	if setUp != nil {
		if err := setUp(d); err != nil {
			return bench.Sample{}, err
		}
	}
	err = d.fill(ctx)
	return d.ingestStats.speed, err
}

// peakAtRest waits for a server's background work to end, and returns its peak resident memory.
func (s *Suite) peakAtRest(ctx context.Context, server *process.Server) (uint64, error) {
	if err := server.AwaitIdle(ctx, max(s.QueryTime, restingTime)); err != nil {
		return 0, err
	}
	return server.PeakRSS()
}

// A sender delivers one request.
type sender func(ctx context.Context, conn *client.Conn, body []byte) error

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
				for err == nil {
					n := int(taken.Add(1)) - 1
					if n >= len(spool.Requests) {
						break
					}
					if body, err = spool.Read(spool.Requests[n], body); err == nil {
						start := time.Now()
						err = send(sending, conn, body)
						latencies[n] = time.Since(start)
					}
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, nil, err
		}
		for _, request := range spool.Requests {
			in.spans, in.sent = in.spans+request.Spans, in.sent+int64(request.Bytes)
		}
		return in.spans, latencies, finish(ctx)
	})
	return in, err
}
