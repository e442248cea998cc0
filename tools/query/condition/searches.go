package condition

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/callboard/callboard/protocol/trace"
)

// minRememberedBytes is the length from which a text is slower to search than to look up.
const minRememberedBytes = 128

// lastSetID numbers the sets, so that a span can name one without keeping it in memory.
var lastSetID atomic.Uint64

// spanSearches remembers what one set's patterns matched in a span of a growing trace, which
// would otherwise be searched again each time that the trace grew. It is safe for concurrent use.
type spanSearches struct {
	mu       sync.Mutex
	set      uint64
	searches []search
}

// search is the result of an input's patterns on one text.
type search struct {
	input   int
	text    string
	matched []uint64
}

var searchesBySpan = trace.NewMemo[*spanSearches]()

// searchesOf returns where to remember the search of an input's texts in the current span, or
// nil if that is not worth it.
func (e *Evaluator) searchesOf(texts []string) *spanSearches {
	if e.span == nil || !e.span.Memoized() || len(texts) != 1 || len(texts[0]) < minRememberedBytes {
		return nil
	}
	return searchesBySpan.Of(e.span, func() *spanSearches { return new(spanSearches) })
}

// recall copies an earlier result for the same text into matched, and reports whether there is one.
func (s *spanSearches) recall(set uint64, input int, text string, matched []uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.searches, func(known search) bool { return known.input == input })
	if s.set != set || at < 0 || s.searches[at].text != text {
		return false
	}
	copy(matched, s.searches[at].matched)
	return true
}

// remember keeps a result, and forgets those of any other set.
func (s *spanSearches) remember(set uint64, input int, text string, matched []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.searches = slices.DeleteFunc(s.searches, func(known search) bool { return s.set != set || known.input == input })
	s.set, s.searches = set, append(s.searches, search{input, text, slices.Clone(matched)})
}
