package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/cases"
	"pgregory.net/rapid"
)

func TestAWordThatSkipsTheStemmerHasNoEnding(t *testing.T) {
	s := new(stemmer)
	for _, start := range []string{"", "y", "gener", "relat", "nationali", "hopefu", "activa"} {
		for n := range 26 * 26 * 26 {
			word := start + string([]byte{'a' + byte(n%26), 'a' + byte(n/26%26), 'a' + byte(n/26/26)})
			env := snowballstem.NewEnv(word)
			if english.Stem(env); s.compute(word) != termOf(xxh3.HashString(env.Current())) || env.Current()[0] != word[0] {
				t.Fatalf("%s is not read as its stem, %s, or that has another first letter", word, env.Current())
			}
		}
	}
}

func TestAPrefilterKeepsEveryTermOfItsQuery(t *testing.T) {
	pieces := strings.Split("dying|die|Élan|elan|Pay|payments|ﬁle|file|order|1182|退款|ＡＢ|ab|_|-|'| | | |.|\\u0061", "|")
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		query, text := texts.Draw(t, "query"), texts.Draw(t, "text")
		var terms []Term
		for _, clause := range Parse(query, false) {
			terms = append(terms, clause.Terms()...)
		}
		matches := func(filter Prefilter) (found []Token) {
			filter.Scan(text, func(token Token) {
				for _, term := range []*Term{&token.Term, &token.Whole} {
					if !slices.Contains(terms, *term) {
						*term = 0
					}
				}
				found = append(found, token)
			})
			return found
		}
		if got, want := matches(NewPrefilter(query)), matches(everyWord); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAPlainWordIsReadAsAnyOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[aB][aB1é_' .+/語]{0,5}`).Draw(t, "text")
		if end := plainEnd(text, 0); end > 0 {
			var tokens []Token
			s := scanner{stemmer: stemmers.Get().(*stemmer), text: text, prefilter: everyWord, yield: func(token Token) { tokens = append(tokens, token) }}
			defer stemmers.Put(s.stemmer)
			if s.word(0) != end || len(tokens) != 1 || tokens[0] != (Token{Term: s.term(text[:end]), Width: 1, End: end}) {
				t.Fatalf("a plain word to %d, but tokens %+v", end, tokens)
			}
		}
	})
}

func TestAnASCIILabelIsFoldedAsAnyOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.StringMatching(`[\x00-\x7f]{0,200}`), rapid.String()).Draw(t, "value")
		if got, want := Label("tag", value), termOf(xxh3.HashString("\x00tag\x00"+cases.Fold().String(value))); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}
