package index

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/column"
)

// columnDirectory lists a segment's stored columns for each level, in order of name.
type columnDirectory [2][]columnEntry

// columnEntry describes one stored column.
type columnEntry struct {
	name   string
	values uint32
	// partial is 1 if the column was left out of a segment that this one was merged from. Rows
	// in overflowColumn may then have a value that it lacks.
	partial uint8
	// The column is size bytes at offset in a decompressed block, counted from the segment's
	// first block of columns.
	block, offset, size uint32
}

// code encodes or decodes the directory.
func (d *columnDirectory) code(c *codec) {
	for level := range d {
		length(c, &d[level])
		for n := range d[level] {
			text(c, &d[level][n].name)
		}
		for n := range d[level] {
			entry := &d[level][n]
			number(c, &entry.values)
			number(c, &entry.partial)
			number(c, &entry.block)
			number(c, &entry.offset)
			number(c, &entry.size)
		}
	}
}

func (d *columnDirectory) find(level column.Level, name string) *columnEntry {
	at, found := slices.BinarySearchFunc(d[level], name, func(e columnEntry, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return nil
	}
	return &d[level][at]
}

// mayLack reports whether some rows may have values that the named column does not hold.
func (d *columnDirectory) mayLack(level column.Level, name string) bool {
	entry := d.find(level, name)
	return isKeyed(name) && (entry == nil || entry.partial == 1) && d.find(level, overflowColumn) != nil
}

// Size returns about how many bytes of memory the directory takes.
func (d *columnDirectory) Size() (size int) {
	const entrySize = 48
	for _, entries := range d {
		for _, entry := range entries {
			size += entrySize + len(entry.name)
		}
	}
	return size
}

// columnReader reads the stored columns of one part, and keeps the last shared block.
type columnReader struct {
	view *View
	part *Part

	shared      []byte
	sharedBlock uint32
}

func (r *columnReader) readBlock(block uint32) (data []byte, err error) {
	var damage error
	err = r.view.block(r.part, r.part.firstColumnBlock()+int(block), func(stored []byte) {
		data, damage = decompressor.DecodeAll(stored, nil)
	})
	return data, cmp.Or(err, r.damaged(damage))
}

// damaged marks an error in decoding as damage to the segment. It returns nil for nil.
func (r *columnReader) damaged(err error) error {
	if err == nil {
		return nil
	}
	return persistence.Damaged(fmt.Errorf("the columns of index segment %d: %w", r.part.id, err))
}

func (r *columnReader) readDirectory() (*columnDirectory, error) {
	if r.part.overlay != nil {
		return r.part.overlay.directory(), nil
	}
	directory := new(columnDirectory)
	if !r.part.HasColumns() {
		return directory, nil
	}
	data, err := r.readBlock(r.part.columnBlocks - 1)
	if err != nil {
		return nil, err
	}
	c := codec{data: data, reading: true}
	directory.code(&c)
	if c.truncated {
		return nil, r.damaged(column.ErrMalformed)
	}
	return directory, nil
}

// read decodes a column. A nil entry gives an empty one.
func (r *columnReader) read(level column.Level, entry *columnEntry) (_ *column.Writer, err error) {
	if entry == nil {
		return new(column.Writer), nil
	}
	data := r.shared
	if data == nil || r.sharedBlock != entry.block {
		data, err = r.readBlock(entry.block)
		if err != nil {
			return nil, err
		}
	}
	if entry.size < ownBlockSize {
		r.shared, r.sharedBlock = data, entry.block
	}
	if int(entry.offset)+int(entry.size) > len(data) {
		return nil, r.damaged(column.ErrMalformed)
	}
	values, err := column.Decode(data[entry.offset:][:entry.size], r.part.RowCount(level))
	return values, r.damaged(err)
}

func (v *View) columnDirectory(part *Part) (*columnDirectory, error) {
	return cached(part.cache, cacheName{kind: cachedDirectory}, (&columnReader{view: v, part: part}).readDirectory)
}

// ReadColumn decodes the named column of a part, or returns nil if no row has a value in it. A
// row is column.Unstored if its text was too long, or if the column was left out and the row may
// have had a value in it. Call it through Segment.CachedColumn.
func (v *View) ReadColumn(part *Part, level column.Level, name string) (*column.Column, error) {
	if part.overlay != nil {
		return part.overlay.column(level, name, part.RowCount(level)), nil
	}
	directory, err := v.columnDirectory(part)
	if err != nil {
		return nil, err
	}
	r := columnReader{view: v, part: part}
	values, err := r.read(level, directory.find(level, name))
	if err != nil {
		return nil, err
	}
	if directory.mayLack(level, name) {
		overflow, err := r.read(level, directory.find(level, overflowColumn))
		if err != nil {
			return nil, err
		}
		return markUnstored(values, overflow.Rows(), part.RowCount(level)), nil
	}
	if values.Len() == 0 {
		return nil, nil
	}
	return values.Column(part.RowCount(level)), nil
}

// markUnstored returns the values as a column of so many rows, in which each of the marked rows
// that has no value is Unstored.
func markUnstored(values *column.Writer, marked []uint32, rows int) *column.Column {
	stored := values.Column(rows)
	var w column.Writer
	var own []column.Value
	for row := range uint32(rows) {
		own = stored.AppendValues(own[:0], row)
		if len(marked) > 0 && marked[0] == row {
			marked = marked[1:]
			if len(own) == 0 {
				own = append(own, column.Value{Kind: column.Unstored})
			}
		}
		for _, v := range own {
			w.Add(row, v)
		}
	}
	return w.Column(rows)
}

// EachColumn calls use with each stored column of a part, and its number of values, which
// includes those of dead documents.
func (v *View) EachColumn(part *Part, use func(level column.Level, name string, values int)) error {
	directory, err := v.columnDirectory(part)
	if err != nil {
		return err
	}
	for level, entries := range directory {
		for _, entry := range entries {
			if entry.name != overflowColumn {
				use(column.Level(level), entry.name, int(entry.values))
			}
		}
	}
	return nil
}

// CachedColumn returns the segment's column of that name from the process's cache, and calls
// load if it is not there. What load returns must depend only on the name and on the segment,
// including its dead documents, and must not be nil.
func (s *Segment) CachedColumn(name string, load func() (*column.Column, error)) (*column.Column, error) {
	return cached(s.cache, cacheName{cachedColumn, name}, load)
}

// SpanDocs returns the document of each span row. The caller must not change it.
func (s *Segment) SpanDocs() []uint32 {
	docs, _ := cached(s.cache, cacheName{kind: cachedSpanDocs}, func() (*column.Column, error) {
		docs := make([]uint32, 0, s.RowCount(column.Spans))
		for doc, end := range s.SpanEnds {
			for len(docs) < int(end) {
				docs = append(docs, uint32(doc))
			}
		}
		return &column.Column{Codes: docs}, nil
	})
	return docs.Codes
}
