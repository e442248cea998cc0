package persistence

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// ballastBytes is the size of each ballast file. It holds what opening the store
	// flushes, and one step of a purge.
	ballastBytes = 32 << 20
	// ballastMargin is how near its reserve a disk gets before it is given ballast.
	ballastMargin = 4 << 30
)

// The ballast files, in the store's directory.
const (
	// runningBallast is given up when a write finds the disk full.
	runningBallast = "ballast-running"
	// startBallast is given up only by a start, so that one is possible even if the
	// disk filled again after the first file went.
	startBallast = "ballast-start"
)

// ballast is disk space that the server holds in files with no content, and gives back
// when the disk is full. The reserve only binds the server itself: the ballast is what
// another process cannot take. It is safe for concurrent use.
type ballast struct {
	fs  vfs.FS
	dir string
	log *slog.Logger

	mu sync.Mutex // Held while a file is written.
}

// guardedFS returns a file system that answers a full disk by releasing ballast and
// trying the write once more.
func (b *ballast) guardedFS() vfs.FS {
	return vfs.OnDiskFull(b.fs, func() { b.release(runningBallast) })
}

// releaseToStart releases ballast until the disk has as much room as all of it takes.
func (b *ballast) releaseToStart(free int64) {
	for _, name := range []string{runningBallast, startBallast} {
		if free < 2*ballastBytes && b.release(name) {
			free += ballastBytes
		}
	}
}

// release removes one file, and reports whether it was there.
func (b *ballast) release(name string) bool {
	removed := b.fs.Remove(b.fs.PathJoin(b.dir, name)) == nil
	if removed {
		b.log.Warn("the disk is full: released a ballast file", "file", name, "bytes", ballastBytes)
	}
	return removed
}

// adjust writes the missing files if the disk is near its reserve and can spare the
// room, and removes them if it is far from it.
func (b *ballast) adjust(free, reserve int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range []string{startBallast, runningBallast} {
		path := b.fs.PathJoin(b.dir, name)
		info, err := b.fs.Stat(path)
		held := err == nil && info.Size() == ballastBytes
		switch {
		case held && free > reserve+2*ballastMargin:
			_ = b.fs.Remove(path) // The next call tries again.
		case !held && free < reserve+ballastMargin && free > 4*ballastBytes:
			if err := b.write(path); err != nil {
				_ = b.fs.Remove(path)
				return
			}
			free -= ballastBytes
		}
	}
}

// write creates one ballast file of zeros, and syncs it.
func (b *ballast) write(path string) error {
	file, err := b.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	zeros := make([]byte, 1<<20)
	for written := 0; written < ballastBytes && err == nil; written += len(zeros) {
		_, err = file.Write(zeros)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
