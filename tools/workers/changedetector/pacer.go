package changedetector

import (
	"time"

	"github.com/callboard/callboard/persistence/changes"
)

const (
	// A pass waits until no trace has been indexed for quietPeriod, so that it sees the whole of a
	// burst, or at most for maxQuietWait.
	quietPeriod  = 400 * time.Millisecond
	maxQuietWait = 5 * time.Second
	// maxPassTime is the processor time after which a pass starts no further workflow.
	maxPassTime = time.Second
	// Over time the detector works for one part in restFactor. It may run ahead of that by
	// burstCredit of work, so that the end of an import is examined at once.
	restFactor  = 30
	burstCredit = 4 * time.Second
	// reindexWait is how soon a pass is tried again while the index is being rebuilt.
	reindexWait = time.Second
	// pollInterval and maxPollInterval bound the pause after a read of the queue.
	pollInterval    = 200 * time.Millisecond
	maxPollInterval = 2 * time.Second
)

// pacer decides when a pass may run. It limits the detector's share of a processor with a token
// bucket, in the form of the generic cell rate algorithm.
type pacer struct {
	// restedAt is when all the work so far will have been made up for by rest.
	restedAt time.Time
	// notBefore is when the queue may next be read.
	notBefore time.Time
}

// due returns when to run a pass for the pending work. indexing says that more is on its way.
// A pass in the middle of a burst may not use the credit, which is kept for the burst's end.
func (p *pacer) due(now time.Time, pending changes.Pending, indexing bool) time.Time {
	quietAt := pending.Last.Go().Add(quietPeriod)
	switch {
	case indexing:
		quietAt = now.Add(quietPeriod)
	case pending.Last.Go().After(now.Add(quietPeriod)): // It was queued by a node whose clock is ahead.
		quietAt = now
	}
	afterBurst := later(quietAt, p.restedAt.Add(-restFactor*burstCredit))
	duringBurst := later(pending.First.Go().Add(maxQuietWait), p.restedAt)
	if duringBurst.Before(afterBurst) {
		return duringBurst
	}
	return afterBurst
}

// postpone sets when the queue may next be read, after a read that found no pass due.
func (p *pacer) postpone(now time.Time, readTime time.Duration) {
	p.notBefore = now.Add(min(max(pollInterval, restFactor*readTime), maxPollInterval))
}

// charge records the work of a pass that has just ended.
func (p *pacer) charge(now time.Time, cost time.Duration) {
	p.restedAt = later(p.restedAt, now).Add(restFactor * cost)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
