package triage

import (
	"cmp"
	"slices"
	"time"
)

const (
	// MinTraces is how many traces an incident needs before it gets a fix.
	MinTraces = 3
	// DraftsPerDay is how many drafts small incidents may add to a workflow in 24 hours.
	DraftsPerDay = 20
	// An incident is small unless it has minLargeTraces, and largeFactor times as many as those
	// that fill the quota.
	minLargeTraces = 10
	largeFactor    = 3
)

var severities = []string{"low", "medium", "high", "critical"}

// Request describes an incident that waits for an investigation.
type Request struct {
	Workflow, Severity string
	Count              int
	IsChange           bool
	// HasFix means that the investigation would only bring a draft up to date.
	HasFix bool
}

func (r Request) rank() int { return slices.Index(severities, r.Severity) }

// MoreUrgent orders requests: those with no fix first, and then by severity and by size.
func MoreUrgent(a, b Request) int {
	if a.HasFix != b.HasFix {
		if b.HasFix {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(b.Count, a.Count))
}

// Order returns the items in the order of their investigation, which is round-robin between
// workflows: the most urgent item of each workflow, then the second of each, and so on.
func Order[T any](items []T, request func(T) Request) []T {
	items = slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return MoreUrgent(request(a), request(b)) })
	var rounds [][]T
	turns := map[string]int{}
	for _, item := range items {
		workflow := request(item).Workflow
		round := turns[workflow]
		turns[workflow]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], item)
	}
	return slices.Concat(rounds...)
}

// Quota limits the new drafts of one workflow. It holds the trace count of each incident that got
// a draft in the last 24 hours.
type Quota []int

// Admit reports whether an incident may get a draft, and counts it if so. Past DraftsPerDay it
// admits a change, and an incident that is much larger than those drafts, or larger and severe.
func (q *Quota) Admit(r Request) bool {
	comparable := 0
	for _, count := range *q {
		isSevere := r.rank() >= slices.Index(severities, "high")
		if r.Count < minLargeTraces || count >= r.Count || !isSevere && largeFactor*count > r.Count {
			comparable++
		}
	}
	if comparable >= DraftsPerDay && !r.IsChange {
		return false
	}
	*q = append(*q, r.Count)
	return true
}

const (
	// settleTime is how long a workflow must get no trace before its drafts catch up.
	settleTime = time.Second
	// maxStaleTime is how long a draft that is off by notableGrowth waits for that.
	maxStaleTime  = time.Minute
	notableGrowth = 1.05
	// maxBackoff bounds the wait between updates that change a draft's counts only slightly.
	maxBackoff = time.Hour
)

// Backoff spaces out the investigations that keep one draft up to date. The zero value is ready.
type Backoff struct {
	last time.Time
	wait time.Duration
}

// Due returns when to update a draft that was written from one rate, if its incident has another.
// That is at once if a count has doubled, and otherwise when the workflow has gone quiet or the
// draft has been stale for long. Slight changes also wait for the back-off.
func (b Backoff) Due(written, current Rate, lastArrival time.Time) time.Time {
	ratio := func(x, y int) float64 { return float64(max(x, y)) / float64(max(min(x, y), 1)) }
	growth := max(ratio(written.Failing, current.Failing), ratio(written.Traces, current.Traces))
	if growth >= 2 {
		return time.Time{}
	}
	earliest := b.last
	if growth < notableGrowth {
		earliest = b.last.Add(b.wait)
	}
	settled := lastArrival.Add(settleTime)
	return earliest.Add(min(max(settled.Sub(earliest), 0), maxStaleTime))
}

// After returns the back-off that follows an investigation. The wait doubles while slight updates
// follow each other closely, and starts again after any other.
func (b Backoff) After(now time.Time, written, current Rate) Backoff {
	isSlight := float64(current.Traces) < notableGrowth*float64(written.Traces)
	if !isSlight || now.Sub(b.last) > 2*b.wait+maxStaleTime {
		return Backoff{now, settleTime}
	}
	return Backoff{now, min(2*b.wait, maxBackoff)}
}
