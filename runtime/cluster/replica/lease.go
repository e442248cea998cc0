package replica

import (
	"errors"
	"time"
)

const (
	// LeaseTerm is how long after the start of a successful append its writer may answer as the
	// shard's owner without another.
	LeaseTerm = 1500 * time.Millisecond
	// LeaseWait is how long after it has seen a record a node waits before it claims the shard. That
	// outlasts the record's lease if no node's clock runs more than 10% faster than another's.
	LeaseWait = LeaseTerm * 11 / 10
	// releasedEpoch is the epoch of the record with which an owner gives up its lease.
	releasedEpoch = 0
)

// HoldsLease reports whether no other node can have claimed the shard yet.
func (w *Writer) HoldsLease() bool {
	until, now := w.leaseEnd.Load(), time.Now()
	// The monotonic clock stops while a machine sleeps, and the wall clock can be set back. Neither may extend a lease.
	return until != nil && now.Before(*until) && now.Round(0).Before(until.Round(0))
}

// Release ends the term as Close does, and then tells the next owner that it need not wait for the
// lease. No commit may be waiting.
func (w *Writer) Release() error {
	w.fail(errClosed)
	<-w.Ended
	if !errors.Is(w.failure, errClosed) {
		return w.Close()
	}
	return errors.Join(w.append(releasedEpoch, nil), w.Close())
}

// MayClaim reports whether the lease of the last record in the copy has surely ended. A claim names
// that record, so it fails if a later one has renewed the lease.
func (r *Replica) MayClaim() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.at.Seq == 0 || time.Since(r.leaseSeen) >= LeaseWait
}
