package persistence

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// Cursor speeds up many point reads of one snapshot. It keeps an iterator open for each
// table, which spares most of a look-up's cost. It is not safe for concurrent use, a
// callback must not use it, and it must be closed before its snapshot.
type Cursor struct {
	reader
	iterators map[Table]*pebble.Iterator
}

// Cursor returns a new Cursor over the snapshot.
func (s *Snapshot) Cursor() *Cursor { return &Cursor{s.reader, map[Table]*pebble.Iterator{}} }

// View implements Reader.
func (c *Cursor) View(key Key, use func([]byte) error) (found bool, err error) {
	iter := c.iterators[key.Table()]
	if iter == nil {
		if iter, err = c.source.NewIter(nil); err != nil {
			return false, c.monitor.readError(err)
		}
		c.iterators[key.Table()] = iter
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
