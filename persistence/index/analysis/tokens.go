package analysis

import (
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

// Token is one position in a text: a word, one part of an identifier, or two
// neighbouring characters of a script that is written without spaces.
type Token struct {
	Term Term
	// Whole is set on the first part of an identifier such as processPayment or
	// order-1182, unless it joins two numbers.
	Whole Term
	// Width is the number of parts on an identifier's first, 0 on its others, and
	// otherwise 1.
	Width int
	// Start and End are about where the token is in the text, in bytes.
	Start, End int
}

// class is the role of a character in splitting a text into tokens.
type class uint8

const (
	other class = iota
	connector
	unspaced
	lower // And letters without case, and marks.
	upper
	digit
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for c := range classes {
		classes[c] = classify(rune(c))
	}
	return classes
}()

func classify(r rune) class {
	switch {
	case r == '_' || r == '-' || r == '\'' || r == '’':
		return connector
	case r >= 0xe00 && (r == 'ー' || r == 0x3099 || r == 0x309a || r >= 0xff66 && r <= 0xff9f ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)):
		return unspaced
	case unicode.IsUpper(r):
		return upper
	case unicode.IsLetter(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r):
		return lower
	case unicode.IsDigit(r):
		return digit
	}
	return other
}

// classAt returns the class and size of the character at an offset.
func classAt(text string, at int) (class, int) {
	if at >= len(text) {
		return other, 0
	}
	if c := text[at]; c < utf8.RuneSelf {
		return asciiClasses[c], 1
	}
	r, size := utf8.DecodeRuneInString(text[at:])
	return classify(r), size
}

// Scan calls yield with each token of a plain text, in order.
func Scan(text string, yield func(Token)) { everyWord.Scan(text, yield) }

// Scan calls yield with each token of a plain text, in order. The term of a word that
// the prefilter rules out is zero.
func (p Prefilter) Scan(text string, yield func(Token)) {
	s := scanner{text: text, yield: yield, prefilter: p, stemmer: stemmers.Get().(*stemmer)}
	defer stemmers.Put(s.stemmer)
	for at := 0; at < len(text); {
		if c := text[at]; c < utf8.RuneSelf && asciiClasses[c] < lower {
			at++
			continue
		}
		if end := plainEnd(text, at); end > at {
			yield(Token{Term: s.termAt(at, end), Width: 1, Start: at, End: end})
			at = end
			continue
		}
		switch class, size := classAt(text, at); {
		case class >= lower:
			at = s.word(at)
		case class == unspaced:
			at = s.bigrams(at)
		default:
			at += size
		}
	}
}

// plainEnd returns the end of a word of small ASCII letters, perhaps after a capital,
// that nothing joins to the next. If there is none, it returns start. It is the fast
// path, which most of any text takes.
func plainEnd(text string, start int) int {
	end := start
	if text[end]-'A' <= 'Z'-'A' {
		end++
	}
	for ; end < len(text); end++ {
		if c := text[end]; c-'a' > 'z'-'a' {
			if c >= utf8.RuneSelf || asciiClasses[c] != other || c == '+' || c == '/' {
				return start
			}
			break
		}
	}
	return end
}

// scanner holds the state of one Scan.
type scanner struct {
	*stemmer
	text      string
	yield     func(Token)
	prefilter Prefilter
	// blobFree is the offset up to which the text is known to hold no encoded data.
	blobFree int
}

// maxParts is the most parts that make one identifier. More start another.
const maxParts = 16

// word emits the word or identifier that starts at an offset, and returns its end.
func (s *scanner) word(start int) int {
	end := s.partEnd(start)
	if next, _ := classAt(s.text, end); next == other && (end == len(s.text) || s.text[end] != '+' && s.text[end] != '/') {
		s.yield(Token{Term: s.termAt(start, end), Width: 1, Start: start, End: end})
		return end
	}
	if blobEnd := s.blob(start); blobEnd > start {
		s.yield(Token{Term: termOf(xxh3.HashString(s.text[start:blobEnd])), Width: 1, Start: start, End: blobEnd})
		return blobEnd
	}
	parts := append(make([]Token, 0, maxParts), Token{Start: start, End: end})
	joinsNumbers := false
	for len(parts) < maxParts {
		at := end
		class, size := classAt(s.text, at)
		for class == connector && (at == end || s.text[at] == '_') {
			at += size
			class, size = classAt(s.text, at)
		}
		if class < lower {
			break
		}
		previous, _ := classAt(s.text, end-1)
		joinsNumbers = joinsNumbers || class == digit && previous == digit
		end = s.partEnd(at)
		parts = append(parts, Token{Start: at, End: end})
	}
	parts[0].Width = len(parts)
	if len(parts) > 1 && !joinsNumbers {
		parts[0].Whole = s.termAt(start, end)
	}
	for _, part := range parts {
		part.Term = s.termAt(part.Start, part.End)
		s.yield(part)
	}
	return end
}

// termAt returns the term of text[start:end], or zero if the prefilter rules it out.
func (s *scanner) termAt(start, end int) Term {
	if s.prefilter&firstByteMask(s.text[start]) == 0 {
		return 0
	}
	return s.term(s.text[start:end])
}

// partEnd returns the end of one part of an identifier: where letters and digits end, or
// at the capital that starts a new part, as in parse|HTTP|Response but not URLs.
func (s *scanner) partEnd(at int) int {
	for previous := other; ; {
		for ; at < len(s.text) && s.text[at]-'a' <= 'z'-'a'; at++ { // Most of any text.
			previous = lower
		}
		class, size := classAt(s.text, at)
		if class < lower || class == upper && (previous == lower || previous == upper && s.startsWord(at+size)) {
			return at
		}
		previous, at = class, at+size
	}
}

// startsWord reports whether two lower-case letters start at an offset.
func (s *scanner) startsWord(at int) bool {
	first, size := classAt(s.text, at)
	second, _ := classAt(s.text, at+size)
	return first == lower && second == lower
}

// minBlob is the shortest run of base64 that is taken for data, such as an image.
// It is one token, since its pieces would swell the index and mean nothing.
const minBlob = 512

// blob returns the end of the encoded data at an offset, or the offset if there is none.
func (s *scanner) blob(start int) int {
	if start < s.blobFree {
		return start
	}
	end, capitals := start, 0
	for ; end < len(s.text); end++ {
		c := s.text[end]
		if c >= utf8.RuneSelf || asciiClasses[c] < lower && c != '+' && c != '/' {
			break
		}
		if asciiClasses[c] == upper {
			capitals++
		}
	}
	if length := end - start; length >= minBlob && capitals > length/4 {
		return end
	}
	s.blobFree = end
	return start
}

// bigrams emits each pair of neighbours in a run of unspaced characters, or a lone one,
// and returns the run's end.
func (s *scanner) bigrams(start int) int {
	end := start
	for class, size := classAt(s.text, end); class == unspaced; class, size = classAt(s.text, end) {
		end += size
	}
	run := norm.NFKC.String(s.text[start:end])
	emit := func(from, to int) {
		s.yield(Token{Term: termOf(xxh3.HashString(run[from:to])), Width: 1, Start: min(start+from, end), End: min(start+to, end)})
	}
	previous := 0
	for at, r := range run {
		if to := at + utf8.RuneLen(r); at > 0 || to == len(run) {
			emit(previous, to)
		}
		previous = at
	}
	return end
}
