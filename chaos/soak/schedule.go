package soak

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/soak/report"
)

// A stretch is a part of the run, with the faults of each lane in order.
type stretch struct {
	length time.Duration
	lanes  map[*lane][]injection
	// disturbed is set if it has faults of processes.
	disturbed bool
}

// An injection is one fault at one time.
type injection struct {
	*fault
	// node is taken modulo the number of nodes, which may have grown by then.
	node       int
	at, length time.Duration
}

const (
	// shortestLast lets a breaker open and close in the last stretch.
	shortestLast = 12 * time.Second
	// shortestHarm has room for an election, and shortestGrowth for a new node to take its share.
	shortestHarm   = 12 * time.Second
	shortestGrowth = 3 * time.Minute
)

// plan is the whole schedule. The last stretch is about an eighth of the run.
func plan(rng *rand.Rand, duration time.Duration, clustered bool) (storm, last stretch) {
	last = stretch{max(duration/8, min(duration/2, shortestLast)), map[*lane][]injection{}, false}
	storm = stretch{duration - last.length, map[*lane][]injection{}, true}
	disks, diskTime := planDiskFaults(rng, storm.length, clustered)
	remaining := max(storm.length-diskTime, storm.length/2)
	if clustered {
		dealt := members.deal(rng, remaining)
		if duration >= shortestGrowth {
			// The node comes in the first half, so that faults strike while it takes its share.
			before := rng.IntN(len(dealt) / 2)
			dealt = slices.Insert(dealt, before, injection{fault: growth, at: dealt[before].at})
		}
		storm.lanes[members] = interleave(rng, dealt, disks, clustered)
	} else {
		storm.lanes[processes] = interleave(rng, processes.deal(rng, remaining), disks, clustered)
	}
	for _, l := range lanes {
		storm.lanes[l], last.lanes[l] = l.deal(rng, storm.length), l.deal(rng, last.length)
	}
	return storm, last
}

// diskFaultPeriod is how often each disk fault comes. They are rarer than the rest, since they take longer.
const diskFaultPeriod = 4 * time.Minute

// planDiskFaults returns at least one of each disk fault, without times, and how long they all take.
func planDiskFaults(rng *rand.Rand, storm time.Duration, clustered bool) (faults []injection, total time.Duration) {
	for range max(1, storm/diskFaultPeriod) {
		brief := injection{fault: briefFullDisk, node: rng.Int(), length: between(rng, 2*time.Millisecond, 50*time.Millisecond)}
		long := injection{fault: longFullDisk, node: rng.Int(), length: min(storm/6, between(rng, 20*time.Second, 40*time.Second))}
		faults = append(faults, brief, long)
		total += brief.withRecovery(clustered) + long.withRecovery(clustered)
	}
	return faults, total
}

// withRecovery is the time that the schedule sets aside for a disk fault.
func (i injection) withRecovery(clustered bool) time.Duration {
	if clustered {
		return i.length + 8*time.Second
	}
	return i.length + time.Second
}

// interleave inserts each disk fault at a random place, and delays the faults after it.
func interleave(rng *rand.Rand, dealt, disks []injection, clustered bool) []injection {
	for _, disk := range disks {
		place := rng.IntN(len(dealt))
		disk.at = dealt[place].at
		for n := place; n < len(dealt); n++ {
			dealt[n].at += disk.withRecovery(clustered)
		}
		dealt = slices.Insert(dealt, place, disk)
	}
	return dealt
}

// deal goes through shuffled decks of the lane's faults, one fault to a slot. A short
// stretch has shorter slots, so that it still gets a whole deck, unless they would
// be too short for a cluster.
func (l *lane) deal(rng *rand.Rand, length time.Duration) (dealt []injection) {
	var deck []*fault
	for _, f := range l.faults {
		deck = append(deck, slices.Repeat([]*fault{&f}, f.copies)...)
	}
	slot := min(l.slot, length/time.Duration(len(deck)))
	if l == members {
		slot = max(slot, min(length, shortestHarm))
	}
	for n := range int(length / slot) {
		if n%len(deck) == 0 {
			rng.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		at := time.Duration(n)*slot + between(rng, 0, slot/2)
		dealt = append(dealt, injection{deck[n%len(deck)], rng.Int(), at, between(rng, slot/10, slot*3/4)})
	}
	return dealt
}

// breather is the least time between two faults of a lane that has fallen behind.
const breather = 200 * time.Millisecond

// injectAll returns when the stretch is over. A lane that is late skips nothing.
func (r *run) injectAll(ctx context.Context, s stretch) {
	began := r.now()
	during, cancel := context.WithTimeout(ctx, s.length)
	defer cancel()
	var group sync.WaitGroup
	for l, injections := range s.lanes {
		group.Go(func() {
			for _, next := range injections {
				if !pause(ctx, max(began+next.at-r.now(), breather)) {
					return
				}
				from := r.now()
				nodes := r.fleet.all()
				next.node %= len(nodes)
				end := func() {}
				if l == processes || l == members {
					end = r.begin(&r.excuses.NodeFaults)
				}
				r.check(next.inject(ctx, target{r, nodes[next.node], next.length, during, s.disturbed}))
				end()
				r.locked(func() {
					r.found.Faults = append(r.found.Faults, report.Fault{Name: next.name, Lane: l.name, Node: next.node, From: from.Seconds(), To: r.now().Seconds()})
				})
			}
		})
	}
	group.Wait()
	<-during.Done()
}
