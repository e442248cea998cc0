package column

import (
	"errors"
	"testing"
)

// FuzzDecode checks that stored bytes are refused, or give a column of which every row can be read.
func FuzzDecode(f *testing.F) {
	const rows = 20
	var numbers, list Writer
	for row := range uint32(rows / 2) {
		numbers.Add(2*row, OfNumber(float64(row)/3))
		list.Add(row/2, []Value{OfText("red"), OfBool(true), OfNumber(2.5), {Kind: Unstored}}[row%4])
	}
	f.Add(numbers.AppendEncoded(nil))
	f.Add(list.AppendEncoded(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := Decode(data, rows)
		if err != nil {
			if !errors.Is(err, ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		stored, c := w.Len(), w.Column(rows)
		var values []Value
		for row := range uint32(rows) {
			values = c.AppendValues(values, row)
		}
		if len(values) > stored {
			t.Fatalf("the rows have %d values, of %d stored", len(values), stored)
		}
	})
}
