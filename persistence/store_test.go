package persistence

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/protocol/ident"
)

func open(t *testing.T, fs vfs.FS) *Store {
	t.Helper()
	store, err := Open("store", Options{FS: fs})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func put(ctx context.Context, store *Store, key Key, value any) error {
	return store.Update(ctx, key.slot().Shard(), func(b *Batch) error {
		b.Put(key, value)
		return nil
	})
}

func TestAnAcknowledgedWriteSurvivesPowerLoss(t *testing.T) {
	fs, key := vfs.NewCrashableMem(), TraceHeaders.Key(ident.New(77))
	if err := put(t.Context(), open(t, fs), key, "kept"); err != nil {
		t.Fatal(err)
	}
	after := open(t, fs.CrashClone(vfs.CrashCloneCfg{}))
	if got, _, err := Load[string](reader{after.db, after.monitor}, key); got != "kept" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	fs := vfs.NewCrashableMem()
	if err := open(t, fs).writeFormatVersion(99); err != nil {
		t.Fatal(err)
	}
	if _, err := Open("store", Options{FS: fs.CrashClone(vfs.CrashCloneCfg{})}); err == nil || !strings.Contains(err.Error(), "format version 99") {
		t.Errorf("got %v", err)
	}
}

func TestAnUpdateStaysInItsShard(t *testing.T) {
	store := open(t, vfs.NewMem())
	own, foreign := TraceHeaders.Key(ident.New(0)), TraceHeaders.Key(ident.New(ident.SlotsPerShard))
	err := store.Update(t.Context(), 0, func(b *Batch) error {
		b.Set(own, nil)
		b.Set(foreign, nil)
		return nil
	})
	if _, found, _ := Load[any](reader{store.db, store.monitor}, own); err == nil || found {
		t.Errorf("got %v, and found is %v", err, found)
	}
}

// slowSync shows a batch at once and confirms it later, as Pebble does.
type slowSync struct {
	Committer
	synced chan struct{}
}

func (s slowSync) Commit(ctx context.Context, shard ident.Shard, batch *Batch) error {
	defer func() { <-s.synced }()
	return s.Committer.Commit(ctx, shard, batch)
}

func TestAReaderWaitsForTheSyncOfWhatItSees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, tenant := open(t, vfs.NewMem()), ident.New(5)
		slow := slowSync{store.committer, make(chan struct{})}
		store.committer = slow
		go func() { _ = put(t.Context(), store, TraceHeaders.Key(tenant), 1) }()
		synctest.Wait()
		gaveUp, cancel := context.WithCancel(t.Context())
		cancel()
		read := func(ctx context.Context, slot ident.Slot) error {
			return store.Read(ctx, slot, func(Reader) error { return nil })
		}
		if own, other := read(gaveUp, 5), read(gaveUp, 6); !errors.Is(own, context.Canceled) || other != nil {
			t.Errorf("before the sync: %v in the slot, %v in another", own, other)
		}
		if _, err := store.SnapshotShard(gaveUp, 0); !errors.Is(err, context.Canceled) {
			t.Errorf("before the sync: %v in the whole shard", err)
		}
		close(slow.synced)
		if err := read(t.Context(), 5); err != nil {
			t.Error(err)
		}
	})
}
