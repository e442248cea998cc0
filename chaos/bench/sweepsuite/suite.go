// Package sweepsuite times the tools, prompts, routes and commands on awkward inputs at two
// sizes. It may import the other chaos packages and protocol.
package sweepsuite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/process"
)

// sizeRatio is how many times larger the large project is.
const sizeRatio = 10

// Options size the suite. They are its command-line flags.
type Options struct {
	Scale float64 `default:"1" help:"Multiplies the size of every project."`
}

// Validate refuses sizes that would measure nothing, or pass the limit on a trace's spans.
func (o Options) Validate() error {
	if o.Scale <= 0 || o.Scale > 3 {
		return errors.New("--sweep-scale must be above zero, and at most 3")
	}
	return nil
}

// A Suite holds one sweep for each input. Measures may be called at any time, and their samples taken
// after Prepare. Each input has a new server at each size.
type Suite struct {
	Options
	// Rounds is how many times each operation is sent in each way.
	Rounds   int
	Progress io.Writer

	env *bench.Environment
}

// Prepare keeps the environment. It pins nothing, so the server and its load share all the cores.
func (s *Suite) Prepare(_ context.Context, env *bench.Environment, _ process.Cores) error {
	s.env = env
	return nil
}

// Measures lists a sweep for each input.
func (s *Suite) Measures() (measures []bench.Measure) {
	for _, in := range inputs {
		sweep := func(ctx context.Context) ([]bench.Timing, error) { return s.sweep(ctx, in) }
		measures = append(measures, bench.Measure{Name: "sweep-" + in.name, Sweep: sweep})
	}
	return measures
}

func (s *Suite) sweep(ctx context.Context, in input) (timings []bench.Timing, err error) {
	small, err := s.timeAll(ctx, in, s.Scale)
	if err != nil {
		return nil, err
	}
	large, err := s.timeAll(ctx, in, sizeRatio*s.Scale)
	if err != nil {
		return nil, err
	}
	for _, op := range large.order {
		timings = append(timings, bench.Timing{Operation: op.name, Variant: op.variant, Input: in.title, Small: small.medians(op), Large: large.medians(op)})
	}
	return timings, nil
}

// timeAll loads an input at one scale into a new server, and times every operation on it.
func (s *Suite) timeAll(ctx context.Context, in input, scale float64) (_ *timingRecorder, err error) {
	fmt.Fprintf(s.Progress, "Sweeping %s at scale %g.\n", in.title, scale)
	f, err := s.startFixture(ctx, in)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(f.server.WithLogTail(err), f.close()) }()
	if err := f.load(ctx, scale); err != nil {
		return nil, err
	}
	loaded, err := f.server.PeakRSS()
	if err != nil {
		return nil, err
	}
	// Ingest and import are last, since they make the server's data grow.
	for _, part := range []func(context.Context) error{
		f.timeBackup, f.timeExportRoutes, f.timeExport, f.timeOAuth, f.timeAdminRoutes, f.timeAdminCommands, f.timeTools, f.timeIngest, f.timeImport,
	} {
		for range s.Rounds {
			if err := part(ctx); err != nil {
				return nil, err
			}
		}
	}
	peak, err := f.server.PeakRSS()
	fmt.Fprintf(s.Progress, "The server's peak memory was %d MiB once loaded, and %d MiB in the end.\n", loaded>>20, peak>>20)
	return &f.timingRecorder, err
}

type operation struct{ name, variant string }

// A timingRecorder holds the times of operations, by the way in which they were sent.
type timingRecorder struct {
	order []operation
	times map[operation]map[string][]time.Duration
}

func (w *timingRecorder) record(op operation, way string, took time.Duration) {
	if w.times[op] == nil {
		w.order, w.times[op] = append(w.order, op), map[string][]time.Duration{}
	}
	w.times[op][way] = append(w.times[op][way], took)
}

func (w *timingRecorder) time(op operation, way string, do func() error) error {
	start := time.Now()
	if err := do(); err != nil {
		return fmt.Errorf("%s, %s: %w", op.name, way, err)
	}
	w.record(op, way, time.Since(start))
	return nil
}

func (w *timingRecorder) medians(op operation) map[string]float64 {
	medians := map[string]float64{}
	for way, times := range w.times[op] {
		slices.Sort(times)
		medians[way] = 1000 * bench.Percentile(times, 50).Seconds()
	}
	return medians
}
