// Package persistence is the store: one Pebble database, its key layout, and the
// only way to write to it. No other package imports Pebble. Its sub-packages keep
// the records of one concept each. It imports only protocol packages.
package persistence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/protocol/ident"
)

// Options configure a Store. The zero value uses the real disk and logs nothing.
type Options struct {
	FS  vfs.FS
	Log *slog.Logger
	// OnHalt is called once if a write fails. The call that met the failure never
	// returns, and others may not. By default the process exits with one line.
	OnHalt func(error)
	// ReserveBytes is the free space that the store's Reserve keeps.
	ReserveBytes int64
}

// Store is a node's key-value database. Write to it with Update, and read it with Read or
// Snapshot. It is safe for concurrent use.
type Store struct {
	// Reserve guards the disk's free space. A writer of new data calls its Admit first,
	// since Update does not.
	Reserve *Reserve

	db        *pebble.DB
	dir       string
	options   *pebble.Options
	monitor   *failureMonitor
	committer Committer
	inFlight  *[ident.Slots]inFlightCommits // Nil if all that is visible is durable.
	purging   chan struct{}                 // Holds a value while a step of a purge runs.
	claims    *spaceClaims
}

// Open opens the store in dir, or creates it.
func Open(dir string, options Options) (*Store, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.OnHalt == nil {
		options.OnHalt = exitProcess
	}
	monitor := &failureMonitor{log: options.Log, onHalt: options.OnHalt}
	reserve := newReserve(cmp.Or(options.FS, vfs.Default), dir, options.ReserveBytes, options.Log)
	settings := pebbleOptions(compactionLimitFS{reserve.ballast.guardedFS(), dir}, monitor, options.ReserveBytes)
	db, err := openPebble(dir, settings)
	if err != nil {
		return nil, err
	}
	store := &Store{db: db, dir: dir, options: settings, monitor: monitor, committer: localCommitter{db, monitor}, inFlight: new([ident.Slots]inFlightCommits)}
	store.Reserve, store.purging, store.claims = reserve, make(chan struct{}, 1), new(spaceClaims)
	if err := store.checkFormat(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), db.Close())
	}
	return store, nil
}

// openPebble opens the database, and explains the error if another process has it open.
func openPebble(dir string, settings *pebble.Options) (*pebble.DB, error) {
	db, err := pebble.Open(dir, settings)
	if errors.Is(err, syscall.EAGAIN) {
		return nil, fmt.Errorf("another process has the store in %s open: stop it, or use another directory", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	return db, nil
}

// OpenInMemory returns an empty store that touches no disk.
func OpenInMemory() (*Store, error) { return Open("", Options{FS: vfs.NewMem()}) }

// Close flushes the store, so that the next start replays no log, and closes it. Every
// update and snapshot must have ended.
func (s *Store) Close() error {
	defer s.monitor.haltOnPanic()
	return errors.Join(s.flush(context.Background()), s.db.Close())
}

// fileCleaner removes Pebble's obsolete files. It embeds ArchiveCleaner because Pebble then
// does not recycle old logs, which would still have deleted data in them.
type fileCleaner[FileType any] struct{ pebble.ArchiveCleaner }

func (fileCleaner[FileType]) Clean(fs vfs.FS, _ FileType, path string) error { return fs.Remove(path) }

// newFileCleaner returns a fileCleaner. Its argument serves only to infer the type in
// Clean's signature, which Pebble does not export.
func newFileCleaner[FileType any](func(vfs.FS, FileType, string) error) fileCleaner[FileType] {
	return fileCleaner[FileType]{}
}

const memTableBytes = 8 << 20

// targetFileBytes returns the size of Pebble's files at every level. A compaction takes
// a file and about ten below it, and Pebble grows none past 25, so one fits in the
// reserve many times over. By default the size would double with each level.
func targetFileBytes(reserve int64) int64 { return min(max(reserve/256, 2<<20), 32<<20) }

// level0Threshold returns Pebble's L0CompactionThreshold, which is twice the number of flushes that
// gather before a compaction. Each compaction rewrites the level below, so fewer of them cost less
// in all, but each needs more of the reserve. The least is Pebble's default.
func level0Threshold(reserve int64) int { return int(min(max(reserve/(4*memTableBytes), 4), 12)) }

func pebbleOptions(fs vfs.FS, monitor *failureMonitor, reserve int64) *pebble.Options {
	o := &pebble.Options{
		FS:                          cmp.Or(fs, vfs.Default),
		Logger:                      monitor,
		EventListener:               monitor.events(),
		Cleaner:                     newFileCleaner(pebble.DeleteCleaner{}.Clean),
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   128 << 20,
		MemTableSize:                memTableBytes,
		MemTableStopWritesThreshold: 6,
		L0CompactionThreshold:       level0Threshold(reserve),
		L0StopWritesThreshold:       64,
		// A compaction out of level 0 may rewrite all of the level below it.
		LBaseMaxBytes: 16 * targetFileBytes(reserve),
		// By default, up to 256 MiB would go to lists of files that no longer exist.
		MaxManifestFileSize: 1 << 20,
	}
	for level := range o.TargetFileSizes {
		o.TargetFileSizes[level] = targetFileBytes(reserve)
	}
	o.Experimental.MultiLevelCompactionHeuristic = pebble.NoMultiLevel{}
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	o.EnsureDefaults()
	return o
}
