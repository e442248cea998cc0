package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// Forever ends a Span that is still going on.
	Forever time.Duration = math.MaxInt64
	// crashLossWindow is how much of its sessions and budgets a killed server may forget.
	crashLossWindow = 2 * time.Second
)

// A Interval is a stretch of time, counted from the start of the run on one monotonic clock.
type Interval struct{ From, To time.Duration }

func (s Interval) String() string {
	return fmt.Sprintf("%.3f s to %.3f s", s.From.Seconds(), s.To.Seconds())
}

// A Timeline holds what excuses the server.
type Timeline struct {
	// Kills run from just before each kill -9 until the server is ready again.
	Kills []Interval
	// Outages are when the server could not work or be heard: it was down or frozen,
	// its connections were held, or the machine's processors or disk stalled.
	// They may overlap, and are in any order.
	Outages []Interval
	// Freezes are when one node of a cluster was frozen. They excuse the requests that
	// it had, and not the other nodes.
	Freezes []Interval
	// NodeFaults are the faults of processes, disks and partitions, each until the servers had recovered.
	NodeFaults []Interval
	// DiskFaults are the NodeFaults in which a disk was full, so that ingest could be refused.
	DiskFaults []Interval
	// Slack multiplies each limit on how long the server may take, and no other.
	Slack int
}

// Exceeded reports whether the server could work for more of a span than a limit allows.
func (t Timeline) Exceeded(interval Interval, limit time.Duration) bool {
	limit *= time.Duration(max(t.Slack, 1))
	return interval.To-interval.From > limit && t.Uptime(interval) > limit
}

// Uptime is the part of a span that no halt covers.
func (t Timeline) Uptime(interval Interval) time.Duration {
	var within []Interval
	for _, outage := range t.Outages {
		if outage.From < interval.To && outage.To > interval.From {
			within = append(within, outage)
		}
	}
	slices.SortFunc(within, func(a, b Interval) int { return cmp.Compare(a.From, b.From) })
	uptime, reached := time.Duration(0), interval.From
	for _, outage := range within {
		uptime += max(outage.From-reached, 0)
		reached = max(reached, outage.To)
	}
	return uptime + max(interval.To-reached, 0)
}

// WithDiskFaults returns a timeline in which the time of a disk fault does not count either.
func (t Timeline) WithDiskFaults() Timeline {
	return Timeline{Outages: slices.Concat(t.Outages, t.DiskFaults), Slack: t.Slack}
}

func (t Timeline) withFreezes() Timeline {
	return Timeline{Outages: slices.Concat(t.Outages, t.Freezes), Slack: t.Slack}
}

// mayForget reports whether a change to sessions or budgets, made at some moment
// of a span, may have been undone by a kill no later than by.
func (t Timeline) mayForget(change Interval, by time.Duration) bool {
	return slices.ContainsFunc(t.Kills, func(kill Interval) bool {
		return kill.To >= change.From && kill.From <= by && t.Uptime(Interval{change.To, kill.From}) <= crashLossWindow
	})
}
