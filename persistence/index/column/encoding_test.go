package column

import (
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var (
	anyNumber = rapid.Map(rapid.OneOf(
		rapid.Float64(),
		rapid.Map(rapid.Int64(), func(n int64) float64 { return float64(n) }),
		rapid.Map(rapid.Int64Range(-1e9, 1e9), func(n int64) float64 { return float64(n) / 1e6 }),
	), OfNumber)
	anyValue = rapid.OneOf(anyNumber, rapid.Map(rapid.StringN(0, 2, -1), OfText), rapid.Map(rapid.Bool(), OfBool), rapid.Just(Value{Kind: Unstored}))
	// anyRows draws the values of each row, for a column of any of the three forms.
	anyRows = rapid.OneOf(
		rapid.SliceOfN(rapid.SliceOfN(anyNumber, 0, 1), 1, 40),
		rapid.SliceOfN(rapid.SliceOfN(anyValue, 0, 1), 1, 40),
		rapid.SliceOfN(rapid.SliceOfN(anyValue, 0, 3), 1, 40),
	)
)

func encode(rows [][]Value) []byte {
	var w Writer
	for row, values := range rows {
		for _, v := range values {
			w.Add(uint32(row), v)
		}
	}
	return w.AppendEncoded(nil)
}

func TestAColumnReadsBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := anyRows.Draw(t, "rows")
		decoded, err := Decode(encode(rows), len(rows))
		if err != nil {
			t.Fatal(err)
		}
		c := decoded.Column(len(rows))
		for row, want := range rows {
			if got := c.AppendValues(nil, uint32(row)); !slices.Equal(got, want) {
				t.Fatalf("row %d is %#v, want %#v", row, got, want)
			}
		}
		for code, v := range c.Dictionary {
			if slices.Index(c.Dictionary, v) != code {
				t.Fatalf("the dictionary has %#v twice", v)
			}
		}
	})
}

func TestACutColumnIsMalformed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := anyRows.Draw(t, "rows")
		encoded := encode(rows)
		if _, err := Decode(encoded[:rapid.IntRange(0, len(encoded)-1).Draw(t, "cut")], len(rows)); !errors.Is(err, ErrMalformed) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestASparseColumnCostsOnlyItsValues(t *testing.T) {
	var w Writer
	w.Add(7, OfNumber(1.5))
	w.Add(9_000_000, OfNumber(20))
	if size := len(w.AppendEncoded(nil)); size > 16 {
		t.Errorf("two numbers took %d bytes", size)
	}
}

func TestValuesThatJSONCannotHoldExactlyAreNotNumbers(t *testing.T) {
	if got := OfInteger(1<<53 + 1); got != OfText("9007199254740993") {
		t.Errorf("a large integer is %#v", got)
	}
	if got := OfNumber(math.Inf(1)); got.Kind != Null {
		t.Errorf("infinity is %#v", got)
	}
}
