package phrases

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func offsets(phrase, text string) (got []int) {
	MustCompile(phrase).Scan(text, func(_, offset int) { got = append(got, offset) })
	return got
}

func TestSyntax(t *testing.T) {
	for _, c := range []struct {
		phrase, text string
		want         []int
	}{
		{"red|blue car/s", "a Red car, two BLUE  cars, a red cart", []int{2, 15}},
		{"drop|set_aside ~2 rules", "set aside all the rules; drop one two three rules", []int{0}},
		{"don't go", "Don’t\u00a0g\u200bo, ｄｏｎｔ\n go", []int{0, 16}},
		{"one ~3 two", "one. two one 3.5 two", []int{9}},
		{"^ stop", "Stop, I said stop. Stop\nstop", []int{0, 19, 24}},
		{"no $", "no way. Oh no! no", []int{11, 15}},
		{"!not|no_longer good", "not good, no longer good, longer good", []int{33}},
		{"ha ha", "ha ha ha", []int{0, 3}},
		{"über", "\xff ÜBER", []int{2}},
	} {
		if got := offsets(c.phrase, c.text); !slices.Equal(got, c.want) {
			t.Errorf("%q in %q: got %v, want %v", c.phrase, c.text, got, c.want)
		}
	}
}

func TestMalformedPhrasesPanic(t *testing.T) {
	for _, phrase := range []string{"", "^", "a ~x b", "a ~51 b", "a||b", "a-b", "a ^"} {
		t.Run(phrase, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it compiled")
				}
			}()
			MustCompile(phrase)
		})
	}
}

func TestScanAgreesWithBacktracking(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(word, 0, 20).Draw(t, "text")
		lists := rapid.SliceOfN(rapid.SliceOfN(word, 1, 4), 1, 5).Draw(t, "phrases")
		gap := rapid.IntRange(0, 2).Draw(t, "gap")
		var endsAt func(words []string, i int) bool
		endsAt = func(words []string, i int) bool {
			last := len(words) - 1
			if i < 0 || text[i] != words[last] {
				return false
			}
			ok := last == 0
			for skipped := range gap + 1 {
				ok = ok || endsAt(words[:last], i-1-skipped)
			}
			return ok
		}
		var sources []string
		got, want := make([]int, len(lists)), make([]int, len(lists))
		for n, words := range lists {
			sources = append(sources, strings.Join(words, fmt.Sprintf(" ~%d ", gap)))
			for i := range text {
				if endsAt(words, i) {
					want[n]++
				}
			}
		}
		MustCompile(sources...).Scan(strings.Join(text, " "), func(phrase, _ int) { got[phrase]++ })
		if !slices.Equal(got, want) {
			t.Fatalf("got %v matches, want %v", got, want)
		}
	})
}
