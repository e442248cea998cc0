// Package soak runs real servers under load from many tenants, injects faults, and verifies the
// recorded history with package checks. A run has two phases: one with every fault, and a final one
// that leaves the processes alone. The workload_ files hold the clients, and the faults files what is
// injected. It imports chaos and protocol.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/mock"
	"github.com/callboard/callboard/chaos/soak/receiver"
	"github.com/callboard/callboard/chaos/soak/report"
)

// MinDuration is the shortest run, which has room for one of each fault.
const MinDuration = 10 * time.Second

// MinClusterSize is the fewest nodes in a cluster: one for each replica of a shard.
const MinClusterSize = checks.ReplicationFactor

// Options describe a run.
type Options struct {
	// Binary is the callboard under test.
	Binary string
	// Nodes is 1 for a single server, or at least MinClusterSize.
	Nodes int
	// Duration is how long the load lasts. Setting up and the last checks add some seconds.
	Duration time.Duration
	// Seed fixes the faults' schedule and each workload's choices, but not how they interleave.
	Seed uint64
	// Slack multiplies the time that the servers get for anything, on a machine that is busy.
	Slack int
	// InjectDiskErrors makes the disk faults inject write errors, even where a tmpfs could be mounted and filled.
	InjectDiskErrors bool
	// Progress receives a line of statistics every few seconds.
	Progress io.Writer
}

// A run is the state of one soak, which its workloads and faults share. It is safe for concurrent use.
type run struct {
	Options
	*recorder
	deployment        *deployment
	model, embeddings *mock.Backend
	receiver          *receiver.Receiver
	// fail ends the run. The first cause is the one reported.
	fail                    context.CancelCauseFunc
	tenantCount, traceCount atomic.Int64
	// permanentTenants are the tenants that last for the whole run. It is fixed once the workloads are set up.
	permanentTenants []tenant
}

// A round runs a workload for a few seconds. It checks its results and closes its sessions before it
// returns.
type round func(ctx context.Context, rng *rand.Rand) error

// A workload is one simulated client, which repeats its round for the whole of a phase.
type workload struct {
	round round
	// finalCheck, if there is one, checks what the workload has kept for the end of the run.
	finalCheck func(context.Context) error
}

// Run performs a soak. Once the servers have started it returns a report, even with an error. A broken
// guarantee is a *checks.Violation.
func Run(ctx context.Context, options Options) (_ *report.Report, err error) {
	r := &run{Options: options, recorder: newRecorder(options.Slack), deployment: new(deployment), model: mock.Model(), embeddings: mock.Embeddings()}
	defer r.model.Close()
	defer r.embeddings.Close()
	if r.receiver, err = receiver.Start(); err != nil {
		return nil, err
	}
	defer r.receiver.Close()
	defer func() { err = errors.Join(err, r.deployment.close()) }()
	if err := r.deployment.start(ctx, options, r.model.URL(), r.embeddings.URL()); err != nil {
		return nil, err
	}

	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	for _, watch := range []func(context.Context) error{r.watchScheduler, r.watchDisk, r.watchServers, r.watchFreeSpace, r.watchErasures} {
		watchers.Go(func() { r.failOnError(watch(watching)) })
	}
	var idle report.IdleUsage
	r.failOnError(r.runPhases(ctx, &idle))
	stopWatching()
	watchers.Wait()
	r.failOnError(r.sample())

	result := r.finishReport()
	result.Seed, result.Nodes, result.IdleUsage = r.Seed, r.Nodes, idle
	result.Disk.Method = report.Injected
	if r.deployment.tmpfs {
		result.Disk.Method = report.Tmpfs
	}
	if err = context.Cause(ctx); err != nil {
		result.Failure = err.Error()
		err = fmt.Errorf("with --nodes %d --seed %d --duration %v: %w", r.Nodes, r.Seed, r.Duration, r.deployment.withLogTails(err))
		result.Logs = r.deployment.quitAndCollectLogs()
	}
	return result, err
}

func (r *run) clustered() bool { return r.Nodes > 1 }

// failOnError ends the run if err is not nil.
func (r *run) failOnError(err error) {
	if err != nil {
		r.fail(err)
	}
}

// runPhases runs a phase with every fault, then a final phase, and then the closing checks. The final
// phase leaves the processes alone, since a restart would hide a leak and reset a breaker.
func (r *run) runPhases(ctx context.Context, idle *report.IdleUsage) error {
	workloads, err := r.setUpWorkloads(ctx)
	if err != nil {
		return err
	}
	rng := rand.New(rand.NewPCG(r.Seed, 0))
	faultPhase, last := planPhases(rng, r.Duration, r.clustered())
	if err := r.runPhase(ctx, rng, faultPhase, workloads); err != nil {
		return err
	}
	if idle.Before, err = r.measureBaseline(ctx); err != nil {
		return err
	}
	if err := r.runPhase(ctx, rng, last, append(workloads, workload{round: r.testBreakers})); err != nil {
		return err
	}
	for _, w := range workloads {
		if w.finalCheck != nil {
			if err := w.finalCheck(ctx); err != nil {
				return err
			}
		}
	}
	if err := r.awaitErasures(ctx); err != nil {
		return err
	}
	if err := r.checkLeaks(ctx, idle); err != nil || !r.clustered() {
		return err
	}
	return r.awaitConvergence(ctx)
}

// setUpWorkloads creates every workload and its tenants.
func (r *run) setUpWorkloads(ctx context.Context) (all []workload, err error) {
	for _, build := range []func(context.Context) ([]workload, error){r.durabilityWorkloads, r.fixEditWorkloads, r.sessionCapWorkloads, r.budgetWorkloads, r.heavyLoadWorkloads, r.tenantLifecycleWorkloads, r.erasureWorkloads, r.alertWorkloads} {
		workloads, err := build(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, workloads...)
	}
	return all, nil
}

// runPhase repeats each workload's round until the phase is over and its faults have been injected.
func (r *run) runPhase(ctx context.Context, rng *rand.Rand, p phase, workloads []workload) error {
	var over atomic.Bool
	var clients sync.WaitGroup
	for _, w := range workloads {
		own := forkRand(rng)
		clients.Go(func() {
			for !over.Load() && ctx.Err() == nil {
				r.failOnError(w.round(ctx, own))
				if r.clustered() { // Its nodes share one machine, and each does every write.
					sleep(ctx, randomDuration(own, 0, 3*time.Second))
				}
			}
		})
	}
	r.injectAll(ctx, p)
	over.Store(true)
	clients.Wait()
	return context.Cause(ctx)
}

// runConcurrently runs count copies of work, each with its own random generator, and waits for them.
func runConcurrently(rng *rand.Rand, count int, work func(n int, rng *rand.Rand)) {
	var group sync.WaitGroup
	for n := range count {
		own := forkRand(rng)
		group.Go(func() { work(n, own) })
	}
	group.Wait()
}

// forkRand returns a new random generator that is seeded from rng.
func forkRand(rng *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64())) }

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func randomDuration(rng *rand.Rand, minimum, maximum time.Duration) time.Duration {
	return minimum + time.Duration(rng.Int64N(int64(maximum-minimum)+1))
}

// sleep waits for a duration, and returns false if ctx has ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}
