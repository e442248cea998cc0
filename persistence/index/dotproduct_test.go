package index

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestThePackedDotProductEqualsThePlainOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length, repeats := rapid.IntRange(0, 40).Draw(t, "length"), rapid.SampledFrom([]int{1, 3, 1600}).Draw(t, "repeats")
		values := rapid.SliceOfN(rapid.OneOf(rapid.Byte(), rapid.ByteRange(127, 128)), length, length)
		a, b := bytes.Repeat(values.Draw(t, "a"), repeats), bytes.Repeat(values.Draw(t, "b"), repeats)
		want := 0
		for n := range a {
			want += int(int8(a[n])) * int(int8(b[n]))
		}
		if m := newDotProduct(a); m.with(b) != want {
			t.Fatalf("got %d, want %d", m.with(b), want)
		}
	})
}
