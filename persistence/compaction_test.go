package persistence

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/protocol/ident"
)

// smallDisk is a file system in memory that has a capacity, and measures compactions.
type smallDisk struct {
	vfs.FS
	capacity, lowestFree, compacted, compactionFiles atomic.Int64
}

func newSmallDisk() *smallDisk {
	d := &smallDisk{FS: vfs.NewMem()}
	d.capacity.Store(1 << 40)
	return d
}

func (d *smallDisk) used() (bytes int64) {
	names, _ := d.List("store")
	for _, name := range names {
		if info, err := d.Stat("store/" + name); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

// leaveFree shrinks the disk, and starts the measurements afresh.
func (d *smallDisk) leaveFree(bytes int64) {
	d.capacity.Store(d.used() + bytes)
	d.lowestFree.Store(math.MaxInt64)
	d.compacted.Store(0)
	d.compactionFiles.Store(0)
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: uint64(max(0, d.capacity.Load()-d.used()))}, nil
}

func (d *smallDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	if err != nil || category != compactionWrites {
		return file, err
	}
	d.compactionFiles.Add(1)
	return measuredFile{file, d}, nil
}

type measuredFile struct {
	vfs.File
	disk *smallDisk
}

func (f measuredFile) Write(data []byte) (int, error) {
	f.disk.compacted.Add(int64(len(data)))
	return f.File.Write(data)
}

func (f measuredFile) Close() error {
	f.disk.lowestFree.Store(min(f.disk.lowestFree.Load(), f.disk.capacity.Load()-f.disk.used()))
	return f.File.Close()
}

// holds reports whether any file has the value of the record with that number.
func (d *smallDisk) holds(t *testing.T, record int) bool {
	t.Helper()
	synctest.Wait()
	names, err := d.List("store")
	check(t, err)
	for _, name := range names {
		file, err := d.Open("store/" + name)
		check(t, err)
		contents, err := io.ReadAll(file)
		check(t, errors.Join(err, file.Close()))
		if bytes.Contains(contents, recordValue(record)[100:132]) {
			return true
		}
	}
	return false
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const recordsPerMiB = 8

// recordValue is the same for the same number, and does not compress.
func recordValue(record int) []byte {
	value := make([]byte, 1<<20/recordsPerMiB)
	_, _ = rand.NewChaCha8([32]byte{byte(record), byte(record >> 8)}).Read(value)
	return value
}

var purgeTenant = ident.Root(3)

func recordKey(record int) Key { return Chunks.Key(purgeTenant, Number(uint64(record))) }

func update(t *testing.T, store *Store, build func(*Batch)) {
	t.Helper()
	check(t, store.Update(t.Context(), 0, func(b *Batch) error {
		build(b)
		return nil
	}))
}

// filledStore returns a store at rest with that many MiB of records of one tenant.
func filledStore(t *testing.T, mib int) (*Store, *smallDisk) {
	disk := newSmallDisk()
	store := open(t, disk)
	for record := range mib * recordsPerMiB {
		update(t, store, func(b *Batch) { b.Set(recordKey(record), recordValue(record)) })
	}
	// Otherwise a test would also measure whatever compactions the filling left due.
	check(t, store.db.Compact(t.Context(), recordKey(0), TenantKey(purgeTenant).end(), false))
	synctest.Wait()
	disk.leaveFree(1 << 40)
	return store, disk
}

func TestAPurgeRewritesOnlyTheFilesAroundWhatWasDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, disk := filledStore(t, 32)
		update(t, store, func(b *Batch) { b.Delete(recordKey(100)) })
		// Even a range of the whole tenant costs only the subrange with the deletion.
		check(t, store.PurgeRanges(t.Context(), TenantKey(purgeTenant).Range()))
		if disk.holds(t, 100) || !disk.holds(t, 101) || disk.compacted.Load() > 12<<20 {
			t.Errorf("deleted record on disk: %t, next: %t, rewritten: %d", disk.holds(t, 100), disk.holds(t, 101), disk.compacted.Load())
		}
		disk.leaveFree(1 << 40)
		if check(t, store.PurgeRanges(t.Context(), TenantKey(purgeTenant).Range())); disk.compacted.Load() > 0 {
			t.Errorf("a repeat rewrote %d bytes", disk.compacted.Load())
		}
	})
}

func TestPurgesAtOnceFitOnANearlyFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, disk := filledStore(t, 32)
		disk.leaveFree(30 << 20)
		var purges sync.WaitGroup
		for record := 0; record < 32*recordsPerMiB; record += 12 {
			update(t, store, func(b *Batch) { b.Delete(recordKey(record)) })
			purges.Go(func() {
				if err := store.PurgeRanges(t.Context(), recordKey(record).Range()); err != nil {
					t.Error(err)
				}
			})
		}
		purges.Wait()
		if disk.holds(t, 0) || disk.holds(t, 180) || disk.holds(t, 252) || disk.lowestFree.Load() < minFreeBytes-spaceCheckBytes {
			t.Errorf("a deleted record is on the disk, or too little was free: %d", disk.lowestFree.Load())
		}
	})
}

func TestAPurgeWithoutRoomLeavesSpaceFreeAndDoesNotSpin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, disk := filledStore(t, 8)
		disk.leaveFree(minFreeBytes + 1<<20)
		update(t, store, func(b *Batch) { b.Delete(recordKey(20)) })
		if err := store.PurgeRanges(t.Context(), recordKey(20).Range()); !errors.Is(err, ErrNoSpace) {
			t.Fatalf("got %v", err)
		}
		time.Sleep(time.Minute)
		if tries, free := disk.compactionFiles.Load(), disk.lowestFree.Load(); tries > 70 || free < minFreeBytes-spaceCheckBytes {
			t.Errorf("%d tries in a minute left %d bytes free", tries, free)
		}
		disk.leaveFree(30 << 20)
		if check(t, store.PurgeRanges(t.Context(), recordKey(20).Range())); disk.holds(t, 20) {
			t.Error("the record is still on the disk")
		}
	})
}

func TestClearingAShardFreesAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, disk := filledStore(t, 24)
		disk.leaveFree(minFreeBytes + 1<<20)
		check(t, errors.Join(store.ClearShard(0), store.Purge(t.Context())))
		if disk.holds(t, 0) || disk.used() > 1<<20 {
			t.Errorf("%d bytes are left", disk.used())
		}
	})
}

func TestAPurgeRemovesWhatASnapshotKeptInTheLastLevel(t *testing.T) {
	for name, change := range map[string]func(*Batch){
		"deleted":          func(b *Batch) { b.Delete(recordKey(5)) },
		"overwritten":      func(b *Batch) { b.Set(recordKey(5), nil) },
		"deleted by range": func(b *Batch) { b.DeletePrefix(recordKey(5)) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, disk := filledStore(t, 2)
				snapshot, all := store.SnapshotNoWait(0), TenantKey(purgeTenant).Range()
				update(t, store, change)
				check(t, store.db.Compact(t.Context(), all.First, all.End, false))
				impatient, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				if err := store.PurgeRanges(impatient, recordKey(5).Range()); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("with a snapshot open, got %v", err)
				}
				snapshot.Close()
				if check(t, store.PurgeRanges(t.Context(), recordKey(5).Range())); disk.holds(t, 5) || !disk.holds(t, 6) {
					t.Error("the wrong records are on the disk")
				}
			})
		})
	}
}

func TestAFollowerPurgesWhatTheOwnersRemovalLists(t *testing.T) {
	for name, value := range map[string][]byte{"its ranges": EncodeRanges([]Range{recordKey(40).Range()}), "nothing": nil} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, disk := filledStore(t, 16)
				removal := Removals.Key(purgeTenant, Number(1))
				apply := func(build func(*Batch)) {
					b := &Batch{writes: store.db.NewBatch()}
					build(b)
					_, err := store.Apply(0, Position{}, b.Entries(1<<20))
					check(t, errors.Join(err, b.writes.Close()))
				}
				apply(func(b *Batch) {
					b.Delete(recordKey(40))
					b.Set(removal, value)
				})
				apply(func(b *Batch) { b.Delete(removal) })
				check(t, store.Purge(t.Context()))
				noted, err := Any(reader{store.db, store.monitor}, localKey(purges))
				if check(t, err); noted || disk.holds(t, 40) || disk.compacted.Load() > 12<<20 {
					t.Errorf("still noted: %t, on disk: %t, rewritten: %d", noted, disk.holds(t, 40), disk.compacted.Load())
				}
			})
		})
	}
}

func TestOnlyErasureMayClaimTheReserveAndOneRewriteAtATime(t *testing.T) {
	disk := newSmallDisk()
	store := open(t, disk)
	store.Reserve.reserve = 512 << 20
	disk.leaveFree(100 << 20)
	refused := func(size int64, priority Priority) bool {
		release, err := store.ClaimSpace(size, priority)
		if err == nil {
			release()
		}
		return errors.Is(err, ErrNoSpace)
	}
	if !refused(1, Optional) || !refused(50<<20, ForErasure) {
		t.Error("room was given that is not there")
	}
	release, err := store.ClaimSpace(16<<20, ForErasure)
	if check(t, err); !refused(1, ForErasure) {
		t.Error("two rewrites share the reserve")
	}
	if release(); refused(16<<20, ForErasure) {
		t.Error("the room was not given back")
	}
	check(t, store.Reserve.ballast.write("store/"+runningBallast))
	if disk.leaveFree(30 << 20); refused(24<<20, ForErasure) {
		t.Error("the ballast was not released for a large rewrite")
	}
}

// Pebble often drops those fragments of its own accord, so the disk would not show the fault.
func TestAPurgeCoversTheFragmentsInWhichLargeBatchesArrived(t *testing.T) {
	store := open(t, vfs.NewMem())
	b := &Batch{writes: store.db.NewBatch()}
	b.Delete(Removals.Key(purgeTenant, Number(1)))
	_, err := store.Apply(0, Position{}, b.Entries(1<<20))
	check(t, errors.Join(err, b.writes.Close()))
	piece, covered := staged.Key(ident.Root(0), Number(7)), false
	check(t, reader{store.db, store.monitor}.Scan(localKey(purges), func(key Key, value []byte) error {
		for _, r := range queuedRanges(key.Suffix()[:tenantPrefixLen], value) {
			covered = covered || bytes.Compare(r.First, piece) <= 0 && bytes.Compare(piece, r.End) < 0
		}
		return nil
	}))
	if !covered {
		t.Error("no pending purge covers the pieces")
	}
}
