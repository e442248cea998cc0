package fixes

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a word of a text: a run of letters and digits, or one character of a script
// that is written without spaces.
type token struct {
	// word is in lower case.
	word       string
	start, end int
	// capitalized means an upper-case letter followed by a lower-case one, as in a name.
	capitalized bool
	// startsSentence means that the capital may have no other reason.
	startsSentence bool
}

// tokenize splits a text into words. Punctuation and white space are dropped, so a
// text has the same words however it is wrapped or marked up.
func tokenize(text string) (tokens []token) {
	start, previousEnd := -1, 0
	finish := func(end int) {
		if start < 0 {
			return
		}
		first, size := utf8.DecodeRuneInString(text[start:end])
		second, _ := utf8.DecodeRuneInString(text[start+size : end])
		tokens = append(tokens, token{
			word: strings.ToLower(text[start:end]), start: start, end: end,
			capitalized:    unicode.IsUpper(first) && unicode.IsLower(second),
			startsSentence: len(tokens) == 0 || strings.ContainsAny(text[previousEnd:start], ".!?:\n"),
		})
		start, previousEnd = -1, end
	}
	for at, r := range text {
		switch {
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			finish(at)
			start = at
			finish(at + utf8.RuneLen(r))
		case !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r):
			finish(at)
		case start < 0:
			start = at
		}
	}
	finish(len(text))
	return tokens
}

// joinWords returns the words of some tokens, with a space after each.
func joinWords(tokens []token) string {
	var joined strings.Builder
	for _, t := range tokens {
		joined.WriteString(t.word)
		joined.WriteByte(' ')
	}
	return joined.String()
}

// stopWords are too common in English to show where a text came from.
const stopWords = `a about after all an and any are as at be been before but by can cannot could did do does for from
had has have he her his i if in into is it its me my no not of on or our out s she should so t than that the their
them then there they this to too up us was we were what when which who will with would you your`
