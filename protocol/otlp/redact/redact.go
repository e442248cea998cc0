// Package redact finds personal data and secrets in text by their format, and replaces
// them with placeholders. Its time is linear in the text. It has no state, and imports
// only protocol/wire.
//
// The patterns are written here, and not taken from a library, because they run on the
// ingest path, must match through JSON escapes, and use the words around a number to
// tell it from a date, a count or an id. github.com/nyaruka/phonenumbers (v1.8.1) cannot
// search a text, and needs a region for a national number. Only validating the
// candidates in the text of BenchmarkFind with it is over 30 times slower than Find, and
// it takes "512 256 1024" for a phone number.
package redact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// Entities is a set of the kinds of sensitive data that this package finds.
type Entities uint8

// The entities, each a set of one.
const (
	Secret Entities = 1 << iota
	URL
	Email
	IBAN
	Card
	Phone
	IP
	SSN

	All = ^Entities(0)
)

// names are in the order of the bits.
var names = [...]string{"SECRET", "URL", "EMAIL_ADDRESS", "IBAN_CODE", "CREDIT_CARD", "PHONE_NUMBER", "IP_ADDRESS", "US_SSN"}

// Named returns the entity that has a name such as EMAIL_ADDRESS, in any case, or
// else the empty set.
func Named(name string) Entities {
	if bit := slices.Index(names[:], strings.ToUpper(strings.TrimSpace(name))); bit >= 0 {
		return 1 << bit
	}
	return 0
}

// String returns the names, separated by commas.
func (e Entities) String() string {
	var present []string
	for bit, name := range names {
		if e&(1<<bit) != 0 {
			present = append(present, name)
		}
	}
	return strings.Join(present, ",")
}

// Match is one occurrence of an entity, at text[Start:End].
type Match struct {
	Entity     Entities
	Start, End int
}

// scanner holds the state of one search through a text, whose escapes are already
// decoded.
type scanner struct {
	text           string
	wanted         Entities
	present        Entities
	collectMatches bool
	matches        []Match
}

// report records an entity at text[start:end], if it is one of those wanted.
func (s *scanner) report(entity Entities, start, end int) {
	s.present |= s.wanted & entity
	if s.collectMatches && s.wanted&entity != 0 {
		s.matches = append(s.matches, Match{entity, start, end})
	}
}

// run calls each finder that can find a wanted entity.
func (s *scanner) run() {
	for _, finder := range finders {
		if finder.entities&s.wanted != 0 {
			finder.find(s)
		}
	}
}

// Present returns which of the given entities occur in a text. Unlike Find, it also
// counts one that overlaps another.
func Present(text string, entities Entities) Entities {
	s := scanner{text: wire.UnescapeNested(text, nil), wanted: entities}
	s.run()
	return s.present
}

var finders = [...]struct {
	entities Entities
	find     func(*scanner)
}{
	{Secret, (*scanner).keys},
	{Secret, (*scanner).privateKeys},
	{URL | Secret, (*scanner).urls},
	{Email, (*scanner).emails},
	{IBAN, (*scanner).ibans},
	{Card | Phone | IP | SSN, (*scanner).numbers},
	{IP, (*scanner).ipv6},
}

// Find returns the occurrences of the given entities in a text, in order. Those that
// overlap are merged into the first. It matches through JSON's escapes, and never cuts
// one in two.
func Find(text string, entities Entities) []Match {
	var offsets offsetMap
	plain := wire.UnescapeNested(text, func(unescaped, original int) {
		offsets = append(offsets, offsetPair{unescaped, original})
	})
	s := scanner{text: plain, wanted: entities, collectMatches: true}
	s.run()
	slices.SortStableFunc(s.matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	joined := s.matches[:0]
	for _, match := range s.matches {
		match.Start, match.End = offsets.original(match.Start), offsets.original(match.End)
		if last := len(joined) - 1; last >= 0 && match.Start < joined[last].End {
			joined[last].End = max(joined[last].End, match.End)
		} else {
			joined = append(joined, match)
		}
	}
	return joined
}

// Redact replaces each entity with its name, as in <EMAIL_ADDRESS>. JSON stays
// valid: a number that is replaced becomes a string.
func Redact(text string, entities Entities) string {
	matches := Find(text, entities)
	if len(matches) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	isJSON := strings.ContainsAny(text, "{[") && wire.Valid([]byte(text))
	done, inString := 0, false
	for _, match := range matches {
		kept := text[done:match.Start]
		out.WriteString(kept)
		inString = inString != hasOddQuotes(kept)
		if label := "<" + match.Entity.String() + ">"; isJSON && !inString {
			out.WriteString(`"` + label + `"`)
		} else {
			out.WriteString(label)
		}
		done = match.End
	}
	out.WriteString(text[done:])
	return out.String()
}
