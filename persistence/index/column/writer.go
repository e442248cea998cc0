package column

import (
	"math"
	"slices"
	"strings"
)

// Writer collects the values of one column, in order of row. It keeps only the rows that have
// a value, so a sparse column is cheap. The zero value is ready to use.
type Writer struct {
	// SharesText makes the writer keep the text that it is given, and not a copy.
	SharesText bool

	rows []uint32 // The row of each value. A row repeats if it has a list.
	list bool     // Some row repeats.

	// numbers holds the values for as long as all are numbers, one a row. After that they are
	// codes, which index dictionary.
	numbers    []float64
	codes      []uint32
	dictionary []Value
	textCodes  map[string]uint32
	otherCodes map[Value]uint32
	expected   int // How many entries to make room for at a time.
}

// Len returns the number of values.
func (w *Writer) Len() int { return len(w.rows) }

// Rows returns the row of each value. The caller must not change them.
func (w *Writer) Rows() []uint32 { return w.rows }

// Add gives a row a value, or one more. No later row may have one yet. Null is ignored.
func (w *Writer) Add(row uint32, v Value) {
	if v.Kind == Null {
		return
	}
	w.addRow(row)
	if w.dictionary == nil && v.Kind == Number && !w.list {
		w.numbers = append(w.numbers, v.Number)
		return
	}
	w.useDictionary()
	w.codes = append(w.codes, w.code(v))
}

func (w *Writer) addRow(row uint32) {
	w.list = w.list || len(w.rows) > 0 && w.rows[len(w.rows)-1] == row
	w.rows = append(w.rows, row)
}

// useDictionary turns the numbers so far into codes, unless that has been done.
func (w *Writer) useDictionary() {
	if w.dictionary != nil {
		return
	}
	w.dictionary = make([]Value, 1, 2)
	for _, number := range w.numbers {
		w.codes = append(w.codes, w.code(Value{Kind: Number, Number: number}))
	}
	w.numbers = nil
}

// smallDictionary is the size up to which a dictionary is searched, and has no map.
const smallDictionary = 8

// code returns a value's index in the dictionary, and adds the value if it is not there.
func (w *Writer) code(v Value) uint32 {
	if code, found := w.find(v); found {
		return code
	}
	if !w.SharesText {
		v.Text = strings.Clone(v.Text) // It may point into a whole trace.
	}
	if len(w.dictionary) == cap(w.dictionary) { // Entries are large, and append would copy them more often.
		w.dictionary = slices.Grow(w.dictionary, max(len(w.dictionary), w.expected))
	}
	w.dictionary = append(w.dictionary, v)
	return uint32(len(w.dictionary) - 1)
}

func (w *Writer) find(v Value) (code uint32, found bool) {
	if len(w.dictionary) <= smallDictionary {
		at := slices.Index(w.dictionary, v)
		return uint32(at), at >= 0
	}
	if w.textCodes == nil {
		w.textCodes, w.otherCodes = make(map[string]uint32, w.expected), map[Value]uint32{}
	}
	// The maps catch up with the values that were added since the last search.
	for n := len(w.textCodes) + len(w.otherCodes); n < len(w.dictionary); n++ {
		if added := w.dictionary[n]; added.Kind == Text {
			w.textCodes[added.Text] = uint32(n)
		} else {
			w.otherCodes[added] = uint32(n)
		}
	}
	if v.Kind == Text {
		code, found = w.textCodes[v.Text]
	} else {
		code, found = w.otherCodes[v]
	}
	return code, found
}

// Reserve makes room for that many more values, so that several calls of AddAll allocate once.
func (w *Writer) Reserve(values int) { w.rows = slices.Grow(w.rows, values) }

// Dropped is the new number of a row that AddAll must leave out.
const Dropped = math.MaxUint32

// AddAll adds the values of another writer, with each row r renumbered as newRow[r]. A value
// that only dropped rows have is not carried over.
func (w *Writer) AddAll(from *Writer, newRow []uint32) {
	w.SharesText = true // What a writer holds is a copy already.
	w.rows = slices.Grow(w.rows, len(from.rows))
	if room := cap(w.rows) - len(w.rows); from.dictionary == nil && w.dictionary == nil {
		w.numbers = slices.Grow(w.numbers, room)
	} else {
		w.codes = slices.Grow(w.codes, room)
	}
	w.expected = len(from.dictionary)
	newCode := make([]uint32, len(from.dictionary))
	for n, row := range from.rows {
		switch {
		case newRow[row] == Dropped:
		case from.dictionary == nil:
			w.Add(newRow[row], Value{Kind: Number, Number: from.numbers[n]})
		default:
			code := from.codes[n]
			if newCode[code] == 0 {
				w.useDictionary()
				newCode[code] = w.code(from.dictionary[code])
			}
			w.addRow(newRow[row])
			w.codes = append(w.codes, newCode[code])
		}
	}
}

// Column returns the values as a column of so many rows. The writer must not be used again.
func (w *Writer) Column(rows int) *Column {
	switch {
	case w.list:
		ends := make([]uint32, rows)
		for _, row := range w.rows {
			ends[row]++
		}
		for row := 1; row < rows; row++ {
			ends[row] += ends[row-1]
		}
		return &Column{Dictionary: w.dictionary, Codes: w.codes, Ends: ends}
	case len(w.numbers) > 0:
		return &Column{Numbers: spread(w.numbers, w.rows, rows, math.NaN())}
	}
	w.useDictionary()
	return &Column{Dictionary: w.dictionary, Codes: spread(w.codes, w.rows, rows, 0)}
}

// spread returns one element for each of count rows: values[n] at rows[n], and null elsewhere.
func spread[T any](values []T, rows []uint32, count int, null T) []T {
	if len(values) == count {
		return values
	}
	all := make([]T, count)
	for row := range all {
		all[row] = null
	}
	for n, row := range rows {
		all[row] = values[n]
	}
	return all
}
