package replica

import (
	"context"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// Log is a shard's replicated log. bus.Log is one, and documents each method.
type Log interface {
	Append(ctx context.Context, after uint64, record []byte) error
	Read(ctx context.Context, from uint64, use func(record []byte) error) error
}

// Replica is one node's copy of a shard. Position may be called at any time. The
// other methods are called one at a time, and not while a Writer is open.
type Replica struct {
	store *persistence.Store
	shard ident.Shard
	log   Log

	mu sync.Mutex
	at persistence.Position
	// leaseSeen is a time by which the last record's append had begun, or zero if it gave up the lease.
	leaseSeen time.Time
}

// Open returns the store's replica of a shard. Data that has no position yet, from a single
// node or a backup, is placed before the log's first record.
func Open(ctx context.Context, store *persistence.Store, shard ident.Shard, log Log) (*Replica, error) {
	r := &Replica{store: store, shard: shard, log: log, leaseSeen: time.Now()}
	at, known, err := store.Position(shard)
	r.at = at
	if known || err != nil {
		return r, err
	}
	transfer, err := store.Transfer(shard)
	if err != nil {
		return nil, err
	}
	defer transfer.Close()
	r.at.Hash, err = transfer.Digest(ctx)
	return r, err
}

// Position returns how much of the log the copy has applied.
func (r *Replica) Position() persistence.Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.at
}

// setPosition moves the copy. leased means that the owner of its last record may hold a lease.
func (r *Replica) setPosition(at persistence.Position, leased bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.at, r.leaseSeen = at, time.Time{}
	if leased {
		r.leaseSeen = time.Now()
	}
}

// Follow applies the log up to a sequence at least, or as far as this node has it.
func (r *Replica) Follow(ctx context.Context, upTo uint64) error {
	if r.Position().Partial {
		return ErrDetached
	}
	for before := r.Position().Seq; before < upTo; before = r.Position().Seq {
		if err := r.log.Read(ctx, before+1, r.apply); err != nil || r.Position().Seq == before {
			return err
		}
	}
	return nil
}

// apply writes the log's next record to the store.
func (r *Replica) apply(record []byte) error {
	at, entries, err := decode(record, r.Position())
	if err == nil {
		at, err = r.store.Apply(r.shard, at, entries)
	}
	if err == nil {
		r.setPosition(at, epochOf(record) != releasedEpoch)
	}
	return err
}

// Drop deletes the copy.
func (r *Replica) Drop() error {
	r.setPosition(persistence.Position{Partial: true}, true)
	return r.store.ClearShard(r.shard)
}

// Install replaces the copy with another node's, page by page until an empty one. The
// old copy is kept until the first page has come.
func (r *Replica) Install(next func() (persistence.Position, persistence.Page, error)) error {
	at, page, err := next()
	if err == nil {
		err = r.Drop()
	}
	for err == nil && len(page) > 0 {
		if err = r.store.InstallPage(r.shard, page); err == nil {
			_, page, err = next()
		}
	}
	if err == nil {
		err = r.store.SetPosition(r.shard, at)
	}
	if err == nil {
		r.setPosition(at, true)
	}
	return err
}
