package redact

const shortestIBAN, longestIBAN = 15, 34

var inIBAN = newByteSet(capitals + digits)

// ibans finds account numbers, in one piece or in groups of four, whose checksum is right.
func (s *scanner) ibans() {
	for at := 0; at+shortestIBAN <= len(s.text); at++ {
		if capital[s.text[at]] && s.is(capital, at+1) && s.is(digit, at+2) && s.is(digit, at+3) && !s.is(word, at-1) {
			s.iban(at)
		}
	}
}

// iban reports the shortest IBAN at start that has a valid checksum, if there is one.
func (s *scanner) iban(start int) {
	const head = 4
	remainder, count := 0, head
	for at := start + head; count < longestIBAN; {
		if count%4 == 0 && at < len(s.text) && s.text[at] == ' ' {
			at++
		}
		if !s.is(inIBAN, at) {
			return
		}
		remainder = mod97(remainder, s.text[at:at+1])
		at, count = at+1, count+1
		if count >= shortestIBAN && !s.is(word, at) && mod97(remainder, s.text[start:start+head]) == 1 {
			s.report(IBAN, start, at)
			return
		}
	}
}

// mod97 extends a remainder modulo 97 with more characters. A is 10 and Z is 35.
func mod97(remainder int, text string) int {
	for _, c := range []byte(text) {
		if digit[c] {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	return remainder
}
