package dictionary

import (
	"bytes"
	"encoding/binary"

	"github.com/bits-and-blooms/bitset"
)

// Row is a stored run of a dictionary's entries: those that one chunk added.
type Row struct {
	// First is the number of the first entry.
	First int
	// Data is packed. It has each entry after its length, which is zero for a removed one.
	Data []byte
}

// newRow encodes a run of entries. Data is nil if all of them have been removed.
func newRow(first int, entries Entries) Row {
	if entries.Size() == 0 {
		return Row{First: first}
	}
	var list []byte
	for _, entry := range entries {
		list = append(binary.AppendUvarint(list, uint64(len(entry))), entry...)
	}
	return Row{first, pack(nil, list)}
}

// entries decodes the row, into memory of its own.
func (r Row) entries() (entries Entries, err error) {
	list, err := unpack(bytes.Clone(r.Data))
	if err != nil {
		return nil, err
	}
	for len(list) > 0 {
		entry, rest, ok := cutBytes(list)
		if !ok || r.First < 0 || r.First+len(entries) >= maxEntries {
			return nil, ErrMalformed
		}
		if len(entry) == 0 {
			entry = nil
		}
		entries, list = append(entries, entry), rest
	}
	return entries, nil
}

// Entries are the texts of a dictionary, by number. One that is absent is nil.
type Entries [][]byte

// Add returns the entries with those of a row. Nothing of the row is kept.
func (e Entries) Add(row Row) (Entries, error) {
	added, err := row.entries()
	if len(added) == 0 {
		return e, err
	}
	e = append(e, make(Entries, max(row.First+len(added)-len(e), 0))...)
	copy(e[row.First:], added)
	return e, nil
}

// Size returns the total length of the entries.
func (e Entries) Size() (size int) {
	for _, entry := range e {
		size += len(entry)
	}
	return size
}

// Marks is the set of a dictionary's entries that are in use. The zero value is empty.
type Marks struct {
	used       bitset.BitSet
	references []reference
}

// Mark adds the entries that an encoded chunk refers to. A malformed chunk cannot be read,
// so it has no use for any.
func (m *Marks) Mark(chunk []byte) {
	m.references, _, _ = parseChunk(m.references[:0], chunk)
	for _, r := range m.references {
		m.used.Set(uint(r.entry))
	}
}

// Sweep returns a row without its unmarked entries, and reports whether it had any. Data is
// nil if nothing is left, or if the row is malformed.
func (m *Marks) Sweep(row Row) (swept Row, changed bool) {
	entries, err := row.entries()
	for n, entry := range entries {
		if entry != nil && !m.used.Test(uint(row.First+n)) {
			entries[n], changed = nil, true
		}
	}
	if err == nil && !changed {
		return row, false
	}
	return newRow(row.First, entries), true
}
