package regexset

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/wire"
)

var (
	atoms = []string{
		"a", "b", "k", "s", "n", "u", "é", "É", "ſ", "😀", "ab", "0", " ", `"`, `\\`, `\n`, `\x{FFFD}`, ".", "(?s:.)", `\d`, `\w`, `\W`, `\s`, `\pL`,
		"[^a]", "[a-k]", `[^\x00-\x{10FFFF}]`, "^", "$", "(?m:^)", "(?m:$)", `\b`, `\B`, "(?-i:K)", "(?-i:ab)", strings.Repeat("-", maxPrefixBytes+6), "(?i:k)", "",
	}
	pieces = []string{
		"a", "b", "A", "k", "K", "\u212a", "S", "ſ", "é", "É", "😀", "0", " ", "\n", `"`, "\xff", "\xc3", "\xa9", "n", "u",
		`\`, `\\`, `\n`, `\"`, `\u00e9`, `\u0061`, `\ud83d`, `\ude00`, `\ud83d\ude00`, `\u00`,
		strings.Repeat("-", checkpointStride-8), strings.Repeat("-", checkpointStride/2),
	}
)

func expression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	form := rapid.SampledFrom([]string{"%s%s", "%s%s", "%s%s", "(%s|%s)", "(?:%s)*%s", "%s(?:%s)+?", "(%s)?%s", "(?:%s){2,3}%s", "%s.*%s", "%s.{0,5}%s", "(?:%s){0,4}?%s", "%s[^b]{1,4}?%s"}).Draw(t, "form")
	return fmt.Sprintf(form, expression(t, depth-1), expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")))
}

// oracle holds the same patterns compiled for a Set and by Go's regexp, to compare the two.
type oracle struct {
	patterns []*Pattern
	plain    []*regexp.Regexp
}

func (p *oracle) add(t rapid.TB, expression string, caseSensitive bool) {
	pattern, err := Compile(expression, caseSensitive)
	if err != nil {
		t.Fatal(err)
	}
	if !caseSensitive {
		expression = "(?i)" + expression
	}
	p.patterns, p.plain = append(p.patterns, pattern), append(p.plain, regexp.MustCompile(expression))
}

func (p *oracle) check(t rapid.TB, set *Set, text string) {
	matches, err := set.Append(context.Background(), nil, text)
	var got, want []int
	for _, match := range matches {
		got = append(got, match.Pattern)
	}
	for n, plain := range p.plain {
		if plain.MatchString(text) || plain.MatchString(wire.Unescape(text)) {
			want = append(want, n)
		}
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Fatalf("of %q, %v match %.2000q; got %v, %v", p.plain, want, text, got, err)
	}
}

func TestASetAgreesWithRegexpOnTextsThatShareTheirStarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p oracle
		for range rapid.IntRange(1, 12).Draw(t, "patterns") {
			p.add(t, expression(t, rapid.IntRange(0, 3).Draw(t, "depth")), rapid.Bool().Draw(t, "case"))
		}
		set, texts := NewSet(p.patterns), []string{""}
		for range 24 {
			earlier := texts[len(texts)-1-rapid.IntRange(0, len(texts)-1).Draw(t, "earlier")]
			text := earlier[:len(earlier)-rapid.IntRange(0, len(earlier)).Draw(t, "cut")]
			text += strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "more"), "")
			p.check(t, set, text)
			texts = append(texts, text)
		}
	})
}

func TestAnEscapeAcrossAMarkIsReadAgain(t *testing.T) {
	var p oracle
	for _, expression := range []string{"😀", `\x{FFFD}`, "é", "never"} {
		p.add(t, expression, true)
	}
	set := NewSet(p.patterns)
	for length := checkpointStride - wire.MaxEscapeLen; length <= checkpointStride; length++ {
		for _, ending := range []string{`\ud83d\ude00`, `\ud83d\ude0x`, `\u00e9`, `\u00ex`, "é", "\xc3x"} {
			p.check(t, set, strings.Repeat("-", length)+ending+strings.Repeat("-", checkpointStride))
		}
	}
}

// coinFlips makes a new state at most characters, for a pattern such as a.{20}c.
func coinFlips(length int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, length)
	for n := range text {
		text[n] = "ab"[random.IntN(2)]
	}
	return string(text)
}

func TestPatternsWithTooManyStatesStayExact(t *testing.T) {
	var p oracle
	for _, expression := range []string{"x", "a.{20}c", "^[ab]*c$", "b.{20}c"} {
		p.add(t, expression, true)
	}
	set, flips := NewSet(p.patterns), coinFlips(20_000)
	for _, text := range []string{flips + "c", flips + "x", flips[:len(flips)-1] + "c"} {
		p.check(t, set, text)
	}
}

func TestAScanStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, expression := range []string{"c", "a.{900}c"} {
		var p oracle
		p.add(t, expression, true)
		if _, err := NewSet(p.patterns).Append(ctx, nil, coinFlips(1<<20)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}

func TestARefusalSaysWhy(t *testing.T) {
	for expression, reason := range map[string]string{
		"(": "missing closing )", "(?<=a)b": "lookbehind", "a(?!b)": "lookahead", `(a)\1`: "backreferences", "a++": "possessive",
		strings.Repeat("a", maxBytes+1): "8 KiB", strings.Repeat("a{1000}", 40): "repeats",
		strings.Repeat(`[B-\x{1e942}]`, 300): "Unicode classes",
	} {
		if _, err := Compile(expression, false); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%.20s: got %v, want %s", expression, err, reason)
		}
	}
}

func FuzzASetAgreesWithRegexp(f *testing.F) {
	f.Add(`\bcaf[eé]s?\b`, `(?-i:Ab)c|ab|^x$`, `{"at":"Caf\u00e9"} Abc`, false)
	f.Add(`(a|b)*k{2,3}`, `[Ee]rror: \d+`, "ab\u212ak\nerror: 1\xff", true)
	f.Fuzz(func(t *testing.T, one, other, text string, caseSensitive bool) {
		var p oracle
		for _, expression := range []string{one, other} {
			if _, err := Compile(expression, caseSensitive); err == nil {
				p.add(t, expression, caseSensitive)
			}
		}
		set := NewSet(p.patterns)
		for _, text := range []string{text, text + text, one + other} {
			p.check(t, set, text)
		}
	})
}
