package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/callboard/callboard/chaos/bench"
	"github.com/callboard/callboard/chaos/soak"
)

const (
	// maxNodes is about what one machine can run.
	maxNodes = 7
	maxSlack = 100
)

// soakCommand holds the flags of `callboard-chaos soak`.
type soakCommand struct {
	Duration         time.Duration `default:"1m" help:"How long the load lasts."`
	Nodes            int           `default:"1" help:"How many servers: one, or a cluster of 3 to 7."`
	Seed             uint64        `default:"1" help:"Fixes the workload and the schedule of faults."`
	Slack            int           `default:"1" help:"Multiplies every limit on the servers' time, for a machine that is busy with other work."`
	InjectDiskErrors bool          `help:"Make writes fail instead of filling a tmpfs, as when the soak may not mount one."`
	Binary           string        `placeholder:"PATH" help:"The callboard to test, instead of one built from the source."`
	Source           string        `default:"." type:"existingdir" help:"A clone of Callboard to build, unless there is a --binary."`
	Reports          string        `default:"." type:"existingdir" help:"The folder for soak-SEED.json and soak-SEED.html, and the servers' logs after a failure."`
}

func (c *soakCommand) Validate() error {
	if c.Duration < soak.MinDuration {
		return fmt.Errorf("--duration must be at least %v", soak.MinDuration)
	}
	if c.Slack < 1 || c.Slack > maxSlack {
		return fmt.Errorf("--slack must be from 1 to %d", maxSlack)
	}
	if c.Nodes != 1 && (c.Nodes < soak.MinClusterSize || c.Nodes > maxNodes) {
		return fmt.Errorf("--nodes must be 1, or from %d to %d", soak.MinClusterSize, maxNodes)
	}
	return nil
}

func (c *soakCommand) Run(ctx context.Context) error {
	if c.Binary == "" {
		fmt.Fprintln(os.Stderr, "Building the server.")
		env, err := bench.NewEnvironment(ctx, c.Source, "")
		if err != nil {
			return err
		}
		defer env.Close()
		c.Binary = env.Binary
	}
	binary, err := exec.LookPath(c.Binary)
	if err != nil {
		return err
	}
	found, err := soak.Run(ctx, soak.Options{
		Binary: binary, Nodes: c.Nodes, Duration: c.Duration, Seed: c.Seed, Slack: c.Slack,
		InjectDiskErrors: c.InjectDiskErrors, Progress: os.Stderr,
	})
	if found == nil {
		return err
	}
	stem := filepath.Join(c.Reports, fmt.Sprintf("soak-%d", c.Seed))
	if failure := found.Write(stem); failure != nil {
		return errors.Join(err, failure)
	}
	if err == nil {
		fmt.Printf("Every promise held through %d faults, %d of them kills, with seed %d.\n", len(found.Faults), found.FaultCounts()[soak.KillFaultName], c.Seed)
	}
	fmt.Println(found.Disk, found.ErasureSummary())
	fmt.Printf("The report is in %s.html and %[1]s.json.\n", stem)
	return err
}
