package export

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// ColumnType is the type of a column's values. Any value may also be null.
type ColumnType string

// The types of column.
const (
	Text      ColumnType = "text"
	JSON      ColumnType = "json"
	TextList  ColumnType = "text_list"
	Float     ColumnType = "float"
	Integer   ColumnType = "integer"
	Bool      ColumnType = "bool"
	Timestamp ColumnType = "timestamp" // In Unix microseconds.
)

// Column describes one column of the rows.
type Column struct {
	Name string     `json:"name"`
	Type ColumnType `json:"type"`
}

// A row is one cell for each column. A cell starts with a varint, which is either one of these
// or firstCount plus the number of values that follow. Each value is a length and its bytes.
const (
	sameAsAbove = iota
	firstCount
)

// maxValueBytes is above the size of any value, even once it is escaped as JSON.
const maxValueBytes = math.MaxInt32

// AppendSameCell appends a cell that repeats the one in the row above.
func AppendSameCell(row []byte) []byte { return append(row, sameAsAbove) }

// AppendCell starts a cell of count values, which the caller must then append. A cell with none
// is null, and only a TextList has more than one.
func AppendCell(row []byte, count int) []byte {
	return binary.AppendUvarint(row, uint64(firstCount+count))
}

// AppendText appends a value of type Text or JSON, or an item of a TextList.
func AppendText[T ~string | ~[]byte](row []byte, text T) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))), text...)
}

// AppendInteger appends a value of type Integer or Timestamp. Like AppendFloat and AppendBool, it
// uses Parquet's plain encoding.
func AppendInteger(row []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(append(row, 8), uint64(n))
}

// AppendFloat appends a value of type Float.
func AppendFloat(row []byte, n float64) []byte { return AppendInteger(row, int64(math.Float64bits(n))) }

// AppendBool appends a value of type Bool.
func AppendBool(row []byte, truth bool) []byte {
	if truth {
		return append(row, 1, 1)
	}
	return append(row, 1, 0)
}

// RowReader reads the rows of one page.
type RowReader struct {
	in    *bufio.Reader
	cells [][][]byte
	// slab is the unused rest of a block from which short values are allocated.
	slab []byte
}

// NewRowReader returns a reader of rows that have that many columns.
func NewRowReader(content io.Reader, columns int) *RowReader {
	return &RowReader{in: bufio.NewReader(content), cells: make([][][]byte, columns)}
}

// Next returns the values of each cell of the next row, or io.EOF after the last. The lists are
// valid until the next call, and the values may be kept.
func (r *RowReader) Next() ([][][]byte, error) {
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	for column := range r.cells {
		if err := r.readCell(&r.cells[column]); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
	}
	return r.cells, nil
}

func (r *RowReader) readCell(cell *[][]byte) error {
	head, err := binary.ReadUvarint(r.in)
	if err != nil || head == sameAsAbove {
		return err
	}
	*cell = (*cell)[:0]
	for range head - firstCount {
		size, err := binary.ReadUvarint(r.in)
		if err != nil {
			return err
		}
		if size > maxValueBytes {
			return errors.New("a value's length is out of range")
		}
		value, err := r.readValue(int(size))
		if err != nil {
			return err
		}
		*cell = append(*cell, value)
	}
	return nil
}

// readValue reads a value of that size. The memory for a large one grows as its bytes arrive, so a
// damaged length cannot take much more than was sent.
func (r *RowReader) readValue(size int) ([]byte, error) {
	const trustedBytes = 1 << 20
	value := r.allocate(min(size, trustedBytes))
	_, err := io.ReadFull(r.in, value)
	for err == nil && len(value) < size {
		have := len(value)
		value = append(value, make([]byte, min(have, size-have))...)
		_, err = io.ReadFull(r.in, value[have:])
	}
	return value, err
}

func (r *RowReader) allocate(size int) (value []byte) {
	const slabBytes = 64 << 10
	if size > slabBytes/8 {
		return make([]byte, size)
	}
	if size >= len(r.slab) {
		r.slab = make([]byte, slabBytes)
	}
	value, r.slab = r.slab[:size:size], r.slab[size:]
	return value
}
