package redact

import (
	"net/netip"
	"slices"
	"strings"
)

// number is a candidate in the text: groups of digits and the separators between them.
type number struct {
	start, end int
	digits     []byte
	format     []byte // The number as written, with 9 for each digit.
}

// numberFormats maps a way of grouping digits to the entity that it indicates, provided
// that check accepts the digits.
var numberFormats = map[string]struct {
	entity Entities
	check  func(digits []byte) bool
}{
	"9999 9999 9999 9999": {Card, isCard}, "9999-9999-9999-9999": {Card, isCard}, "9999.9999.9999.9999": {Card, isCard},
	"9999 9999 9999 9999 999": {Card, isCard}, "9999-9999-9999-9999-999": {Card, isCard},
	"9999 999999 99999": {Card, isCard}, "9999-999999-99999": {Card, isCard},
	"9999 999999 9999": {Card, isCard}, "9999-999999-9999": {Card, isCard},

	"999-99-9999": {SSN, isSSN},

	"999-999-9999": {Phone, isAnyNumber}, "999.999.9999": {Phone, isAnyNumber}, "999 999-9999": {Phone, isAnyNumber},
	"(999) 999-9999": {Phone, isAnyNumber}, "(999)999-9999": {Phone, isAnyNumber}, "(999) 999 9999": {Phone, isAnyNumber},
	"9-999-999-9999": {Phone, isAnyNumber}, "9 (999) 999-9999": {Phone, isAnyNumber},
	"999 9999 9999": {Phone, isNational}, "9999 999 9999": {Phone, isNational}, "99999 999999": {Phone, isNational},
	"9999 999 999": {Phone, isNational}, "99 99 99 99 99": {Phone, isNational}, "(99) 9999 9999": {Phone, isNational},
	"999-9999-9999": {Phone, isNational}, "99-9999-9999": {Phone, isNational},
}

const (
	longestNumber = 24
	fewestDigits  = 4 // As in 8.8.8.8.
)

var (
	opensNumber = newByteSet(digits + "+(")
	separator   = newByteSet(" -.()")
	joiner      = newByteSet("-.")
)

// numbers finds card numbers, phone numbers, IPv4 addresses and social security numbers.
func (s *scanner) numbers() {
	var digitBuf, formatBuf [longestNumber]byte
	for at := 0; at < len(s.text); at++ {
		if !opensNumber[s.text[at]] || s.is(word, at-1) || s.is(joiner, at-1) && s.is(digit, at-2) {
			continue
		}
		if !s.is(digit, at) && !s.is(digit, at+1) {
			continue
		}
		n := s.readNumber(number{start: at, end: at, digits: digitBuf[:0], format: formatBuf[:0]})
		// The longest reading comes first: an expiry date may follow a card.
		for len(n.digits) >= fewestDigits {
			if s.endsNumber(n.end) {
				if entity := s.classify(n); entity != 0 {
					s.report(entity, at, n.end)
					at = n.end - 1
					break
				}
			}
			if s.is(digit, n.end-1) {
				n.digits = n.digits[:len(n.digits)-1]
			}
			n.end, n.format = n.end-1, n.format[:len(n.format)-1]
		}
	}
}

// readNumber extends n over the digits and separators that follow, up to longestNumber
// bytes.
func (s *scanner) readNumber(n number) number {
	for ; n.end < len(s.text) && len(n.format) < longestNumber; n.end++ {
		switch c := s.text[n.end]; {
		case digit[c]:
			n.digits, n.format = append(n.digits, c), append(n.format, '9')
		case n.end == n.start || separator[c] && (s.is(digit, n.end-1) || s.is(digit, n.end+1)):
			n.format = append(n.format, c)
		default:
			return n
		}
	}
	return n
}

// endsNumber reports whether a number may end at an offset. It may not inside a word, a
// decimal, a version or an id.
func (s *scanner) endsNumber(at int) bool {
	return s.is(digit, at-1) && !s.is(word, at) && (!s.is(joiner, at) || !s.is(digit, at+1))
}

// classify returns the entity that a number is, or 0 for none.
func (s *scanner) classify(n number) Entities {
	if known, ok := numberFormats[string(n.format)]; ok && known.check(n.digits) {
		return known.entity
	}
	text, count := s.text[n.start:n.end], len(n.digits)
	switch dots := strings.Count(text, "."); {
	case dots == 3 && count == len(text)-dots && s.isIPv4(n):
		return IP
	case dots == 1 || s.is(joiner, n.start-1) && !s.is(letter, n.start-2):
		return 0 // A decimal, or a negative number.
	case count == len(text) && isCard(n.digits) && !strings.HasSuffix(s.precedingText(n.start), "id"):
		return Card
	case text[0] == '+' && count >= 10 && count <= 15 && n.digits[0] != '0' && (n.digits[0] != '1' || count == 11):
		return Phone
	case count >= 7 && count <= 15 && !strings.HasPrefix(string(n.format), "9999-99-99") && s.followsPhoneCue(n.start):
		return Phone
	}
	return 0
}

// isIPv4 reports whether a number is an IPv4 address, and not a version as in "version
// 1.2.3.4" and "Chrome/120.0.0.0".
func (s *scanner) isIPv4(n number) bool {
	if _, err := netip.ParseAddr(s.text[n.start:n.end]); err != nil {
		return false
	}
	lead := s.precedingText(n.start)
	product := strings.HasSuffix(lead, "/") && s.is(capital, s.runStart(letter, n.start-1)) && s.is(letter, n.start-2)
	return !product && !strings.HasSuffix(lead, "version") && !strings.HasSuffix(s.text[:n.start], "==")
}

var phoneCues = []string{
	"phone", "phone number", "phone_number", "phonenumber", "mobile", "tel", "cell", "fax", "whatsapp",
	"my number", "call me at", "call me on", "call us at", "reach me at", "text me at",
}

// followsPhoneCue reports whether the words before an offset announce a phone number.
func (s *scanner) followsPhoneCue(at int) bool {
	lead := strings.TrimSuffix(s.precedingText(at), " is")
	return slices.ContainsFunc(phoneCues, func(cue string) bool {
		rest, ok := strings.CutSuffix(lead, cue)
		return ok && (cue == "phone" || rest == "" || !letter[rest[len(rest)-1]])
	})
}

func isAnyNumber([]byte) bool { return true }

// isNational reports whether a number starts with the single 0 of a national trunk
// prefix.
func isNational(digits []byte) bool { return digits[0] == '0' && digits[1] != '0' }

func isSSN(digits []byte) bool {
	area := string(digits[:3])
	return area != "000" && area != "666" && area[0] != '9' && string(digits[3:5]) != "00" && string(digits[5:]) != "0000"
}

// issuers are the ranges of a card's first digits, with the lengths that they come
// in. No timestamp of this century is among them.
var issuers = []struct {
	from, to string
	lengths  []int
}{
	{"4000", "4999", []int{13, 16, 19}},
	{"5000", "5899", []int{16}},
	{"2200", "2720", []int{16}},
	{"3400", "3499", []int{15}},
	{"3700", "3799", []int{15}},
	{"3000", "3999", []int{14, 16}},
	{"6000", "6799", []int{16, 19}},
}

// isCard reports whether digits have a known issuer's prefix and length, and a valid
// check digit.
func isCard(digits []byte) bool {
	for _, issuer := range issuers {
		if slices.Contains(issuer.lengths, len(digits)) && issuer.from <= string(digits[:4]) && string(digits[:4]) <= issuer.to {
			return passesLuhn(digits)
		}
	}
	return false
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		n := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			n = 2*n%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}
