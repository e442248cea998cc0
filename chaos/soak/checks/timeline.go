package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// Forever is the end of an Interval that has not ended yet.
	Forever time.Duration = math.MaxInt64
	// crashLossWindow is the age up to which a killed server may lose changes to sessions and budgets.
	crashLossWindow = 2 * time.Second
)

// An Interval is a period of time, counted from the start of the run on one monotonic clock.
type Interval struct{ From, To time.Duration }

func (s Interval) String() string {
	return fmt.Sprintf("%.3f s to %.3f s", s.From.Seconds(), s.To.Seconds())
}

// A Timeline records when faults were active, so that checks do not hold that time against the server.
type Timeline struct {
	// Kills run from just before each kill -9 until the server is ready again.
	Kills []Interval
	// Outages are when the server could not work or be reached: it was down or frozen, its connections
	// were held, or the machine's processors or disk stalled. They may overlap, and are in any order.
	Outages []Interval
	// Freezes are when one node of a cluster was frozen. They count as outages for the requests at that
	// node, but not for a failover.
	Freezes []Interval
	// NodeFaults are the faults of processes, disks and partitions, each until the servers had recovered.
	NodeFaults []Interval
	// DiskFaults are the NodeFaults in which a disk was full, so that ingest could be refused.
	DiskFaults []Interval
	// Slack multiplies each limit on how long the server may take, and no other.
	Slack int
}

// Exceeded reports whether the server's uptime within an interval is over the limit, multiplied by
// Slack.
func (t Timeline) Exceeded(interval Interval, limit time.Duration) bool {
	limit *= time.Duration(max(t.Slack, 1))
	return interval.To-interval.From > limit && t.Uptime(interval) > limit
}

// Uptime returns how much of an interval no outage covers.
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

// withFreezes returns a timeline in which freezes count as outages.
func (t Timeline) withFreezes() Timeline {
	return Timeline{Outages: slices.Concat(t.Outages, t.Freezes), Slack: t.Slack}
}

// mayForget reports whether a change to sessions or budgets, made at some moment of an interval, may
// have been undone by a kill no later than by.
func (t Timeline) mayForget(change Interval, by time.Duration) bool {
	return slices.ContainsFunc(t.Kills, func(kill Interval) bool {
		return kill.To >= change.From && kill.From <= by && t.Uptime(Interval{change.To, kill.From}) <= crashLossWindow
	})
}
