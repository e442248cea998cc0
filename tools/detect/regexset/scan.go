package regexset

import (
	"context"
	"errors"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	maxAutomatonBytes = 2 << 20
	// workBetweenChecks is how many bytes and instructions a scan handles between checks of its
	// context: about half a millisecond's worth.
	workBetweenChecks = 64 << 10
	// With fewer than minBytesPerBuild bytes read for each transition built, building takes most
	// of the time.
	minBytesPerBuild = 256
)

// errTooManyStates says that a scanner's patterns make too many states together.
var errTooManyStates = errors.New("too many states")

// A position is how far a scan has come, in the text as sent and unescaped.
type position struct {
	at              int
	sent, unescaped stateID
	found           int // Matches so far.
}

// A scanner runs an automaton over one text after another.
type scanner struct {
	*automaton
	*patternGroup
	cache prefixCache
	found []Match // In the present text, by the scanner's own numbering.
	seen  []bool  // By pattern: it is in found.

	// Counted since the automaton was last reset.
	bytesRead    uint64
	buildsBefore uint64
}

func newScanner(p *patternGroup) *scanner {
	return &scanner{automaton: newAutomaton(p.joined()), patternGroup: p, seen: make([]bool, len(p.patterns))}
}

// scan finds the patterns that match a text, and leaves the matches in s.found. It returns
// errTooManyStates only if maySplit is set.
func (s *scanner) scan(ctx context.Context, text string, maySplit bool) error {
	for _, match := range s.found {
		s.seen[match.Pattern] = false
	}
	cached, p := s.cache.resume(text, position{sent: s.start, unescaped: s.start})
	s.found = append(s.found[:0], cached.foundBy(p)...)
	for _, match := range s.found {
		s.seen[match.Pattern] = true
	}
	for len(s.found) < len(s.patterns) {
		if s.work > workBetweenChecks {
			if err := ctx.Err(); err != nil {
				return err
			}
			s.work = 0
		}
		if s.size > maxAutomatonBytes {
			// States that are mostly cursors do not multiply, so halves would gain nothing.
			if maySplit && len(s.arena.threads) > len(s.dfaStates) && s.bytesRead < minBytesPerBuild*(s.builds-s.buildsBefore) {
				return errTooManyStates
			}
			p, cached = s.resetAutomaton(p), nil
		}
		if p.at == len(text) {
			s.step(p.sent, endOfText, p.at)
			s.step(p.unescaped, endOfText, p.at)
			break
		}
		p = s.advance(text, p)
		cached.addCheckpoint(text, p, s.found)
	}
	return nil
}

// advance scans about checkpointStride bytes of the text, or fewer if that is much work.
func (s *scanner) advance(text string, p position) position {
	from, stop := p.at, min(p.at+checkpointStride, len(text))
	for p.at < stop && s.work <= workBetweenChecks {
		var passed int
		passed, p.sent, p.unescaped = s.runCached(text[p.at:stop], p.sent, p.unescaped)
		p.at += passed
		if p.at == stop {
			break
		}
		r, size := utf8.DecodeRuneInString(text[p.at:])
		if r == '\\' {
			r, size = wire.DecodeEscape(text[p.at:])
			if utf16.IsSurrogate(r) {
				r = utf8.RuneError
			}
			for at := p.at; at < p.at+size; at++ {
				p.sent = s.step(p.sent, rune(text[at]), at)
			}
		} else {
			same := p.sent == p.unescaped
			p.sent = s.step(p.sent, r, p.at)
			if same {
				p.unescaped, p.at = p.sent, p.at+size
				continue
			}
		}
		p.unescaped, p.at = s.step(p.unescaped, r, p.at), p.at+size
	}
	s.work += p.at - from
	s.bytesRead += uint64(p.at - from)
	p.found = len(s.found)
	return p
}

// step follows one transition, and records the patterns that end before the character.
func (s *scanner) step(from stateID, on rune, at int) stateID {
	m := s.transitionOn(from, on)
	if m >= 0 {
		return m
	}
	matched := s.lookup(^m).matched
	for _, n := range matched {
		if !s.seen[n] {
			s.seen[n], s.found = true, append(s.found, Match{int(n), at})
		}
	}
	s.work += len(matched)
	return ^m
}

// resetAutomaton drops every cached state but those of p, and returns p with their new ids.
func (s *scanner) resetAutomaton(p position) position {
	sent, unescaped := s.lookup(p.sent).clone(), s.lookup(p.unescaped).clone()
	s.reset()
	s.cache, s.bytesRead, s.buildsBefore = prefixCache{}, 0, s.builds
	p.sent, p.unescaped = s.intern(sent), s.intern(unescaped)
	return p
}
