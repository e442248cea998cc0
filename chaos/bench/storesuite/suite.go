// Package storesuite measures ingest, disk, search, analytics and detections beside
// VictoriaLogs, Bleve, SQLite, DuckDB and Go's regexp. Its QuerySuite measures aggregates,
// explanations and export. It may import the other chaos packages
// and protocol, and persistence in order to time the index without a server around it.
package storesuite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/wire"
)

// The peers.
const (
	victoriaLogs = "victorialogs"
	bleve        = "bleve"
	sqlite       = "sqlite-fts5"
	duckdb       = "duckdb"
)

const (
	coreCount = 2
	// With fewer traces, no words are common enough to tell apart.
	minTraces = 100
)

// Options size the suite. They are its command-line flags.
type Options struct {
	Corpus         string        `type:"existingfile" placeholder:"FILE" help:"OpenInference traces as OTLP/JSON Lines, to ingest and search instead of generated ones."`
	Seed           uint64        `default:"1" help:"Seeds the generated traces."`
	Traces         int           `default:"20000" help:"Generated conversations to ingest and search, and short turns to ingest."`
	ScaleTraces    int           `default:"200000" help:"Conversations that the scale measures compare with --traces."`
	Rows           int           `default:"1000000" help:"Small traces that kpis adds up."`
	StoredProjects int           `default:"10000" help:"Projects on the server that is restarted."`
	StoredTraces   int           `default:"1000000" help:"Small traces shared out among those projects."`
	QueryTime      time.Duration `default:"400ms" help:"How long each round repeats a query."`
	VictoriaLogs   string        `default:"victoria-logs" help:"The VictoriaLogs program."`
	SQLite         string        `name:"sqlite" default:"sqlite3" help:"The SQLite shell."`
	DuckDB         string        `name:"duckdb" default:"duckdb" help:"The DuckDB shell."`
	Alone          bool          `help:"Measure Callboard without its peers."`
}

// Validate refuses sizes that would measure nothing.
func (o Options) Validate() error {
	if o.QueryTime <= 0 || min(o.Traces, o.ScaleTraces, o.Rows) < minTraces {
		return fmt.Errorf("--query-time must be above zero, and --traces, --scale-traces and --rows at least %d", minTraces)
	}
	if o.StoredProjects < 1 || o.StoredTraces < o.StoredProjects {
		return errors.New("--stored-projects must be at least 1, and --stored-traces at least as many")
	}
	return nil
}

// A Suite holds the storage and query benchmarks. Measures may be called at any time, and their
// samples taken after Prepare. It loads each data set when a measure first needs it, and keeps it
// until Close.
type Suite struct {
	Options
	Progress io.Writer

	env            *bench.Environment
	generator      *workload.Generator
	end            wire.Time // Of the generated traces.
	availablePeers []string  // The peers that take part.
	closers        []io.Closer

	chatTurns, unbatchedChatTurns       lazy[*dataset]
	corpus, conversations, scaled, rows lazy[*dataset]
	multiProject                        lazy[*multiProjectServer]
	pages                               lazy[[]string]
	regexpScans                         lazy[[]regexpScan]
	bleveIndex, sqliteIndex, duckTable  lazy[*process.REPL]
}

// lazy is a value that is made on first use.
type lazy[T any] struct {
	value T
	made  bool
}

func (l *lazy[T]) get(build func() (T, error)) (value T, err error) {
	if !l.made {
		l.value, err = build()
		l.made = err == nil
	}
	return l.value, err
}

// Measures lists what the suite measures.
func (s *Suite) Measures() []bench.Measure {
	return slices.Concat(s.ingestMeasures(), s.searchMeasures(), s.analyticsMeasures(), s.scaleMeasures(), s.pageMeasures(), s.detectionMeasures(), s.restartMeasures())
}

// Prepare looks for the peers, and confines this process and all that it starts to two cores.
func (s *Suite) Prepare(_ context.Context, env *bench.Environment, cores process.Cores) error {
	if !s.Alone {
		s.availablePeers = []string{bleve}
		s.findPeer(victoriaLogs, s.VictoriaLogs, "in an empty module, run `go get -tool "+victoriaLogsPackage+"` and `go install tool`, or use --victoria-logs")
		s.findPeer(sqlite, s.SQLite, "install your system's sqlite3 package, or use --sqlite")
		s.findDuckDB()
	}
	return s.prepare(env, cores)
}

func (s *Suite) findDuckDB() {
	s.findPeer(duckdb, s.DuckDB, "install duckdb-cli from conda-forge, or use --duckdb")
}

// prepare sets up the generator, and confines the process to two cores.
func (s *Suite) prepare(env *bench.Environment, cores process.Cores) error {
	s.env, s.end = env, wire.At(time.Now().Truncate(time.Second))
	s.generator = workload.NewGenerator(s.Seed, s.end)
	if len(cores) <= coreCount {
		return nil
	}
	return cores[:coreCount].PinSelf()
}

// findPeer adds a peer to availablePeers if its program is installed, and otherwise prints the remedy.
func (s *Suite) findPeer(peer, program, remedy string) {
	if _, err := exec.LookPath(program); err != nil {
		fmt.Fprintf(s.Progress, "Running without %s, since %s was not found: %s.\n", peer, program, remedy)
		return
	}
	s.availablePeers = append(s.availablePeers, peer)
}

// Close ends every server and peer, and removes their data.
func (s *Suite) Close() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// compareWith returns a measure of Callboard and a peer. If the peer is not installed, it has no ratio
// to meet.
func (s *Suite) compareWith(peer, name string, goal bench.Goal, take func(context.Context, string) (bench.Sample, error)) bench.Measure {
	subjects := []string{bench.Callboard}
	if slices.Contains(s.availablePeers, peer) {
		subjects = append(subjects, peer)
	} else {
		goal.Ratio = 0
	}
	return bench.Measure{Name: name, Goal: goal, Subjects: subjects, Take: take}
}

func latencyGoal(ratio float64) bench.Goal {
	return bench.Goal{Unit: "µs", LowerIsBetter: true, Ratio: ratio}
}

// startREPL starts a peer that lasts as long as the suite, and waits until it has
// worked through its set-up, which must end by printing "ready".
func (s *Suite) startREPL(ctx context.Context, setup, program string, args ...string) (*process.REPL, error) {
	repl, err := process.StartREPL(ctx, s.env.Dir, program, args...)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, repl)
	return repl, expect(repl, setup, "ready")
}

// expect evaluates input in a REPL, and fails unless it prints want.
func expect(repl *process.REPL, input, want string) error {
	got, err := repl.Eval(input)
	if err == nil && got != want {
		return fmt.Errorf("the answer is %q, not %q, to: %s", got, want, input)
	}
	return err
}
