// Package mcpsuite measures the MCP server beside servers made with the two Go
// SDKs: calls, lists and session churn on one core, and the memory of sessions.
// It may import the other chaos packages and protocol.
package mcpsuite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

// crowdCeilingMB is the memory target for each value of --crowd. Other values have no target.
var crowdCeilingMB = map[int]float64{100_000: 500, 1_000_000: (4 << 30) / 1e6}

// Options size the suite. They are its command-line flags.
type Options struct {
	Duration     time.Duration `default:"1s" help:"How long each round of a speed measure lasts."`
	Connections  int           `default:"64" help:"Clients, each with one request in flight."`
	IdleSessions int           `default:"20000" help:"Sessions that idle-memory opens."`
	Streams      int           `default:"5000" help:"Sessions, each with a stream, that stream-memory opens."`
	Crowd        int           `default:"100000" help:"Sessions that crowd-memory and crowd-expiry open, 250 to an organization."`
}

// Validate refuses sizes that would measure nothing.
func (o Options) Validate() error {
	if o.Duration <= 0 || min(o.Connections, o.IdleSessions, o.Streams, o.Crowd) <= 0 {
		return errors.New("--duration, --connections, --idle-sessions, --streams and --crowd must be above zero")
	}
	return nil
}

// A Suite holds the MCP benchmarks. Measures may be called at any time, and their samples taken after
// Prepare.
type Suite struct {
	Options

	callboard, peers string // Binaries.
	// cores is the servers' own, and allCores includes the load's.
	cores, allCores process.Cores
	profile         profile
}

// Measures lists what the suite measures.
func (s *Suite) Measures() []bench.Measure {
	all, alone := []string{bench.Callboard, "mcp-go", "go-sdk"}, []string{bench.Callboard}
	speed := func(ratio float64) bench.Goal { return bench.Goal{Unit: "a second", Ratio: ratio} }
	memory := func(ratio float64) bench.Goal {
		return bench.Goal{Unit: "KiB a session", LowerIsBetter: true, Ratio: ratio}
	}
	crowd := bench.Goal{Unit: fmt.Sprintf("MB for %d sessions", s.Crowd), LowerIsBetter: true, Ceiling: crowdCeilingMB[s.Crowd]}
	late := bench.Goal{Unit: "ms late", LowerIsBetter: true, Ceiling: 1000}
	expiry := s.measure("crowd-expiry", late, alone, s.crowdExpiry, "--idle-timeout="+s.idleTimeout().String())
	expiry.Once = true
	return []bench.Measure{
		s.measure("call", speed(2.5), all, s.speed(whoami(client.OpenStreamable))),
		s.measure("call-stateless", speed(2.5), all, s.speed(whoami(client.OpenStateless))),
		s.measure("call-sse", speed(2), all, s.speed(whoami(client.OpenSSE))),
		s.measure("call-websocket", speed(0), alone, s.speed(whoami(client.OpenWebSocket))),
		s.oauthMeasure(),
		s.measureOn(&s.allCores, "call-projects", speed(2), all, s.manyProjects),
		s.measure("list", speed(12), all, s.speed(s.listTools)),
		s.measure("open-close", speed(2.5), all, s.speed(openAndClose)),
		s.measure("idle-memory", memory(5), all, s.sessionMemory(s.IdleSessions, false)),
		s.measure("stream-memory", memory(4), all, s.sessionMemory(s.Streams, true)),
		s.measure("crowd-memory", crowd, alone, s.crowdMemory),
		expiry,
	}
}

// Prepare builds the peers, learns what they should serve, and then moves this
// process off the core that the servers will have.
func (s *Suite) Prepare(ctx context.Context, env *bench.Environment, cores process.Cores) (err error) {
	if len(cores) < 2 {
		return errors.New("the mcp suite needs two cores: one for the server and one for the load")
	}
	s.callboard, s.cores, s.allCores = env.Binary, cores[:1], cores
	if s.peers, err = env.Build(ctx, "chaos/peers"); err != nil {
		return err
	}
	if s.profile, err = s.captureProfile(ctx, env.Dir); err != nil {
		return err
	}
	return cores[len(cores)-1:].PinSelf()
}

// A sampleFunc takes one sample of a server that has just started.
type sampleFunc func(context.Context, *subject) (bench.Sample, error)

// measure returns a measure that starts a new server for each sample. Only Callboard is given the
// flags.
func (s *Suite) measure(name string, goal bench.Goal, subjects []string, run sampleFunc, flags ...string) bench.Measure {
	return s.measureOn(&s.cores, name, goal, subjects, run, flags...)
}

// measureOn returns such a measure with the servers pinned to cores. That is a pointer because Prepare
// sets it later.
func (s *Suite) measureOn(cores *process.Cores, name string, goal bench.Goal, subjects []string, run sampleFunc, flags ...string) bench.Measure {
	take := func(ctx context.Context, name string) (bench.Sample, error) {
		started, err := s.start(ctx, name, *cores, flags)
		if err != nil {
			return bench.Sample{}, err
		}
		sample, err := run(ctx, started)
		return sample, errors.Join(started.WithLogTail(err), started.Close())
	}
	return bench.Measure{Name: name, Goal: goal, Subjects: subjects, Take: take}
}
