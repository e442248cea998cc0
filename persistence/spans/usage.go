package spans

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// usageCounter counts the bytes of a project's chunks, dictionaries and annotations, and holds them to a limit.
//
// The stored count is the sum of a few stripes. A commit takes a stripe that no other
// is using, and sets it in the batch that adds or removes the rows. So the sum is
// exact after any crash, and commits still share an fsync, which they could not if
// each had to wait for the last one's total. A stripe by itself may be negative.
type usageCounter struct {
	store   *persistence.Store
	project ident.ID

	loading sync.Mutex
	loaded  bool

	mu       sync.Mutex
	free     []stripe
	next     uint64 // No stripe has this number or a later one.
	stored   int64  // The sum of all stripes, idle or in use.
	reserved int64  // Admitted, and not yet in a stripe.
}

// stripe is one of the stored counters whose sum is a project's stored bytes.
type stripe struct {
	number uint64
	bytes  int64
}

// StoredBytes returns the size of a project's chunks, dictionaries and annotations.
func StoredBytes(r persistence.Reader, project ident.ID) (bytes int64, err error) {
	err = scanStripes(r, project, func(l stripe) { bytes += l.bytes })
	return bytes, err
}

func scanStripes(r persistence.Reader, project ident.ID, use func(stripe)) error {
	return r.Scan(persistence.Usage.Key(project), func(key persistence.Key, value []byte) error {
		bytes, err := decodeStripe(value)
		use(stripe{binary.BigEndian.Uint64(key.Suffix()), bytes})
		return err
	})
}

func decodeStripe(value []byte) (int64, error) {
	bytes, size := binary.Varint(value)
	if size <= 0 {
		return 0, persistence.Damaged(errors.New("the count of a project's stored bytes is cut short"))
	}
	return bytes, nil
}

// load reads the stripes, once, before the first is in use.
func (m *usageCounter) load(ctx context.Context) error {
	m.loading.Lock()
	defer m.loading.Unlock()
	if m.loaded {
		return nil
	}
	m.free, m.next, m.stored = nil, 0, 0
	err := m.store.Read(ctx, m.project.Slot(), func(r persistence.Reader) error {
		return scanStripes(r, m.project, func(l stripe) {
			m.free, m.next, m.stored = append(m.free, l), l.number+1, m.stored+l.bytes
		})
	})
	m.loaded = err == nil
	return err
}

// reserve sets bytes aside for a write, unless they would take the project past the limit.
// Each byte must be given back, by update or by release.
func (m *usageCounter) reserve(ctx context.Context, size, limit int64) error {
	if err := m.load(ctx); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if used := m.stored + m.reserved; size > 0 && used+size > limit {
		err := fault.New(fault.Conflict, "This project holds %d bytes, and %d more would pass its storage_bytes limit of %d. "+
			"Nothing was stored: an administrator can delete traces or raise the limit.", used, size, limit)
		err.Reason = fault.StorageFull
		return err
	}
	m.reserved += size
	return nil
}

// release gives back reserved bytes that were not written.
func (m *usageCounter) release(reserved int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reserved -= reserved
}

// update commits a batch and counts its rows, in place of the bytes that were
// reserved for it. Those are given back whatever the outcome.
func (m *usageCounter) update(ctx context.Context, reserved int64, build func(*countingBatch) error) error {
	if err := m.load(ctx); err != nil {
		return err // A reservation would have loaded it, so there is none.
	}
	acquired := m.acquireStripe()
	bytes := acquired.bytes
	defer func() { m.releaseStripe(acquired, bytes, reserved) }()

	key := persistence.Usage.Key(m.project, persistence.Number(acquired.number))
	var counting countingBatch
	err := m.store.ForTenant(m.project).Update(ctx, func(b *persistence.Batch) error {
		// The store has the last word: a commit that was not confirmed may have been applied.
		_, err := b.View(key, func(value []byte) (err error) {
			bytes, err = decodeStripe(value)
			return err
		})
		counting.Batch = b
		if err == nil {
			err = build(&counting)
		}
		if counting.growth != 0 {
			b.Set(key, binary.AppendVarint(nil, bytes+counting.growth))
		}
		return err
	})
	if err == nil {
		bytes += counting.growth
	}
	return err
}

// acquireStripe takes a stripe that no other commit is using, or makes a new one.
func (m *usageCounter) acquireStripe() (l stripe) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := len(m.free) - 1; last >= 0 {
		l, m.free = m.free[last], m.free[:last]
		return l
	}
	m.next++
	return stripe{number: m.next - 1}
}

// releaseStripe returns a stripe with its new value, and gives back the bytes that were
// reserved for its commit.
func (m *usageCounter) releaseStripe(acquired stripe, bytes, reserved int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.free = append(m.free, stripe{acquired.number, bytes})
	m.stored, m.reserved = m.stored+bytes-acquired.bytes, m.reserved-reserved
}

// countingBatch is a batch that counts the bytes of the chunks, dictionary entries and
// annotations that it writes and deletes. A batch does not see its own changes, so it must
// not read a row that it has changed.
type countingBatch struct {
	*persistence.Batch
	*chunkChanges // Set by updateTraces.
	growth        int64
}

// addRow stores a row under a key that is new.
func (b *countingBatch) addRow(key persistence.Key, value []byte) {
	b.Set(key, value)
	b.growth += int64(len(value))
}

// setRow stores a row under a key that may be in use.
func (b *countingBatch) setRow(key persistence.Key, value []byte) error {
	b.addRow(key, value)
	_, err := b.View(key, func(old []byte) error {
		b.growth -= int64(len(old))
		return nil
	})
	return err
}

// deleteRow deletes a row that has that value.
func (b *countingBatch) deleteRow(key persistence.Key, value []byte) {
	b.DeleteSized(key, len(value))
	b.growth -= int64(len(value))
}

// deleteRows deletes every row with the prefix.
func (b *countingBatch) deleteRows(prefix persistence.Key) error {
	return b.Scan(prefix, func(key persistence.Key, value []byte) error {
		b.deleteRow(key, value)
		return nil
	})
}
