package persistence

import (
	"context"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
)

// Snapshot is a consistent, read-only view of the store at one moment. It may be read
// concurrently. It holds back the removal of deleted data, so close it soon.
type Snapshot struct {
	reader
	snapshot       *pebble.Snapshot
	pendingCommits []chan struct{}
}

// Snapshot returns a view in which everything in the slot is durable.
func (s *Store) Snapshot(ctx context.Context, slot ident.Slot) (*Snapshot, error) {
	return waitDurableOrClose(ctx, s.SnapshotNoWait(slot))
}

// SnapshotShard returns a view in which everything in the shard is durable.
func (s *Store) SnapshotShard(ctx context.Context, shard ident.Shard) (*Snapshot, error) {
	first := shard.FirstSlot()
	snapshot := s.SnapshotNoWait(first)
	for slot := first + 1; slot < first+ident.SlotsPerShard; slot++ {
		snapshot.pendingCommits = append(snapshot.pendingCommits, s.inFlight[slot].list()...)
	}
	return waitDurableOrClose(ctx, snapshot)
}

func waitDurableOrClose(ctx context.Context, snapshot *Snapshot) (*Snapshot, error) {
	if err := snapshot.WaitDurable(ctx); err != nil {
		snapshot.Close()
		return nil, err
	}
	return snapshot, nil
}

// Read calls use with a Snapshot of the slot.
func (s *Store) Read(ctx context.Context, slot ident.Slot, use func(Reader) error) error {
	snapshot, err := s.Snapshot(ctx, slot)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return use(snapshot)
}

// SnapshotNoWait returns a view at once, for callers that hold a lock. It may show commits
// that are not yet durable, so nothing read from it may be reported before WaitDurable
// returns.
func (s *Store) SnapshotNoWait(slot ident.Slot) *Snapshot {
	snapshot := s.db.NewSnapshot()
	captured := &Snapshot{reader: reader{snapshot, s.monitor}, snapshot: snapshot}
	if s.inFlight != nil {
		captured.pendingCommits = s.inFlight[slot].list()
	}
	return captured
}

// WaitDurable waits until a crash can take back nothing that the snapshot shows.
// Pebble makes a batch visible before its fsync ends.
func (s *Snapshot) WaitDurable(ctx context.Context) error {
	for _, synced := range s.pendingCommits {
		select {
		case <-synced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Close releases the snapshot.
func (s *Snapshot) Close() { _ = s.snapshot.Close() } // It fails only if closed twice.

// inFlightCommits lists the commits under way in one slot. Each channel closes when its
// commit has ended.
type inFlightCommits struct {
	mu      sync.Mutex
	commits []chan struct{}
}

func (u *inFlightCommits) add(commit chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.commits = append(u.commits, commit)
}

func (u *inFlightCommits) remove(commit chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.commits = slices.DeleteFunc(u.commits, func(c chan struct{}) bool { return c == commit })
}

func (u *inFlightCommits) list() []chan struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.commits)
}
