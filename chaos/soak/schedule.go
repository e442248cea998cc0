package soak

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/soak/report"
)

// A phase is a part of the run, with each fault group's injections in order of time.
type phase struct {
	length     time.Duration
	injections map[*faultGroup][]injection
	// hasNodeFaults is set if it has faults of processes.
	hasNodeFaults bool
}

// An injection is one fault at one time.
type injection struct {
	*fault
	// node is taken modulo the number of nodes, which may have grown by then.
	node       int
	at, length time.Duration
}

const (
	// minFinalPhase lets a breaker open and close in the final phase.
	minFinalPhase = 12 * time.Second
	// minClusterFaultInterval has room for an election.
	minClusterFaultInterval = 12 * time.Second
	// minDurationToAddNode is the shortest run with room for a new node to take its share of the shards.
	minDurationToAddNode = 3 * time.Minute
)

// planPhases draws the whole schedule of faults. The last phase is about an eighth of the run.
func planPhases(rng *rand.Rand, duration time.Duration, clustered bool) (faultPhase, last phase) {
	last = phase{max(duration/8, min(duration/2, minFinalPhase)), map[*faultGroup][]injection{}, false}
	faultPhase = phase{duration - last.length, map[*faultGroup][]injection{}, true}
	disks, diskTime := planDiskFaults(rng, faultPhase.length, clustered)
	remaining := max(faultPhase.length-diskTime, faultPhase.length/2)
	if clustered {
		scheduled := clusterFaults.schedule(rng, remaining)
		if duration >= minDurationToAddNode {
			// The node comes in the first half, so that faults strike while it takes its share.
			before := rng.IntN(len(scheduled) / 2)
			scheduled = slices.Insert(scheduled, before, injection{fault: addNodeFault, at: scheduled[before].at})
		}
		faultPhase.injections[clusterFaults] = interleave(rng, scheduled, disks, clustered)
	} else {
		faultPhase.injections[processFaults] = interleave(rng, processFaults.schedule(rng, remaining), disks, clustered)
	}
	for _, g := range sharedFaultGroups {
		faultPhase.injections[g], last.injections[g] = g.schedule(rng, faultPhase.length), g.schedule(rng, last.length)
	}
	faultPhase.injections[receiverFaults] = receiverFaults.schedule(rng, faultPhase.length)
	return faultPhase, last
}

// diskFaultPeriod is how often each disk fault comes. They are rarer than the rest, since they take longer.
const diskFaultPeriod = 4 * time.Minute

// planDiskFaults returns at least one of each disk fault, without times, and how long they all take.
func planDiskFaults(rng *rand.Rand, faultPhase time.Duration, clustered bool) (faults []injection, total time.Duration) {
	for range max(1, faultPhase/diskFaultPeriod) {
		brief := injection{fault: briefFullDisk, node: rng.Int(), length: randomDuration(rng, 2*time.Millisecond, 50*time.Millisecond)}
		long := injection{fault: longFullDisk, node: rng.Int(), length: min(faultPhase/6, randomDuration(rng, 20*time.Second, 40*time.Second))}
		faults = append(faults, brief, long)
		total += brief.withRecovery(clustered) + long.withRecovery(clustered)
	}
	return faults, total
}

// withRecovery returns the time that the schedule sets aside for a disk fault and the recovery from
// it.
func (i injection) withRecovery(clustered bool) time.Duration {
	if clustered {
		return i.length + 8*time.Second
	}
	return i.length + time.Second
}

// interleave inserts each disk fault at a random place, and delays the faults after it.
func interleave(rng *rand.Rand, scheduled, disks []injection, clustered bool) []injection {
	for _, disk := range disks {
		place := rng.IntN(len(scheduled))
		disk.at = scheduled[place].at
		for n := place; n < len(scheduled); n++ {
			scheduled[n].at += disk.withRecovery(clustered)
		}
		scheduled = slices.Insert(scheduled, place, disk)
	}
	return scheduled
}

// schedule returns one injection for each interval of a phase of that length. It goes through the
// group's faults, each repeated by its weight, in an order that is shuffled for each pass. A short
// phase has shorter intervals, so that it still gets one whole pass, unless they would be too short
// for a cluster.
func (g *faultGroup) schedule(rng *rand.Rand, length time.Duration) (scheduled []injection) {
	var weighted []*fault
	for _, f := range g.faults {
		weighted = append(weighted, slices.Repeat([]*fault{&f}, f.weight)...)
	}
	interval := min(g.interval, length/time.Duration(len(weighted)))
	if g == clusterFaults {
		interval = max(interval, min(length, minClusterFaultInterval))
	}
	for n := range int(length / interval) {
		if n%len(weighted) == 0 {
			rng.Shuffle(len(weighted), func(i, j int) { weighted[i], weighted[j] = weighted[j], weighted[i] })
		}
		at := time.Duration(n)*interval + randomDuration(rng, 0, interval/2)
		scheduled = append(scheduled, injection{weighted[n%len(weighted)], rng.Int(), at, randomDuration(rng, interval/10, interval*3/4)})
	}
	return scheduled
}

// minFaultGap is the least time between two faults of a group that has fallen behind.
const minFaultGap = 200 * time.Millisecond

// injectAll injects a phase's faults on schedule, and returns when the phase is over. A group that is
// late skips nothing.
func (r *run) injectAll(ctx context.Context, p phase) {
	began := r.now()
	during, cancel := context.WithTimeout(ctx, p.length)
	defer cancel()
	var running sync.WaitGroup
	for g, injections := range p.injections {
		running.Go(func() {
			for _, next := range injections {
				if !sleep(ctx, max(began+next.at-r.now(), minFaultGap)) {
					return
				}
				from := r.now()
				nodes := r.deployment.allNodes()
				next.node %= len(nodes)
				end := func() {}
				if g == processFaults || g == clusterFaults {
					end = r.beginInterval(&r.faultTimeline.NodeFaults)
				}
				r.failOnError(next.inject(ctx, faultTarget{r, nodes[next.node], next.length, during, p.hasNodeFaults}))
				end()
				r.locked(func() {
					r.report.Faults = append(r.report.Faults, report.Fault{Name: next.name, Group: g.name, Node: next.node, From: from.Seconds(), To: r.now().Seconds()})
				})
			}
		})
	}
	running.Wait()
	<-during.Done()
}
