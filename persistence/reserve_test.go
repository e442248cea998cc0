package persistence

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/protocol/fault"
)

// freeSpaceFS reports whatever free space it is told to.
type freeSpaceFS struct {
	vfs.FS
	free     uint64
	readings int
}

func (fs *freeSpaceFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	fs.readings++
	return vfs.DiskUsage{AvailBytes: fs.free}, nil
}

func TestTheReserveCountsWhatItAdmitsAndRecoversByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reserve = 512 << 20
		fs := &freeSpaceFS{free: reserve + 1000}
		r := open(t, vfs.NewMem()).Reserve
		r.fs, r.reserve = fs, reserve
		expect := func(size int64, admitted bool) {
			t.Helper()
			err := r.Admit(size)
			if (err == nil) != admitted || err != nil && (fault.Public(err).Reason != fault.DiskLow || fault.Public(err).RetryAfter == 0) {
				t.Errorf("%d bytes: got %v, want admitted %t", size, err, admitted)
			}
		}
		expect(1001, false)
		expect(600, true)
		expect(600, false)
		expect(400, true)
		expect(1, false)
		if fs.readings != 1 {
			t.Errorf("asked the file system %d times", fs.readings)
		}
		fs.free = reserve - 1
		time.Sleep(freeSpaceTTL)
		expect(0, false)
		fs.free = 2 * reserve
		time.Sleep(freeSpaceTTL)
		expect(1<<20, true)
	})
}
