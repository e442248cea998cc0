package phrases

import (
	"unicode"
	"unicode/utf8"
)

// What fold makes of a character that is not part of a word's spelling.
const (
	separator = iota
	newline
	stop
	silent
)

const (
	seed       = 0xcbf29ce484222325
	multiplier = 0x9e3779b97f4a7c15
	// period stands in the word table for the end of a sentence.
	period = 1
)

// ascii is fold by byte. The bytes of longer characters read as separators.
var ascii = func() (table [256]byte) {
	for c := range rune(utf8.RuneSelf) {
		table[c] = byte(fold(c))
	}
	return table
}()

// fold returns a letter or digit in its plain lower case, and any other character's class.
func fold(r rune) rune {
	if r >= '！' && r <= '～' {
		r -= '！' - '!'
	}
	switch r {
	case '\n':
		return newline
	case '.', '!', '?', '。':
		return stop
	case '\'', '’', '‘', 'ʼ', '´':
		return silent
	}
	switch {
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return unicode.ToLower(r)
	case unicode.In(r, unicode.Cf, unicode.Mn):
		return silent
	}
	return separator
}

// foldAt folds the character at text[i], and returns its length too.
func foldAt(text string, i int) (rune, int) {
	r, size := utf8.DecodeRuneInString(text[i:])
	return fold(r), size
}

// readWord hashes the word that starts at text[i], and returns where it ends.
func readWord(text string, i int) (hash uint64, end int) {
	hash = seed
	for i < len(text) {
		c, size := rune(ascii[text[i]]), 1
		if c > silent {
			hash = (hash ^ uint64(c)) * multiplier
			i++
			continue
		}
		if text[i] >= utf8.RuneSelf {
			c, size = foldAt(text, i)
		}
		if c < silent {
			break
		}
		if c > silent {
			hash = (hash ^ uint64(c)) * multiplier
		}
		i += size
	}
	return hash, i
}
