package persistence

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// bottomLevel is the last level of Pebble's LSM tree.
const bottomLevel = 6

// ErrOutOfOrder means that a key given to Import was not after the one before.
var ErrOutOfOrder = errors.New("the records are out of order")

// Import fills an empty store with the records that source emits, in order of key. It
// writes Pebble's files directly, so each record is written once, where a commit would
// log it, flush it and then compact it. After an error the store must be thrown away.
func (s *Store) Import(ctx context.Context, source func(emit func(key Key, value []byte) error) error) error {
	defer s.monitor.haltOnPanic()
	i := importer{Store: s}
	return errors.Join(source(func(key Key, value []byte) error {
		if err := i.add(key, value); err != nil || i.table.Raw().EstimatedSize() < uint64(s.options.TargetFileSizes[bottomLevel]) {
			return errors.Join(err, ctx.Err())
		}
		return i.finish(ctx)
	}), i.finish(ctx))
}

// importer writes sorted records to SSTables, and has Pebble ingest each as it is finished.
type importer struct {
	*Store
	last  Key
	files int
	table *sstable.Writer
}

func (i *importer) path() string {
	return i.options.FS.PathJoin(i.dir, fmt.Sprintf("import-%d", i.files))
}

// add appends a record to the open SSTable, and starts one if there is none.
func (i *importer) add(key Key, value []byte) error {
	if bytes.Compare(key, i.last) <= 0 {
		return ErrOutOfOrder
	}
	i.last = append(i.last[:0], key...)
	if i.table == nil {
		i.files++
		file, err := i.options.FS.Create(i.path(), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		// The disk then works while the rest is decoded.
		file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: i.options.BytesPerSync})
		i.table = sstable.NewWriter(objstorageprovider.NewFileWritable(file), i.options.MakeWriterOptions(bottomLevel, i.db.TableFormat()))
	}
	return i.table.Set(key, value)
}

// finish closes the open SSTable, if there is one, and ingests it.
func (i *importer) finish(ctx context.Context) error {
	if i.table == nil {
		return nil
	}
	err := i.table.Close()
	i.table = nil
	if err != nil {
		return err
	}
	return i.db.Ingest(ctx, []string{i.path()})
}
