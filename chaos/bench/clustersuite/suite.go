// Package clustersuite measures clusters of several sizes beside a single server: what
// replication costs, and how evenly the nodes share the work. It may import the other
// chaos packages and protocol.
package clustersuite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/wire"
)

// Options size the suite. They are its command-line flags.
type Options struct {
	Nodes    []int         `default:"3,5" help:"Sizes of cluster to set beside a single server."`
	Orgs     int           `default:"96" help:"Organizations, each with one client."`
	Traces   int           `default:"40" help:"Conversations that each organization sends."`
	Duration time.Duration `default:"2s" help:"How long calls are timed."`
}

// Validate refuses sizes that would measure nothing.
func (o Options) Validate() error {
	if slices.ContainsFunc(o.Nodes, func(size int) bool { return size < 3 || size > 10 }) || o.Orgs < 1 || o.Traces < 1 || o.Duration <= 0 {
		return errors.New("--cluster-nodes must be from 3 to 10, and --cluster-orgs, --cluster-traces and --cluster-duration above zero")
	}
	return nil
}

// A Suite holds the cluster benchmarks. Measures may be called at any time, and their samples taken
// after Prepare. Each cluster size runs once and alone, when a measure first needs it, and yields all
// its results then.
type Suite struct {
	Options

	binary        string
	spool         *workload.Spool
	resultsBySize map[int]results
}

// Prepare generates the workload. It pins nothing, so the nodes and their load share all the cores.
func (s *Suite) Prepare(ctx context.Context, env *bench.Environment, _ process.Cores) (err error) {
	s.binary, s.resultsBySize = env.Binary, map[int]results{}
	traces := workload.First(s.Traces, workload.NewGenerator(1, wire.Now()).Conversation)
	s.spool, err = workload.NewSpool(ctx, env.Dir, traces, func(workload.Trace) {})
	return err
}

// Close removes the workload.
func (s *Suite) Close() error {
	if s.spool == nil {
		return nil
	}
	return s.spool.Close()
}

// Measures lists what the suite measures.
func (s *Suite) Measures() []bench.Measure {
	measures := []bench.Measure{
		s.bySize("cluster-calls", bench.Goal{Unit: "calls a second"}, func(f results) bench.Sample { return f.calls }),
		s.bySize("cluster-latency", bench.Goal{Unit: "µs", LowerIsBetter: true}, func(f results) bench.Sample { return f.latency }),
		s.bySize("cluster-ingest", bench.Goal{Unit: "spans a second"}, func(f results) bench.Sample { return f.ingest }),
		s.bySize("cluster-idle", bench.Goal{Unit: "% of a core", LowerIsBetter: true}, func(f results) bench.Sample { return f.idle }),
	}
	for _, size := range s.Nodes {
		measures = append(measures, s.addedLatency(size), s.failover(size),
			s.byNode("cpu-share", size, func(f results) []float64 { return f.cpu }),
			s.byNode("disk-share", size, func(f results) []float64 { return f.disk }))
	}
	return measures
}

// bySize returns a measure that compares one result across the cluster sizes.
func (s *Suite) bySize(name string, goal bench.Goal, read func(results) bench.Sample) bench.Measure {
	sizes, subjects := append([]int{1}, s.Nodes...), []string{"1 node"}
	for _, size := range s.Nodes {
		subjects = append(subjects, fmt.Sprint(size, " nodes"))
	}
	return bench.Measure{Name: name, Goal: goal, Subjects: subjects, Once: true, Take: func(ctx context.Context, subject string) (bench.Sample, error) {
		found, err := s.resultsFor(ctx, sizes[slices.Index(subjects, subject)])
		return read(found), err
	}}
}

// byNode returns a measure of each node's percentage of a total, in a cluster of one size.
func (s *Suite) byNode(name string, size int, read func(results) []float64) bench.Measure {
	var subjects []string
	for n := range size {
		subjects = append(subjects, fmt.Sprint("node ", n+1))
	}
	take := func(ctx context.Context, subject string) (bench.Sample, error) {
		found, err := s.resultsFor(ctx, size)
		if err != nil {
			return bench.Sample{}, err
		}
		var total float64
		for _, part := range read(found) {
			total += part
		}
		return bench.Sample{Value: 100 * read(found)[slices.Index(subjects, subject)] / total}, nil
	}
	return bench.Measure{Name: fmt.Sprint(name, "-", size), Goal: bench.Goal{Unit: "%"}, Subjects: subjects, Once: true, Take: take}
}

// addedLatency returns the measure of how much slower a call is in a cluster than on a single server.
func (s *Suite) addedLatency(size int) bench.Measure {
	return bench.Measure{
		Name: fmt.Sprint("added-latency-", size), Goal: bench.Goal{Unit: "ms", LowerIsBetter: true, Ceiling: 10}, Subjects: []string{bench.Callboard}, Once: true,
		Take: func(ctx context.Context, _ string) (bench.Sample, error) {
			single, err := s.resultsFor(ctx, 1)
			if err != nil {
				return bench.Sample{}, err
			}
			clustered, err := s.resultsFor(ctx, size)
			return bench.Sample{Value: (clustered.latency.Value - single.latency.Value) / 1000}, err
		},
	}
}

// resultsFor runs the trial of one cluster size, or returns its cached results.
func (s *Suite) resultsFor(ctx context.Context, size int) (found results, err error) {
	found, known := s.resultsBySize[size]
	if !known {
		if found, err = s.runTrial(ctx, size, (*trial).measureIdleCPU, (*trial).createTenants, (*trial).measureLatency, (*trial).measureLoad, (*trial).measureDisk); err == nil {
			s.resultsBySize[size] = found
		}
	}
	return found, err
}
