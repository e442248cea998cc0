package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/bench/clustersuite"
	"github.com/callboard/callboard/chaos/bench/mcpsuite"
	"github.com/callboard/callboard/chaos/bench/storesuite"
	"github.com/callboard/callboard/chaos/bench/strainsuite"
	"github.com/callboard/callboard/chaos/bench/sweepsuite"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/protocol/wire"
)

// benchCommand holds the flags of `callboard-chaos bench`.
type benchCommand struct {
	Suites []string `arg:"" optional:"" enum:"mcp,store,query,strain,sweep,cluster" help:"Suites to run: ${enum}. By default, all but cluster."`
	Only   []string `placeholder:"MEASURE" help:"Take only these measures."`
	Rounds int      `default:"3" help:"Samples of each server for each measure."`
	Binary string   `placeholder:"PATH" help:"The callboard to measure, instead of one built from the source."`
	Source string   `default:"." type:"existingdir" help:"A clone of Callboard, which holds the peers."`
	JSON   bool     `help:"Print every sample as JSON, instead of a table."`

	MCP     mcpsuite.Options        `embed:"" group:"The mcp suite"`
	Store   storesuite.Options      `embed:"" group:"The store suite"`
	Query   storesuite.QueryOptions `embed:"" group:"The query suite"`
	Strain  strainsuite.Options     `embed:"" prefix:"strain-" group:"The strain suite"`
	Cluster clustersuite.Options    `embed:"" prefix:"cluster-" group:"The cluster suite"`
	Sweep   sweepsuite.Options      `embed:"" prefix:"sweep-" group:"The sweep suite"`
}

// A suite is a group of benchmarks. One that keeps servers between its measures is also an io.Closer.
type suite interface {
	Measures() []bench.Measure
	// Prepare comes before any measure is taken. It may move this process to some of the cores.
	Prepare(context.Context, *bench.Environment, process.Cores) error
}

// suites returns the suites that the command line names.
func (c *benchCommand) suites() []suite {
	known := map[string]suite{
		"mcp":     &mcpsuite.Suite{Options: c.MCP},
		"store":   &storesuite.Suite{Options: c.Store, Progress: os.Stderr},
		"query":   &storesuite.QuerySuite{Suite: storesuite.Suite{Options: c.Store, Progress: os.Stderr}, QueryOptions: c.Query},
		"strain":  &strainsuite.Suite{Options: c.Strain, Progress: os.Stderr},
		"cluster": &clustersuite.Suite{Options: c.Cluster},
		"sweep":   &sweepsuite.Suite{Options: c.Sweep, Rounds: c.Rounds, Progress: os.Stderr},
	}
	names := c.Suites
	if len(names) == 0 {
		names = []string{"mcp", "store", "query", "strain", "sweep"}
	}
	var chosen []suite
	for _, name := range names {
		chosen = append(chosen, known[name])
	}
	return chosen
}

func (c *benchCommand) Validate() error {
	if c.Rounds < 1 {
		return errors.New("--rounds must be at least 1")
	}
	var names []string
	for _, chosen := range c.suites() {
		for _, measure := range chosen.Measures() {
			names = append(names, measure.Name)
		}
	}
	for _, name := range c.Only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no measure is named %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	return errors.Join(c.MCP.Validate(), c.Store.Validate(), c.Query.Validate(), c.Strain.Validate(), c.Sweep.Validate(), c.Cluster.Validate())
}

func (c *benchCommand) Run(ctx context.Context) error {
	machine, err := bench.Machine()
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Building the servers.")
	env, err := bench.NewEnvironment(ctx, c.Source, c.Binary)
	if err != nil {
		return err
	}
	defer env.Close()

	report := bench.Report{Machine: machine, Rounds: c.Rounds}
	for _, chosen := range c.suites() {
		if !slices.ContainsFunc(chosen.Measures(), c.wants) {
			continue
		}
		results, err := c.runSuite(ctx, env, chosen)
		report.Results = append(report.Results, results...)
		if err != nil {
			return errors.Join(err, c.print(report))
		}
	}
	return c.print(report)
}

func (c *benchCommand) wants(measure bench.Measure) bool {
	return len(c.Only) == 0 || slices.Contains(c.Only, measure.Name)
}

// runSuite takes the chosen measures of one suite. It returns the results that it has, even with an
// error.
func (c *benchCommand) runSuite(ctx context.Context, env *bench.Environment, chosen suite) (results []bench.Result, err error) {
	cores, err := process.AllowedCores()
	if err != nil {
		return nil, err
	}
	if closer, ok := chosen.(io.Closer); ok {
		defer func() { err = errors.Join(err, closer.Close()) }()
	}
	if err := chosen.Prepare(ctx, env, cores); err != nil {
		return nil, err
	}
	for _, measure := range chosen.Measures() {
		if !c.wants(measure) {
			continue
		}
		result, err := measure.Run(ctx, c.Rounds, os.Stderr)
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, cores.PinSelf()
}

func (c *benchCommand) print(report bench.Report) error {
	if len(report.Results) == 0 {
		return nil
	}
	if !c.JSON {
		_, err := fmt.Print(report.Markdown())
		return err
	}
	encoded, err := wire.Marshal(report)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n", encoded)
	return err
}
