package column

import (
	"encoding/binary"
	"errors"
	"math"
)

// An encoded column is a sequence of uvarints, with some raw bytes:
//
//	column      count, rows, dictionary size, and then numbers if that is zero, or else dictionary and codes
//	rows        runs of equal steps from one value's row to the next: the step, and the run's length
//	numbers     a decimal scale, and each number as appendNumber writes it
//	dictionary  the kind of each entry after null, with its number or its text's length; then all the text
//	codes       0 for the first use of the next entry, and otherwise the code
//
// Entries are in order of first use, so the codes of unique values are all zero. The layout
// puts like bytes together and leaves the rest to a general compressor.

// AppendEncoded appends the column's stored form to dst.
func (w *Writer) AppendEncoded(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(w.rows)))
	dst = appendRows(dst, w.rows)
	dst = binary.AppendUvarint(dst, uint64(len(w.dictionary)))
	if w.dictionary == nil {
		scale := decimalScale(w.numbers)
		dst = append(dst, byte(scale))
		for _, number := range w.numbers {
			dst = appendNumber(dst, number, scale)
		}
		return dst
	}
	for _, v := range w.dictionary[1:] {
		dst = append(dst, byte(v.Kind))
		switch v.Kind {
		case Bool, Number:
			dst = appendNumber(dst, v.Number, 0)
		case Text:
			dst = binary.AppendUvarint(dst, uint64(len(v.Text)))
		}
	}
	for _, v := range w.dictionary {
		dst = append(dst, v.Text...)
	}
	unused := uint32(1)
	for _, code := range w.codes {
		if code == unused {
			code, unused = 0, unused+1
		}
		dst = binary.AppendUvarint(dst, uint64(code))
	}
	return dst
}

func appendRows(dst []byte, rows []uint32) []byte {
	for n, last := 0, uint32(0); n < len(rows); {
		step, start := rows[n]-last, n
		for ; n < len(rows) && rows[n]-last == step; n++ {
			last = rows[n]
		}
		dst = binary.AppendUvarint(dst, uint64(step))
		dst = binary.AppendUvarint(dst, uint64(n-start))
	}
	return dst
}

// maxScale is the most decimal places that a number is stored with as an integer.
const maxScale = 12

// scaled returns a number times ten to the scale, and whether that integer gives the number
// back exactly.
func scaled(number float64, scale int) (integer int64, exact bool) {
	power := math.Pow10(scale)
	rounded := math.RoundToEven(number * power)
	return int64(rounded), math.Abs(rounded) <= maxExactInteger && rounded/power == number
}

// decimalScale returns the decimal places that the numbers need, ignoring any that need more
// than maxScale. Durations and costs are short decimals, which take far less than eight bytes.
func decimalScale(numbers []float64) (scale int) {
	for _, number := range numbers {
		for try := scale; try <= maxScale; try++ {
			if _, exact := scaled(number, try); exact {
				scale = try
				break
			}
		}
	}
	return scale
}

// appendNumber appends the scaled number as a zigzag integer plus one, or else a zero and the
// number's eight bytes.
func appendNumber(dst []byte, number float64, scale int) []byte {
	if integer, exact := scaled(number, scale); exact {
		return binary.AppendUvarint(dst, uint64(integer<<1^integer>>63)+1)
	}
	return binary.LittleEndian.AppendUint64(append(dst, 0), math.Float64bits(number))
}

// ErrMalformed is returned for bytes that AppendEncoded did not write.
var ErrMalformed = errors.New("a stored column is malformed")

// Decode reads the stored form of a column of so many rows. The result does not point into
// data.
func Decode(data []byte, rows int) (*Writer, error) {
	d, w := decoder{data: data}, new(Writer)
	w.rows = make([]uint32, d.count())
	for n, row := 0, uint64(0); n < len(w.rows); {
		step, length := d.uvarint(), d.uvarint()
		if length == 0 || length > uint64(len(w.rows)-n) || step >= uint64(rows) || row+step*length >= uint64(rows) {
			return nil, ErrMalformed
		}
		w.list = w.list || step == 0 && (n > 0 || length > 1)
		for range length {
			row += step
			w.rows[n] = uint32(row)
			n++
		}
	}
	if size := d.count(); size > 0 {
		w.dictionary = d.dictionary(size)
		w.codes = d.codes(len(w.rows), size)
	} else {
		power := math.Pow10(int(d.uvarint()))
		w.numbers = make([]float64, len(w.rows))
		for n := range w.numbers {
			w.numbers[n] = d.number(power)
		}
	}
	if d.failed || d.at < len(data) || w.list && w.dictionary == nil {
		return nil, ErrMalformed
	}
	return w, nil
}

// decoder reads the parts of an encoded column. Past the end, it sets failed and reads zeros.
type decoder struct {
	data   []byte
	at     int
	failed bool
}

func (d *decoder) uvarint() uint64 {
	if d.at < len(d.data) && d.data[d.at] < 0x80 {
		d.at++
		return uint64(d.data[d.at-1])
	}
	value, size := binary.Uvarint(d.data[d.at:])
	d.at, d.failed = d.at+max(size, 0), d.failed || size <= 0
	return value
}

// count reads a number of things that take at least a byte each.
func (d *decoder) count() int {
	count := d.uvarint()
	if count > uint64(len(d.data)) {
		d.failed = true
		return 0
	}
	return int(count)
}

// bytes reads so many bytes, or returns nil.
func (d *decoder) bytes(size int) []byte {
	if size > len(d.data)-d.at {
		d.failed = true
		return nil
	}
	d.at += size
	return d.data[d.at-size : d.at]
}

func (d *decoder) number(power float64) float64 {
	if folded := d.uvarint(); folded > 0 {
		folded--
		return float64(int64(folded>>1^-(folded&1))) / power
	}
	if bits := d.bytes(8); bits != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(bits))
	}
	return 0
}

func (d *decoder) dictionary(size int) []Value {
	dictionary, ends := make([]Value, size), make([]int, size)
	for n := 1; n < size; n++ {
		dictionary[n].Kind, ends[n] = Kind(d.uvarint()), ends[n-1]
		switch dictionary[n].Kind {
		case Bool, Number:
			dictionary[n].Number = d.number(1)
		case Text:
			ends[n] += d.count()
		}
		d.failed = d.failed || dictionary[n].Kind > Unstored
	}
	text := string(d.bytes(ends[size-1])) // One allocation serves every entry.
	for n := 1; n < size && !d.failed; n++ {
		dictionary[n].Text = text[ends[n-1]:ends[n]]
	}
	return dictionary
}

func (d *decoder) codes(count, dictionarySize int) []uint32 {
	codes, unused := make([]uint32, count), uint64(1)
	for n := range codes {
		code := d.uvarint()
		if code == 0 {
			code, unused = unused, unused+1
		}
		codes[n], d.failed = uint32(code), d.failed || code >= uint64(dictionarySize)
	}
	return codes
}
