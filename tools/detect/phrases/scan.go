package phrases

import "unicode/utf8"

// mark says when a state was last reached, and at what offset that match began.
type mark struct{ word, offset int }

// scanState is the memory of one Scan. Its count of words only grows, and jumps past the longest
// gap between sentences and between texts, so old marks never need clearing.
type scanState struct {
	marks []mark
	word  int
}

const sentenceSkip = maxGap + 2

// Scan calls found with the index of each phrase that occurs in text and the byte
// offset of its first word, in the order in which the matches end.
func (s *Set) Scan(text string, found func(phrase, offset int)) {
	p := s.scans.Get().(*scanState)
	defer s.scans.Put(p)
	p.word += sentenceSkip
	opens := true
	for i := 0; i < len(text); {
		c, size := rune(normalizedASCII[text[i]]), 1
		if text[i] >= utf8.RuneSelf {
			c, size = normalizeRuneAt(text, i)
		}
		if c > ignorable {
			hash, end := readWord(text, i)
			p.marks[stateAnywhere] = mark{p.word, i}
			if opens {
				p.marks[stateSentenceStart], opens = p.marks[stateAnywhere], false
			}
			p.word++
			if edges := s.slot(hash).edges; edges != nil {
				s.follow(p, edges, found)
			}
			i = end
			continue
		}
		i += size
		if c == newline {
			opens = true
		} else if c == terminator && (i == len(text) || normalizedASCII[text[i]] <= ignorable) {
			// A full stop within "3.5" or "example.com" ends nothing.
			s.endSentence(p, found)
			opens = true
		}
	}
	s.endSentence(p, found)
}

func (s *Set) endSentence(p *scanState, found func(phrase, offset int)) {
	p.word++
	s.follow(p, s.sentenceEndEdges, found)
	p.word += sentenceSkip
}

// follow takes each edge whose source state was reached recently enough, and reports the phrases
// that this completes.
func (s *Set) follow(p *scanState, edges []edge, found func(phrase, offset int)) {
	marks, word := p.marks, p.word
	for _, e := range edges {
		from := marks[e.from]
		if word-from.word > int(e.maxDistance) || marks[e.unless].word == word-1 || marks[e.to].word == word {
			continue
		}
		marks[e.to] = mark{word, from.offset}
		for _, phrase := range s.accepts[e.to] {
			found(phrase, from.offset)
		}
	}
}
