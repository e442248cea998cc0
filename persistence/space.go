package persistence

import (
	"errors"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrNoSpace means that background work was put off because the disk has too little
// free space for it. Nothing is lost, and the caller tries again later.
var ErrNoSpace = errors.New("the disk has too little free space to rewrite stored data")

const (
	// minFreeBytes is the free space that no rewrite may use. It is kept for the
	// write-ahead log and for flushes, whose failure halts the store.
	minFreeBytes = memTableBytes
	// spaceCheckBytes is how much a compaction writes between readings of the free space.
	spaceCheckBytes = 256 << 10
	// noSpaceBackoff slows a compaction that Pebble would otherwise retry at once.
	noSpaceBackoff = time.Second
	// compactionWrites is the category under which Pebble creates a compaction's output.
	compactionWrites vfs.DiskWriteCategory = "pebble-compaction"
)

// hasSpace reports whether the disk has at least that many bytes free, or does not say.
func hasSpace(fs vfs.FS, dir string, bytes int64) bool {
	usage, err := fs.GetDiskUsage(dir)
	return err != nil || int64(usage.AvailBytes) >= bytes
}

// compactionLimitFS fails a compaction with ErrNoSpace before it fills the disk. Pebble
// then removes the compaction's output and keeps its input.
type compactionLimitFS struct {
	vfs.FS
	dir string
}

// Create wraps the output files of compactions, and no others.
func (fs compactionLimitFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || category != compactionWrites {
		return file, err
	}
	return &compactionOutput{File: file, fs: fs}, nil
}

func (fs compactionLimitFS) Unwrap() vfs.FS { return fs.FS }

// compactionOutput is a file that checks the free space as it grows.
type compactionOutput struct {
	vfs.File
	fs      compactionLimitFS
	allowed int // Bytes that may be written before the next check.
}

func (f *compactionOutput) Write(data []byte) (int, error) {
	if f.allowed < len(data) {
		next := max(len(data), spaceCheckBytes)
		if !hasSpace(f.fs, f.fs.dir, minFreeBytes+int64(next)) {
			time.Sleep(noSpaceBackoff)
			return 0, ErrNoSpace
		}
		f.allowed = next
	}
	f.allowed -= len(data)
	return f.File.Write(data)
}

// Priority says whether a rewrite may use the disk's reserve.
type Priority int

const (
	// Optional work, such as a merge, waits while the disk is down to its reserve.
	Optional Priority = iota
	// ForErasure is work that deleted data waits for. It may use the reserve and
	// the ballast, one rewrite at a time.
	ForErasure
)

// spaceClaims counts the disk space that the node's running rewrites may yet use.
type spaceClaims struct {
	mu    sync.Mutex
	bytes int64
}

// ClaimSpace sets disk space aside for rewriting size bytes of records through Update,
// or returns ErrNoSpace. It never waits. Unless it fails, release must follow.
func (s *Store) ClaimSpace(size int64, priority Priority) (release func(), err error) {
	size *= 2 // A record is in the write-ahead log and in a table until its flush ends.
	s.claims.mu.Lock()
	defer s.claims.mu.Unlock()
	var fits bool
	if priority == ForErasure && s.claims.bytes == 0 {
		room := func() bool { return hasSpace(s.options.FS, s.dir, minFreeBytes+size) }
		fits = room() || s.Reserve.ballast.release(runningBallast) && room()
	} else {
		fits = hasSpace(s.options.FS, s.dir, max(s.Reserve.Bytes(), minFreeBytes)+s.claims.bytes+size)
	}
	if !fits {
		return nil, ErrNoSpace
	}
	s.claims.bytes += size
	return func() {
		s.claims.mu.Lock()
		defer s.claims.mu.Unlock()
		s.claims.bytes -= size
	}, nil
}
