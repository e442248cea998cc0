package persistence

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Cursor speeds up many point reads of one snapshot. It keeps an iterator open for each
// table, which spares most of a look-up's cost. It is not safe for concurrent use, a
// callback must not use it, and it must be closed before its snapshot.
type Cursor struct {
	reader
	iterators map[tablePrefix]*pebble.Iterator
}

// tablePrefix is the start of all the keys in one table of one tenant.
type tablePrefix [tablePrefixLen]byte

// Cursor returns a new Cursor over the snapshot.
func (s *Snapshot) Cursor() *Cursor { return newCursor(s.reader) }

// Cursor returns a new Cursor over the store, which shows each table as it is when first read. It
// must be closed before the batch is committed.
func (b *Batch) Cursor() *Cursor { return newCursor(b.reader) }

func newCursor(r reader) *Cursor { return &Cursor{r, map[tablePrefix]*pebble.Iterator{}} }

// View implements Reader.
func (c *Cursor) View(key Key, use func([]byte) error) (found bool, err error) {
	iter := c.iterators[tablePrefix(key)]
	if iter == nil {
		// Most keys that are looked up are recent or absent, so the last level's bloom filters pay.
		table := slices.Clone(key[:tablePrefixLen])
		if iter, err = c.source.NewIter(&pebble.IterOptions{LowerBound: table, UpperBound: table.end(), UseL6Filters: true}); err != nil {
			return false, c.monitor.readError(err)
		}
		c.iterators[tablePrefix(key)] = iter
	}
	if !iter.SeekPrefixGE(key) || !bytes.Equal(iter.Key(), key) {
		return false, c.monitor.readError(iter.Error())
	}
	value, err := iter.ValueAndErr()
	if err != nil {
		return false, c.monitor.readError(err)
	}
	return true, use(value)
}

// Close releases the cursor.
func (c *Cursor) Close() {
	for _, iter := range c.iterators {
		_ = iter.Close() // It repeats the error of the last View.
	}
}
