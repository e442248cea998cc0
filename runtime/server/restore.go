package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/persistence/salvage"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/bootstrap"
	"github.com/callboard/callboard/runtime/demo"
)

// The store's folder in the data directory, and its name until a restore has ended.
const (
	storeFolder   = "store"
	stagingFolder = "restoring"
)

// Restore makes a data directory from a backup. The directory must be empty or
// missing, and is so again after a failure.
func Restore(ctx context.Context, from io.Reader, dataDir string) error {
	return rebuild(dataDir, func(store *persistence.Store) error { return backup.Load(ctx, from, store) })
}

// Salvage makes a data directory from what can still be read of a damaged one. As with
// [Restore], dataDir must be empty or missing.
func Salvage(ctx context.Context, damagedDir, dataDir string) (report salvage.Report, err error) {
	damaged := filepath.Join(damagedDir, storeFolder)
	if _, err := os.Stat(damaged); err != nil {
		return report, fmt.Errorf("it is not a data directory: %w", err)
	}
	err = rebuild(dataDir, func(store *persistence.Store) (err error) {
		report, err = salvage.Into(ctx, store, damaged)
		return err
	})
	return report, err
}

// rebuild creates a store in an empty data directory and fills it with load. It works in the
// staging folder, and after a failure removes what it created.
func rebuild(dataDir string, load func(*persistence.Store) error) (err error) {
	entries, err := os.ReadDir(dataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--data: %w", err)
	}
	// The root of a new volume has a lost+found, and `rm -r DATA/*` leaves the hidden file.
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() != "lost+found" && entry.Name() != bootstrap.IgnoreFile
	}) {
		return fmt.Errorf("%s is not empty: give --data an empty or a new directory", dataDir)
	}
	created, staging := missingFolders(dataDir), filepath.Join(dataDir, stagingFolder)
	if len(created) > 0 {
		created = slices.Insert(created, 0, filepath.Join(dataDir, bootstrap.IgnoreFile))
	}
	defer func() {
		for n := 0; err != nil && n < len(created); n++ {
			_ = os.Remove(created[n]) // It stays if someone else has put a file in it.
		}
	}()
	if err := bootstrap.MakeDataDir(dataDir); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	if err := loadStore(staging, load); err != nil {
		return errors.Join(err, os.RemoveAll(staging))
	}
	return commitRestore(staging, dataDir)
}

// missingFolders returns the folders that os.MkdirAll would create for path, the deepest
// first.
func missingFolders(path string) (missing []string) {
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, path)
	}
	return missing
}

// loadStore opens a store in folder, calls load and closes it. It uses another goroutine,
// because a store that halts blocks its caller forever.
func loadStore(folder string, load func(*persistence.Store) error) error {
	ended := make(chan error, 2)
	go func() {
		store, err := persistence.Open(folder, persistence.Options{OnHalt: func(cause error) { ended <- cause }})
		if err == nil {
			err = errors.Join(load(store), store.Close())
		}
		ended <- err
	}()
	return <-ended
}

// commitRestore renames the staging folder to the store's, and keeps --demo from adding to the
// restored data.
func commitRestore(staging, dataDir string) error {
	folder := filepath.Join(dataDir, storeFolder)
	if err := os.Rename(staging, folder); err != nil {
		return errors.Join(err, os.RemoveAll(staging))
	}
	// Writing this file also makes the rename durable.
	if err := demo.MarkLoaded(dataDir); err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	return nil
}

// checkNoRestoreInProgress fails if a restore has not finished, so that a server does not
// start empty beside half of a backup.
func checkNoRestoreInProgress(dataDir string) error {
	if _, err := os.Lstat(filepath.Join(dataDir, stagingFolder)); err == nil {
		return fmt.Errorf("a restore into %s has not ended: wait for it, or empty the directory and restore again", dataDir)
	}
	return nil
}

func (s *Server) backup(ctx context.Context, to io.Writer) error {
	// A backup is most needed when the store is failing, so it does not depend on this write.
	if err := admin.RecordServerAction(ctx, s.backend.admin, "backup", "server"); err != nil {
		s.log.Error("a backup was not recorded in the audit log", "error", err)
	}
	return backup.Write(ctx, to, s.backend.backupSource)
}
