package analysis

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/protocol/wire"
)

// Passages splits the texts of one trace into plain passages, and hands out each
// distinct one once. Every model call repeats the conversation so far, so most of
// a trace is repeats. The zero value is ready.
//
// A plain text is one passage. In JSON, each long string is a text of its own, and
// each fragment between those and braces is a passage, which keeps a short value
// with its key. A phrase never spans two passages.
type Passages struct {
	seen map[uint64]struct{}
	// splitStates has the last long JSON text with each prefix, by the prefix's hash.
	splitStates map[uint64]*splitState
}

// splitState remembers how a long JSON text was split, so that the prefix which a later
// text shares with it need not be split again.
type splitState struct {
	text string
	// checkpoints are offsets at which a passage starts, in order and checkpointInterval apart or more.
	checkpoints []int
}

const (
	minOwnString       = 32 // Bytes.
	maxNesting         = 6  // JSON inside a string inside JSON.
	minLongText        = 512
	prefixBytes        = 128
	checkpointInterval = 256
)

// Reset forgets the passages seen so far.
func (p *Passages) Reset() {
	if len(p.seen) > 1<<12 {
		*p = Passages{} // Clearing costs as much as a map ever held.
	}
	clear(p.seen)
	clear(p.splitStates)
}

// Len returns how many texts and passages have been seen.
func (p *Passages) Len() int { return len(p.seen) }

// Add calls yield with each passage of text that has not been seen.
func (p *Passages) Add(text string, yield func(passage string)) {
	if p.seen == nil {
		p.seen, p.splitStates = map[uint64]struct{}{}, map[uint64]*splitState{}
	}
	p.text(text, 0, yield)
}

// The same bytes read differently in each of these roles.
const (
	asText = iota
	asString
	asFragment
)

// isNew marks a text as seen in a role, and reports whether it had not been.
func (p *Passages) isNew(text string, role uint64) bool {
	before := len(p.seen)
	p.seen[xxh3.HashString(text)+role] = struct{}{}
	return len(p.seen) > before
}

// text yields the new passages of a text that is nested in depth levels of JSON.
func (p *Passages) text(text string, depth int, yield func(string)) {
	switch {
	case text == "" || !p.isNew(text, asText):
	case depth < maxNesting && isJSON(text):
		p.split(text, depth, yield)
	case depth < maxNesting && wire.LooksEscaped(text):
		p.text(wire.Unescape(text), depth+1, yield)
	default:
		yield(text)
	}
}

// split yields the new passages of a JSON text: its long strings, and the fragments
// between those and braces.
func (p *Passages) split(text string, depth int, yield func(string)) {
	var long *splitState
	from := 0
	if depth == 0 && len(text) >= minLongText {
		long, from = p.resume(text)
	}
	endFragment := func(to, next int) {
		if fragment := text[from:to]; len(fragment) > 2 && p.isNew(fragment, asFragment) {
			fragment = wire.Unescape(fragment)
			if wire.LooksEscaped(fragment) {
				fragment = wire.Unescape(fragment) // A short string that holds JSON.
			}
			yield(fragment)
		}
		from = next
	}
	for at := from; at < len(text); at++ {
		switch text[at] {
		case '{', '}':
			endFragment(at, at+1)
			if long != nil && from >= long.checkpoints[len(long.checkpoints)-1]+checkpointInterval {
				long.checkpoints = append(long.checkpoints, from)
			}
		case '"':
			end := stringEnd(text, at+1)
			if contents := text[at+1 : end]; len(contents) >= minOwnString {
				endFragment(at, min(end+1, len(text)))
				if p.isNew(contents, asString) {
					p.text(wire.Unescape(contents), depth+1, yield)
				}
			}
			at = end
		}
	}
	endFragment(len(text), len(text))
}

// resume returns the split state for a text's prefix, and the offset before which all
// the text's passages have been seen.
func (p *Passages) resume(text string) (long *splitState, from int) {
	prefix := xxh3.HashString(text[:prefixBytes])
	long = p.splitStates[prefix]
	if long == nil {
		long = &splitState{checkpoints: []int{0}}
		p.splitStates[prefix] = long
	}
	kept, _ := slices.BinarySearch(long.checkpoints, wire.CommonPrefixLen(long.text, text)+1)
	long.text, long.checkpoints = text, long.checkpoints[:kept]
	return long, long.checkpoints[kept-1]
}

// stringEnd returns the offset of the quote that closes a string, or the text's end.
func stringEnd(text string, at int) int {
	for {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
		at++
	}
}

// isJSON reports whether a text starts as a JSON object or list of text does.
func isJSON(text string) bool {
	rest := strings.TrimLeft(text, "[ \t\r\n")
	if inner, isObject := strings.CutPrefix(rest, "{"); isObject {
		return strings.HasPrefix(strings.TrimLeft(inner, " \t\r\n"), `"`)
	}
	return strings.HasPrefix(rest, `"`) && strings.Contains(text[:len(text)-len(rest)], "[")
}
