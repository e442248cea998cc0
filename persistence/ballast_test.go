package persistence

import (
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/callboard/callboard/protocol/ident"
)

// nearlyFullFS is a disk whose free space another process can take. Only removing a
// ballast file then makes room.
type nearlyFullFS struct {
	vfs.FS
	free atomic.Int64
}

func newCrowdedFS(free int64) *nearlyFullFS {
	fs := new(nearlyFullFS)
	fs.free.Store(free)
	fs.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if fs.free.Load() == 0 && (op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpCreate) {
			return syscall.ENOSPC
		}
		return nil
	}))
	return fs
}

func (fs *nearlyFullFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: uint64(fs.free.Load())}, nil
}

func (fs *nearlyFullFS) Remove(path string) error {
	err := fs.FS.Remove(path)
	if err == nil && strings.Contains(path, "ballast") {
		fs.free.Add(ballastBytes)
	}
	return err
}

func (fs *nearlyFullFS) ballastFiles() []string {
	names, _ := fs.List("store")
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "ballast") })
}

func TestTheStoreWritesOnAFullDiskAndStartsOnOne(t *testing.T) {
	fs, key := newCrowdedFS(1<<30), TraceHeaders.Key(ident.Root(0))
	start := func() *Store {
		store, err := Open("store", Options{FS: fs, OnHalt: func(cause error) { panic(cause) }})
		if err != nil {
			t.Fatal(err)
		}
		return store
	}
	write := func(store *Store, value string) {
		err := store.Update(t.Context(), 0, func(b *Batch) error {
			b.Set(key, []byte(value))
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if err := store.Close(); err != nil {
			t.Fatal(err)
		}
	}
	store := start()
	store.Reserve.AdjustBallast()
	fs.free.Store(0)
	write(store, "first")
	if left := fs.ballastFiles(); !slices.Equal(left, []string{startBallast}) {
		t.Errorf("after a write on a full disk the ballast is %v", left)
	}

	fs.free.Store(0)
	store = start()
	if value, err := Get(reader{store.db, store.monitor}, key); err != nil || string(value) != "first" {
		t.Errorf("after a start on a full disk: %q, %v", value, err)
	}
	write(store, "second")
}

func TestOnlyADiskNearItsReserveHasBallast(t *testing.T) {
	const reserve = 512 << 20
	fs := newCrowdedFS(1)
	if err := fs.MkdirAll("store", 0o700); err != nil {
		t.Fatal(err)
	}
	b := &ballast{fs: fs, dir: "store", log: slog.New(slog.DiscardHandler)}
	for _, step := range []struct {
		free  int64
		files int
	}{{100 << 30, 0}, {2 * ballastBytes, 0}, {1 << 30, 2}, {0, 2}, {6 << 30, 2}, {100 << 30, 0}} {
		b.adjust(step.free, reserve)
		if files := fs.ballastFiles(); len(files) != step.files {
			t.Errorf("with %d MiB free the ballast is %v, want %d files", step.free>>20, files, step.files)
		}
	}
}
