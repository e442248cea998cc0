package persistence

import (
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/protocol/fault"
)

const (
	// freeSpaceTTL is how long a reading of the free space is trusted.
	freeSpaceTTL = 100 * time.Millisecond
	lowDiskRetry = 5 * time.Second
)

// Reserve refuses new data once the disk's free space falls to a set size, because deleting
// needs space too and Pebble cannot go on without any. It is safe for concurrent use.
type Reserve struct {
	*diskSpace
	replicas Replicas // Nil on a single node.
}

// Replicas are the other nodes that store what is written to a shard.
type Replicas interface {
	// Admit counts new data against their free space, or returns DiskLow's error.
	Admit(size int64) error
}

// diskSpace tracks the free space of the store's file system.
type diskSpace struct {
	fs      vfs.FS
	dir     string
	reserve int64
	ballast *ballast
	log     *slog.Logger

	mu     sync.Mutex
	readAt time.Time
	known  bool  // The file system gave the last reading.
	free   int64 // That reading, less what has been admitted since.
	low    bool  // That reading was under the reserve.
}

// newReserve returns the Reserve of a store's directory. It releases the ballast if the disk
// is too full for the store to open.
func newReserve(fs vfs.FS, dir string, bytes int64, log *slog.Logger) *Reserve {
	r := &Reserve{diskSpace: &diskSpace{fs: fs, dir: dir, reserve: bytes, log: log, ballast: &ballast{fs: fs, dir: dir, log: log}}}
	if usage, err := fs.GetDiskUsage(dir); err == nil {
		r.ballast.releaseToStart(int64(usage.AvailBytes))
	}
	return r
}

// DiskLow returns the refusal of a write for which a disk has no room. Its subject
// says whose disk, such as "The server's disk".
func DiskLow(subject string, reserve int64) error {
	err := fault.Retry(lowDiskRetry, "%s is down to its reserve of %d MiB. Nothing was stored: send it again later.", subject, reserve>>20)
	err.Reason = fault.DiskLow
	return err
}

// Admit counts new data against the free space, unless that would leave less than
// the reserve here or on another replica. A file system that does not tell its free
// space admits everything.
func (r *Reserve) Admit(size int64) error {
	if r.replicas != nil {
		if err := r.replicas.Admit(size); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	if r.known && r.free-size < r.reserve {
		return DiskLow("The server's disk", r.reserve)
	}
	r.free -= size
	return nil
}

// Bytes returns the size of the reserve.
func (r *Reserve) Bytes() int64 { return r.reserve }

// Free returns the bytes left on the store's disk, the reserve included.
func (r *Reserve) Free() (bytes int64, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	return r.free, r.known
}

// AdjustBallast writes the ballast files if the disk is nearing its reserve, and removes
// them once it has plenty of room. A server calls it about once a second.
func (r *Reserve) AdjustBallast() {
	if free, known := r.Free(); known {
		r.ballast.adjust(free, r.reserve)
	}
}

// refresh reads the free space if the last reading is old. The caller holds the lock.
func (d *diskSpace) refresh() {
	if time.Since(d.readAt) < freeSpaceTTL {
		return
	}
	usage, err := d.fs.GetDiskUsage(d.dir)
	d.readAt, d.known, d.free = time.Now(), err == nil, int64(usage.AvailBytes)
	wasLow := d.low
	d.low = d.known && d.free < d.reserve
	switch {
	case d.low && !wasLow:
		d.log.Warn("the disk is down to its reserve: refusing ingest", "free_bytes", d.free, "reserve_bytes", d.reserve)
	case wasLow && !d.low:
		d.log.Info("the disk has room again: taking ingest", "free_bytes", d.free)
	}
}
