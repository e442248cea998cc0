package spans

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans/dictionary"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// The records of a dictionary. Each is written in the commit of a chunk that needs it.
const (
	rowRecord  = 'e' // A run of entries, by the number of the first.
	userRecord = 't' // Empty: the trace with that first arrival has a chunk that refers to it.
)

// DictionaryTables each hold all of the entries. Thousands of traces may need one entry, so it
// is stored on both sides of the chunks, where one bad block of the disk cannot lose it.
var DictionaryTables = [...]persistence.Table{persistence.Dictionaries, persistence.DictionaryCopies}

func dictionaryKey(table persistence.Table, project ident.ID, id dictionary.ID, parts ...byte) persistence.Key {
	return table.Key(project, persistence.Number(uint64(id)), parts)
}

func dictionaryRowKey(table persistence.Table, project ident.ID, id dictionary.ID, first int) persistence.Key {
	return binary.BigEndian.AppendUint64(dictionaryKey(table, project, id, rowRecord), uint64(first))
}

func dictionaryUserKey(project ident.ID, id dictionary.ID, first wire.Time) persistence.Key {
	return binary.BigEndian.AppendUint64(dictionaryKey(persistence.Dictionaries, project, id, userRecord), uint64(first))
}

// lastNumber returns the number that ends a key.
func lastNumber(key persistence.Key) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// scanRows calls use with each row of one copy of a dictionary's entries.
func scanRows(r persistence.Reader, table persistence.Table, project ident.ID, id dictionary.ID, use func(persistence.Key, dictionary.Row)) error {
	return r.Scan(dictionaryKey(table, project, id, rowRecord), func(key persistence.Key, data []byte) error {
		use(key, dictionary.Row{First: int(lastNumber(key)), Data: data})
		return nil
	})
}

// SweepDictionaries deletes the entries that no chunk refers to from each dictionary in the
// ranges of some removals. Call it before the ranges are purged. It reads a bounded number of
// chunks for each dictionary, rewrites none, and can be repeated.
func (l *Log) SweepDictionaries(ctx context.Context, ranges []persistence.Range) error {
	var ids []dictionary.ID
	err := l.store.Read(ctx, l.project.Slot(), func(r persistence.Reader) (err error) {
		for _, table := range DictionaryTables {
			all := table.Key(l.project).Range()
			for n := 0; n < len(ranges) && err == nil; n++ {
				ids, err = appendDictionaries(ids, r, ranges[n].Intersect(all))
			}
		}
		return err
	})
	slices.Sort(ids)
	ids = slices.Compact(ids)
	for n := 0; n < len(ids) && err == nil; n++ {
		err = l.sweepDictionary(ctx, ids[n])
	}
	return err
}

// appendDictionaries appends the dictionaries that have a key in a range of one table.
func appendDictionaries(ids []dictionary.ID, r persistence.Reader, keys persistence.Range) (_ []dictionary.ID, err error) {
	for err == nil && !keys.IsEmpty() {
		table, project, from := keys.First.Table(), keys.First.Tenant(), keys.First
		keys.First = keys.End
		err = r.ScanFrom(table.Key(project), from, func(key persistence.Key, _ []byte) error {
			if bytes.Compare(key, keys.End) < 0 {
				id := dictionary.ID(binary.BigEndian.Uint64(key.Suffix()))
				ids, keys.First = append(ids, id), dictionaryKey(table, project, id).Range().End
			}
			return persistence.Stop
		})
	}
	return ids, err
}

// sweepDictionary does a mark and sweep of one dictionary. It closes the dictionary first, so
// that no chunk can start to use an entry that was found unused.
func (l *Log) sweepDictionary(ctx context.Context, id dictionary.ID) error {
	if err := l.encoder.Close(ctx, id); err != nil {
		return err
	}
	select {
	case l.sweeping <- struct{}{}:
		defer func() { <-l.sweeping }()
	case <-ctx.Done():
		return ctx.Err()
	}
	defer dictionaryCache.remove(l.project, id)
	return l.usage.update(ctx, 0, func(b *countingBatch) error {
		marks, err := l.markEntries(b, id)
		for n := 0; n < len(DictionaryTables) && err == nil; n++ {
			err = scanRows(b, DictionaryTables[n], l.project, id, func(key persistence.Key, row dictionary.Row) {
				switch swept, changed := marks.Sweep(row); {
				case !changed:
				case swept.Data == nil:
					b.deleteRow(key, row.Data)
				default:
					b.addRow(key, swept.Data)
					b.growth -= int64(len(row.Data))
				}
			})
		}
		return err
	})
}

// markEntries returns the entries of a dictionary that some chunk refers to, and deletes the
// records of the traces that have no such chunk left.
func (l *Log) markEntries(b *countingBatch, id dictionary.ID) (*dictionary.Marks, error) {
	var users []wire.Time
	err := b.Scan(dictionaryKey(persistence.Dictionaries, l.project, id, userRecord), func(key persistence.Key, _ []byte) error {
		users = append(users, wire.Time(lastNumber(key)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	marks, live := new(dictionary.Marks), map[wire.Time]bool{}
	err = scanChunksOf(b, l.project, users, func(first wire.Time, chunk []byte) {
		if shared, ok := dictionary.Of(chunk); ok && shared == id {
			marks.Mark(chunk)
			live[first] = true
		}
	})
	for _, first := range users {
		if !live[first] {
			b.Delete(dictionaryUserKey(l.project, id, first))
		}
	}
	return marks, err
}

// scanChunksOf calls use with the chunks of the traces that have those first arrivals, which
// are sorted. Most are neighbours, so it seeks only when it meets another trace.
func scanChunksOf(r persistence.Reader, project ident.ID, firsts []wire.Time, use func(first wire.Time, chunk []byte)) error {
	for len(firsts) > 0 {
		wanted := firsts
		firsts = nil
		start := persistence.Chunks.Key(project, persistence.Number(uint64(wanted[0])))
		err := r.ScanFrom(persistence.Chunks.Key(project), start, func(key persistence.Key, chunk []byte) error {
			_, first := parseTimedKey(key)
			at, found := slices.BinarySearch(wanted, first)
			if !found {
				firsts = wanted[at:]
				return persistence.Stop
			}
			use(first, chunk)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
