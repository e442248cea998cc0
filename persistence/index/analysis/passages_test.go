package analysis

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/wire"
)

func TestTextsThatBeginAlikeGiveThePassagesThatEachWouldAlone(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		`{"role": "user", `, `}, `, `"`, `\"`, `\\`, `"short"`, `"` + strings.Repeat("a long {string} ", 20) + `"`, strings.Repeat("filler ", 40), "x", "y",
	})
	rapid.Check(t, func(t *rapid.T) {
		var together Passages
		got, want := map[string]bool{}, map[string]bool{}
		text := `{"messages": [` + strings.Repeat(" ", prefixBytes)
		for range 6 {
			text = text[:rapid.IntRange(max(prefixBytes, len(text)/2), len(text)).Draw(t, "kept")] + strings.Join(rapid.SliceOfN(piece, 5, 20).Draw(t, "more"), "")
			together.Add(text, func(passage string) { got[passage] = true })
			new(Passages).Add(text, func(passage string) { want[passage] = true })
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSharedStartIsTheFirstDifference(t *testing.T) {
	for _, size := range []int{0, 1, 7, 8, 511, 512, 4096, 9001} {
		prefix := strings.Repeat("s", size)
		for _, ends := range [][2]string{{"", ""}, {"", "b"}, {"a" + prefix, "b" + prefix}} {
			if got := wire.CommonPrefixLen(prefix+ends[0], prefix+ends[1]); got != size {
				t.Errorf("got %d, want %d", got, size)
			}
		}
	}
}
