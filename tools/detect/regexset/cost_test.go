package regexset

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// randomWords joins words of three to nine letters, up to a length.
func randomWords(random *rand.Rand, between string, length int) string {
	var text strings.Builder
	for text.Len() < length-16 {
		for range 3 + random.IntN(7) {
			text.WriteByte(byte('a' + random.IntN(26)))
		}
		text.WriteString(between)
	}
	return text.String() + "last"
}

func mustCompile(tb testing.TB, count int, expression func(n int) string) (all []*Pattern) {
	for n := range count {
		p, err := Compile(expression(n), false)
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

func TestListsOfWordsCostTheSameHoweverLong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := randomWords(random, " ", 4<<10)
	for _, count := range []int{1, 20} {
		lists := mustCompile(t, count, func(int) string { return `\b(` + randomWords(random, "|", maxBytes-8) + `)\b` })
		a := newAutomaton(mergePrograms(lists))
		at := a.start
		for _, r := range text {
			at = a.transitionOn(at, r)
			at = max(at, ^at)
		}
		if a.work > 64*len(text) || lists[0].Width > 32 {
			t.Errorf("%d lists: an effort of %d for %d bytes, and a width of %d", count, a.work, len(text), lists[0].Width)
		}
	}
}

func TestWidthBoundsTheThreads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := rapid.StringMatching("[abA]{0,12}")
		p, err := Compile(expression(t, 2)+run.Draw(t, "run")+expression(t, 1), rapid.Bool().Draw(t, "case"))
		if err != nil {
			t.Fatal(err)
		}
		a := newAutomaton(mergePrograms([]*Pattern{p}))
		at := a.start
		for _, r := range rapid.StringMatching("[aaAbbk0 ]{0,60}").Draw(t, "text") {
			at = a.transitionOn(at, r)
			if at = max(at, ^at); len(a.lookup(at).threads) > 2*p.Width {
				t.Fatalf("%d threads at a width of %d", len(a.lookup(at).threads), p.Width)
			}
		}
	})
}

func TestWidthCountsWhatCanRunAtOnce(t *testing.T) {
	for expression, want := range map[string]int{
		"payment failed": 1, "red|green|blue": 1, `order \d+ failed`: 4, "e.{200}x": 202, "e.{0,200}x": 7, ".*ababab": 6, strings.Repeat("a", 1063): 1001,
	} {
		if got := mustCompile(t, 1, func(int) string { return expression })[0].Width; got != want {
			t.Errorf("%.20s: a width of %d, want %d", expression, got, want)
		}
	}
}

func TestAHyphenInAWordIsNoRange(t *testing.T) {
	if _, err := Compile(`(^|\s)(`+strings.Repeat("кто-то|", 300)+`из-за)`, false); err != nil {
		t.Error(err)
	}
}

// BenchmarkWorstCases runs large and wide sets on texts that repeat nothing.
func BenchmarkWorstCases(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	prose := randomWords(random, " ", 256<<10)
	for _, c := range []struct {
		name       string
		count      int
		expression func(n int) string
		text       string
	}{
		{"lists", 500, func(int) string { return randomWords(random, "q|", maxBytes) }, prose},
		{"literals", 500, func(int) string { return randomWords(random, " ", maxBytes) }, prose},
		{"loops", 500, func(int) string { return randomWords(random, ".*", 40) }, prose},
		{"gap", 1, func(int) string { return "e.{200}!" }, prose},
		{"gaps", 500, func(n int) string { return fmt.Sprintf("%c.{0,50}!%d", 'a'+n%26, n) }, prose},
		{"widest", 8, func(n int) string { return fmt.Sprintf("[a-y].{1000}!%d", n) }, prose[:32<<10]},
	} {
		b.Run(c.name, func(b *testing.B) {
			all, width, weight := mustCompile(b, c.count, c.expression), 0, 0
			for _, p := range all {
				width, weight = width+p.Width, weight+p.Weight
			}
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				if _, err := NewSet(all).Append(b.Context(), nil, c.text); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(width), "width")
			b.ReportMetric(float64(weight), "weight")
		})
	}
}
