package regexset

import (
	"sort"

	"github.com/callboard/callboard/persistence/index/analysis"
)

const (
	checkpointStride = 128 // Bytes between the marks of a trail.
	prefixCacheSize  = 8
	maxCachedBytes   = 256 << 10
)

// A cachedPrefix is a copy of the start of a scanned text, with the scan's positions along
// it. Each model call repeats the conversation so far, and each trace the system
// prompt, so most of a text is usually on some trail. A nil trail records nothing.
type cachedPrefix struct {
	// text reaches an escape's length past each mark, which is all that the mark depends on.
	text        []byte
	checkpoints []position
	found       []Match
}

// prefixCache are in order of use, the latest first.
type prefixCache [prefixCacheSize]*cachedPrefix

// resume returns the furthest known position in a text, and a trail that ends there.
func (all *prefixCache) resume(text string, start position) (*cachedPrefix, position) {
	if len(text) < checkpointStride+analysis.LongestEscape {
		return nil, start
	}
	best, shared := 0, 0
	for n, t := range all {
		if marks := t.sharedCheckpoints(text); marks > shared {
			best, shared = n, marks
		}
	}
	source := all[best]
	// A trail that would lose much is kept for other texts, and the oldest makes way.
	if shared == 0 || 2*shared < len(source.checkpoints) {
		best = prefixCacheSize - 1
	}
	t := all[best]
	if t == nil {
		t = new(cachedPrefix)
	}
	copy(all[1:], all[:best])
	all[0] = t
	if shared == 0 {
		t.text, t.checkpoints, t.found = t.text[:0], t.checkpoints[:0], t.found[:0]
		return t, start
	}
	p := source.checkpoints[shared-1]
	t.text = append(t.text[:0], source.text[:p.at+analysis.LongestEscape]...)
	t.checkpoints = append(t.checkpoints[:0], source.checkpoints[:shared]...)
	t.found = append(t.found[:0], source.found[:p.found]...)
	return t, p
}

// sharedCheckpoints counts the marks that hold for a text too.
func (t *cachedPrefix) sharedCheckpoints(text string) int {
	if t == nil || len(t.checkpoints) == 0 {
		return 0
	}
	equal := 0 // No byte is compared again once it is known to be equal.
	differs := func(n int) bool {
		end := t.checkpoints[n].at + analysis.LongestEscape
		if end > len(text) || string(t.text[equal:end]) != text[equal:end] {
			return true
		}
		equal = end
		return false
	}
	if differs(0) {
		return 0
	}
	return sort.Search(len(t.checkpoints), differs)
}

func (t *cachedPrefix) foundBy(p position) []Match {
	if t == nil {
		return nil
	}
	return t.found[:p.found]
}

func (t *cachedPrefix) addCheckpoint(text string, p position, found []Match) {
	if end := p.at + analysis.LongestEscape; t != nil && end <= min(len(text), maxCachedBytes) {
		t.text = append(t.text, text[len(t.text):end]...)
		t.checkpoints = append(t.checkpoints, p)
		t.found = append(t.found, found[len(t.found):]...)
	}
}
