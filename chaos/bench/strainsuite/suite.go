// Package strainsuite measures a server under abuse: how one tenant fares while
// another floods it, and how much memory it takes at and past each limit. It may
// import the other chaos packages and protocol.
package strainsuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

// memoryCap is the most resident memory that a server may ever have had.
const memoryCap = 1 << 30

// Options size the suite. They are its command-line flags.
type Options struct {
	Clients int           `default:"32" help:"Clients that try a limit at once."`
	Flood   time.Duration `default:"5s" help:"How long a search is timed during a flood."`
	Traces  int           `default:"5000" help:"Conversations that the flooding tenant starts with."`
	Short   bool          `help:"Leave out the shapes that take long to index."`
}

// Validate refuses sizes that would measure nothing.
func (o Options) Validate() error {
	if o.Clients < 1 || o.Clients > 100 || o.Flood <= 0 || o.Traces < 1 {
		return errors.New("--strain-clients must be from 1 to 100, and --strain-flood and --strain-traces above zero")
	}
	return nil
}

// A Suite holds the overload and limit benchmarks. Measures may be called at any time, and their
// samples taken after Prepare. Each sample uses a new server.
type Suite struct {
	Options
	Progress io.Writer

	binary string
}

// Prepare notes the binary. It pins nothing, so the server and its load share all the cores.
func (s *Suite) Prepare(_ context.Context, env *bench.Environment, _ process.Cores) error {
	s.binary = env.Binary
	return nil
}

// Measures lists what the suite measures.
func (s *Suite) Measures() []bench.Measure {
	own := []string{bench.Callboard}
	measures := []bench.Measure{{
		Name: "fair-search", Goal: bench.Goal{Unit: "% of allowed", LowerIsBetter: true, Ceiling: 100}, Subjects: own,
		Take: func(ctx context.Context, _ string) (bench.Sample, error) { return s.onServer(ctx, s.fairSearch) },
	}}
	for _, check := range limitChecks {
		if check.slow && s.Short {
			continue
		}
		try := func(t *trial) (bench.Sample, error) {
			err := check.try(t)
			peak, peakErr := t.server.PeakRSS()
			if peak > memoryCap {
				peakErr = fmt.Errorf("the server's memory reached %d MiB, over the cap of %d", peak>>20, memoryCap>>20)
			}
			return bench.Sample{Value: float64(peak >> 20)}, errors.Join(err, peakErr)
		}
		measures = append(measures, bench.Measure{
			Name: "limit-" + check.name, Goal: bench.Goal{Unit: "MiB", LowerIsBetter: true, Ceiling: memoryCap >> 20}, Subjects: own, Once: true,
			Take: func(ctx context.Context, _ string) (bench.Sample, error) { return s.onServer(ctx, try) },
		})
	}
	return measures
}

// onServer starts a server with one tenant, takes a sample, and closes the server.
func (s *Suite) onServer(ctx context.Context, take func(*trial) (bench.Sample, error)) (sample bench.Sample, err error) {
	token := rand.Text() + rand.Text()
	server, err := process.Start(ctx, process.CallboardSpec(s.binary, token, "--calls-per-minute=10000000", "--tools=all"))
	if err != nil {
		return sample, err
	}
	defer func() { err = errors.Join(server.WithLogTail(err), server.Close()) }()
	t := &trial{ctx: ctx, server: server, admin: client.Endpoint{Addr: server.Addr, Key: token}, clients: s.Clients}
	if t, err = t.newTenant(); err != nil {
		return sample, err
	}
	return take(t)
}
