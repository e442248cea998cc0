package replica

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

// memoryLog is a log that can lose acknowledgements.
type memoryLog struct {
	mu      sync.Mutex
	records [][]byte
	trimmed int
	// loseAck is the sequence of an append that is stored and reported as failed.
	loseAck int
}

func (l *memoryLog) Append(_ context.Context, after uint64, record []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if int(after) != len(l.records) || len(record) > bus.MaxRecord+recordHeaderSize {
		return bus.ErrRefused
	}
	if l.records = append(l.records, bytes.Clone(record)); len(l.records) == l.loseAck {
		return context.DeadlineExceeded
	}
	return nil
}

func (l *memoryLog) Read(_ context.Context, from uint64, use func([]byte) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := max(int(from)-1, l.trimmed)
	if at >= len(l.records) {
		return nil
	}
	return use(bytes.Clone(l.records[at]))
}

func (l *memoryLog) end() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return uint64(len(l.records))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newReplica(t testing.TB, log Log) *Replica {
	store, err := persistence.OpenInMemory()
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	r, err := Open(t.Context(), store, 0, log)
	must(t, err)
	return r
}

func claim(t testing.TB, r *Replica, log *memoryLog) *Writer {
	t.Helper()
	must(t, r.Follow(t.Context(), log.end()))
	w, err := r.Claim()
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func key(name string) persistence.Key {
	return persistence.TraceHeaders.Key(ident.Root(0), []byte(name))
}

func set(w *Writer, name string, size int) error {
	value := make([]byte, size)
	_, _ = rand.Read(value)
	return w.replica.store.WithCommitter(w, nil).Update(context.Background(), 0, func(b *persistence.Batch) error {
		b.Set(key(name), value)
		return nil
	})
}

// contents gives a replica's digest, and how many records it has.
func contents(t *testing.T, r *Replica) (digest uint64, records int) {
	transfer, err := r.store.Transfer(r.shard)
	must(t, err)
	defer transfer.Close()
	digest, err = transfer.Digest(t.Context())
	must(t, err)
	page, err := transfer.Next(1 << 30)
	must(t, err)
	return digest, len(page)
}

func TestAFollowerEndsUpIdenticalToItsOwner(t *testing.T) {
	log := new(memoryLog)
	owner, follower := newReplica(t, log), newReplica(t, log)
	w := claim(t, owner, log)
	var writers sync.WaitGroup
	for n := range 40 {
		writers.Go(func() {
			if err := set(w, string(rune('A'+n)), 1<<(n%22)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	must(t, follower.Follow(t.Context(), log.end()))
	want, _ := contents(t, owner)
	if got, records := contents(t, follower); got != want || records != 40 {
		t.Errorf("the follower has %d records, and digest %x against %x", records, got, want)
	}
}

func TestADeposedOwnerIsFenced(t *testing.T) {
	log := new(memoryLog)
	old := claim(t, newReplica(t, log), log)
	mark := old.Mark()
	must(t, set(old, "kept", 1))
	heir := newReplica(t, log)
	claim(t, heir, log)
	if early, late := old.Confirm(mark), old.Confirm(old.Mark()); early != nil || !errors.Is(late, persistence.ErrFenced) {
		t.Errorf("confirming before the takeover gave %v, and after it %v", early, late)
	}
	if err := set(old, "refused", 1); !errors.Is(err, persistence.ErrFenced) {
		t.Errorf("a write gave %v", err)
	}
	if _, records := contents(t, heir); records != 1 {
		t.Errorf("the heir has %d records", records)
	}
}

func TestALargeWriteIsAppliedWholeOrNotAtAll(t *testing.T) {
	const claimAndThreePieces = 4
	for lost, want := range map[int]int{claimAndThreePieces: 0, claimAndThreePieces + 1: 1} {
		log := &memoryLog{loseAck: lost}
		if err := set(claim(t, newReplica(t, log), log), "large", 2*bus.MaxRecord); !errors.Is(err, persistence.ErrUnknown) {
			t.Fatalf("a lost acknowledgement gave %v", err)
		}
		heir := newReplica(t, log)
		claim(t, heir, log)
		if _, records := contents(t, heir); records != want {
			t.Errorf("with the acknowledgement of record %d lost, the heir has %d records", lost, records)
		}
	}
}

func TestACopyBehindATrimmedLogIsReplaced(t *testing.T) {
	log := new(memoryLog)
	owner, late := newReplica(t, log), newReplica(t, log)
	w := claim(t, owner, log)
	for _, name := range []string{"a", "b", "c"} {
		must(t, set(w, name, 100))
	}
	log.trimmed = 2
	if err := late.Follow(t.Context(), log.end()); !errors.Is(err, ErrDetached) {
		t.Fatalf("following a trimmed log gave %v", err)
	}
	transfer, err := owner.store.Transfer(0)
	must(t, err)
	defer transfer.Close()
	must(t, set(w, "during the copy", 1))
	must(t, late.Install(func() (persistence.Position, persistence.Page, error) {
		page, err := transfer.Next(1)
		return transfer.Position, page, err
	}))
	must(t, late.Follow(t.Context(), log.end()))
	want, _ := contents(t, owner)
	if got, _ := contents(t, late); got != want {
		t.Errorf("digest %x, want %x", got, want)
	}
}

func TestEveryReplicaKnowsTheRecordThatEndedAPurge(t *testing.T) {
	log := new(memoryLog)
	owner, follower := newReplica(t, log), newReplica(t, log)
	w := claim(t, owner, log)
	must(t, set(w, "before", 8))
	if at := owner.Position(); at.Erased != 0 {
		t.Errorf("before any purge the position is %+v", at)
	}
	must(t, owner.store.WithCommitter(w, nil).Update(t.Context(), 0, func(b *persistence.Batch) error {
		b.Delete(persistence.Removals.Key(ident.Root(0), persistence.Number(1)))
		return nil
	}))
	purged := log.end()
	must(t, set(w, "after", 8))
	must(t, follower.Follow(t.Context(), log.end()))
	stored, _, err := follower.store.Position(0)
	must(t, err)
	if stored.Erased != purged || stored != owner.Position() {
		t.Errorf("the follower stored %+v and the owner is at %+v, want a purge at %d", stored, owner.Position(), purged)
	}
}

func TestNothingIsAppendedDuringAPause(t *testing.T) {
	log := new(memoryLog)
	w := claim(t, newReplica(t, log), log)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 50 {
				if err := set(w, "a", 8); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 50 {
		must(t, w.Pause(func() error {
			applied := w.replica.Position().Seq
			runtime.Gosched()
			if end := log.end(); end != applied {
				t.Errorf("the log ends at %d, and the paused owner has applied %d", end, applied)
			}
			return nil
		}))
	}
	writers.Wait()
}

func TestACopyOfAnotherLogIsDetected(t *testing.T) {
	log, other := new(memoryLog), new(memoryLog)
	r := newReplica(t, other)
	stray := claim(t, r, other)
	must(t, set(stray, "a", 8))
	must(t, stray.Close())
	w := claim(t, newReplica(t, log), log)
	must(t, errors.Join(set(w, "a", 8), set(w, "b", 8)))
	if r.log = log; !errors.Is(r.Follow(t.Context(), log.end()), ErrDetached) {
		t.Error("it followed a log that it was not made from")
	}
}
