package phrases

import (
	"unicode"
	"unicode/utf8"
)

// The classes that normalizeRune gives a character that is not part of a word's spelling.
const (
	separator = iota
	newline
	terminator
	ignorable
)

const (
	hashSeed       = 0xcbf29ce484222325
	hashMultiplier = 0x9e3779b97f4a7c15
	// sentenceEndHash stands in the word table for the end of a sentence.
	sentenceEndHash = 1
)

// normalizedASCII is normalizeRune as a table by byte. The bytes of longer characters read as
// separators.
var normalizedASCII = func() (table [256]byte) {
	for c := range rune(utf8.RuneSelf) {
		table[c] = byte(normalizeRune(c))
	}
	return table
}()

// normalizeRune returns a letter or digit in its plain lower case, and any other character's class.
func normalizeRune(r rune) rune {
	if r >= '！' && r <= '～' {
		r -= '！' - '!'
	}
	switch r {
	case '\n':
		return newline
	case '.', '!', '?', '。':
		return terminator
	case '\'', '’', '‘', 'ʼ', '´':
		return ignorable
	}
	switch {
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return unicode.ToLower(r)
	case unicode.In(r, unicode.Cf, unicode.Mn):
		return ignorable
	}
	return separator
}

// normalizeRuneAt normalizes the character at text[i], and returns its length too.
func normalizeRuneAt(text string, i int) (rune, int) {
	r, size := utf8.DecodeRuneInString(text[i:])
	return normalizeRune(r), size
}

// readWord hashes the word that starts at text[i], and returns where it ends.
func readWord(text string, i int) (hash uint64, end int) {
	hash = hashSeed
	for i < len(text) {
		c, size := rune(normalizedASCII[text[i]]), 1
		if c > ignorable {
			hash = (hash ^ uint64(c)) * hashMultiplier
			i++
			continue
		}
		if text[i] >= utf8.RuneSelf {
			c, size = normalizeRuneAt(text, i)
		}
		if c < ignorable {
			break
		}
		if c > ignorable {
			hash = (hash ^ uint64(c)) * hashMultiplier
		}
		i += size
	}
	return hash, i
}
