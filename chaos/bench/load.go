package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/process"
)

// An Operation does one unit of work against a server and checks the outcome.
type Operation func() error

// A UsageReporter is a server or a cluster whose processor time can be read.
type UsageReporter interface {
	Usage() (process.Usage, error)
}

// Throughput repeats each operation in a closed loop of its own: first for a
// quarter of the duration to warm up, then for the duration. The sample's
// Value is operations a second. One failed operation fails the whole.
func Throughput(ctx context.Context, server UsageReporter, operations []Operation, duration time.Duration) (Sample, error) {
	if _, err := runClosedLoops(ctx, operations, duration/4); err != nil {
		return Sample{}, err
	}
	return MeasureLoad(server, func() (int, []time.Duration, error) {
		timed, err := runClosedLoops(ctx, operations, duration)
		latencies := slices.Concat(timed...)
		return len(latencies), latencies, err
	})
}

// MeasureLoad times a load, which returns how many units of work it did and how long
// each of its requests took. The sample's Value is units a second.
func MeasureLoad(server UsageReporter, load func() (int, []time.Duration, error)) (Sample, error) {
	before, err := readCPU(server)
	if err != nil {
		return Sample{}, err
	}
	units, latencies, err := load()
	if err != nil {
		return Sample{}, err
	}
	after, err := readCPU(server)
	if err != nil {
		return Sample{}, err
	}
	slices.Sort(latencies)
	count, elapsed := float64(units), after.at.Sub(before.at).Seconds()
	return Sample{
		Value:         count / elapsed,
		P50:           microseconds(Percentile(latencies, 50)),
		P99:           microseconds(Percentile(latencies, 99)),
		CPU:           microseconds(after.server-before.server) / count,
		ServerBusy:    (after.server - before.server).Seconds() / elapsed,
		GeneratorBusy: (after.generator - before.generator).Seconds() / elapsed,
	}, nil
}

// Latency repeats one operation, warming up as Throughput does. The sample's
// Value is its median time in microseconds.
func Latency(ctx context.Context, operation Operation, duration time.Duration) (Sample, error) {
	if _, err := runClosedLoops(ctx, []Operation{operation}, duration/4); err != nil {
		return Sample{}, err
	}
	timed, err := runClosedLoops(ctx, []Operation{operation}, duration)
	if err != nil {
		return Sample{}, err
	}
	slices.Sort(timed[0])
	return Sample{Value: microseconds(Percentile(timed[0], 50))}, nil
}

// runClosedLoops repeats each operation in a goroutine of its own for the duration, and at least once.
// It returns the latencies of each.
func runClosedLoops(ctx context.Context, operations []Operation, duration time.Duration) ([][]time.Duration, error) {
	latencies := make([][]time.Duration, len(operations))
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for i, operate := range operations {
		group.Go(func() error {
			for began := time.Since(start); ctx.Err() == nil; {
				if err := operate(); err != nil {
					return err
				}
				ended := time.Since(start)
				latencies[i] = append(latencies[i], ended-began)
				if ended >= duration {
					return nil
				}
				began = ended
			}
			return ctx.Err()
		})
	}
	return latencies, group.Wait()
}

// A cpuSnapshot is the processor time that the server and the load generator had used at one moment.
type cpuSnapshot struct {
	at                time.Time
	server, generator time.Duration
}

func readCPU(server UsageReporter) (cpuSnapshot, error) {
	theirs, theirErr := server.Usage()
	ours, ourErr := process.OwnUsage()
	return cpuSnapshot{time.Now(), theirs.CPU, ours.CPU}, errors.Join(theirErr, ourErr)
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
