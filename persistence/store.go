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

// Options are the store's surroundings. The zero value is the real disk and no log.
type Options struct {
	FS  vfs.FS
	Log *slog.Logger
	// OnHalt is called once if a write fails. The call that met the failure never
	// returns, and others may not. By default the process exits with one line.
	OnHalt func(error)
	// ReserveBytes is the free space that the store's Reserve keeps.
	ReserveBytes int64
}

// Store is safe for concurrent use.
type Store struct {
	// Reserve is for writers of new data to ask first. Update does not.
	Reserve *Reserve

	db        *pebble.DB
	dir       string
	options   *pebble.Options
	monitor   *monitor
	committer Committer
	unsynced  *[ident.Slots]unsynced // Nil if all that is visible is durable.
}

// Open opens the store in dir, or creates it.
func Open(dir string, options Options) (*Store, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.OnHalt == nil {
		options.OnHalt = exit
	}
	monitor := &monitor{log: options.Log, onHalt: options.OnHalt}
	reserve := newReserve(cmp.Or(options.FS, vfs.Default), dir, options.ReserveBytes, options.Log)
	settings := pebbleOptions(reserve.ballast.guardedFS(), monitor)
	db, err := openPebble(dir, settings)
	if err != nil {
		return nil, err
	}
	store := &Store{db: db, dir: dir, options: settings, monitor: monitor, committer: localCommitter{db, monitor}, unsynced: new([ident.Slots]unsynced)}
	store.Reserve = reserve
	if err := store.checkFormat(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), db.Close())
	}
	return store, nil
}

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

// Close must follow the end of every update and snapshot. It flushes, so that the
// next start replays no log.
func (s *Store) Close() error {
	defer s.monitor.haltOnPanic()
	return errors.Join(s.db.Flush(), s.db.Close())
}

// Compact rewrites the files that hold keys with the prefix, which removes
// deleted records from the disk.
func (s *Store) Compact(ctx context.Context, prefix Key) error {
	defer s.monitor.haltOnPanic()
	return s.db.Compact(ctx, prefix, prefix.end(), false)
}

// DiskUsage estimates the bytes of the files that hold keys with the prefix. Recent
// writes are not in those files yet.
func (s *Store) DiskUsage(prefix Key) (uint64, error) {
	return s.db.EstimateDiskUsage(prefix, prefix.end())
}

// deleter removes Pebble's obsolete files. Passing for an archiver stops Pebble
// from keeping old logs to write over, with deleted data still in them.
type deleter[FileType any] struct{ pebble.ArchiveCleaner }

func (deleter[FileType]) Clean(fs vfs.FS, _ FileType, path string) error { return fs.Remove(path) }

// deleterLike infers the type in Clean's signature, which Pebble does not export.
func deleterLike[FileType any](func(vfs.FS, FileType, string) error) deleter[FileType] {
	return deleter[FileType]{}
}

func pebbleOptions(fs vfs.FS, monitor *monitor) *pebble.Options {
	o := &pebble.Options{
		FS:                          cmp.Or(fs, vfs.Default),
		Logger:                      monitor,
		EventListener:               monitor.events(),
		Cleaner:                     deleterLike(pebble.DeleteCleaner{}.Clean),
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   128 << 20,
		MemTableSize:                8 << 20,
		MemTableStopWritesThreshold: 6,
		L0StopWritesThreshold:       64,
		LBaseMaxBytes:               128 << 20,
	}
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	o.EnsureDefaults()
	return o
}
