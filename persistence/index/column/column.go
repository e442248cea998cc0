package column

import (
	"math"
	"slices"
	"sync"
)

// Column is one field's values for all the rows of one level of one segment. It is immutable.
//
// It has one of three forms. A numeric column has only Numbers. A dictionary column has
// Dictionary and Codes. A list column, in which a row may have several values, also has Ends.
type Column struct {
	// Numbers has one element a row, which is NaN for null.
	Numbers []float64
	// Dictionary has each distinct value once, in no particular order. Its first is null. It may
	// have values that only dead or unselected rows use.
	Dictionary []Value
	// Codes are indexes into Dictionary: one a row, or those of each row in turn if Ends is set.
	Codes []uint32
	// Ends says that the codes of row r are Codes[Ends[r-1]:Ends[r]]. A null row has none.
	Ends []uint32

	hashOnce sync.Once
	hashes   []uint64

	unstoredOnce sync.Once
	unstoredCode uint32
}

// UnstoredCode returns the code of the Unstored value, or zero if the dictionary does not have it.
func (c *Column) UnstoredCode() uint32 {
	c.unstoredOnce.Do(func() {
		c.unstoredCode = uint32(max(0, slices.IndexFunc(c.Dictionary, func(v Value) bool { return v.Kind == Unstored })))
	})
	return c.unstoredCode
}

// AppendValues appends a row's values to dst, and nothing if the row is null. It works for
// every form, but is slower than a loop over the form's own slices.
func (c *Column) AppendValues(dst []Value, row uint32) []Value {
	if c.Numbers != nil {
		if number := c.Numbers[row]; !math.IsNaN(number) {
			dst = append(dst, Value{Kind: Number, Number: number})
		}
		return dst
	}
	for _, code := range c.RowCodes(row) {
		if code != 0 {
			dst = append(dst, c.Dictionary[code])
		}
	}
	return dst
}

// RowCodes returns a row's codes in a dictionary or list column.
func (c *Column) RowCodes(row uint32) []uint32 {
	if c.Ends == nil {
		return c.Codes[row : row+1]
	}
	from, to := Range(c.Ends, row)
	return c.Codes[from:to]
}

// Range returns where item n starts and ends, given where each item ends.
func Range(ends []uint32, n uint32) (from, to uint32) {
	if n > 0 {
		from = ends[n-1]
	}
	return from, ends[n]
}

// valueSize is the bytes of a Value, without its text.
const valueSize = 32

// Size returns about how many bytes of memory the column takes.
func (c *Column) Size() int {
	size := 8*cap(c.Numbers) + 4*(cap(c.Codes)+cap(c.Ends)) + (valueSize+8)*cap(c.Dictionary) // With the hashes.
	for _, v := range c.Dictionary {
		size += len(v.Text)
	}
	return size
}
