package regexset

import (
	"sort"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	checkpointStride = 128 // Bytes between the checkpoints of a cached prefix.
	prefixCacheSize  = 8
	maxCachedBytes   = 256 << 10
)

// cachedPrefix is a copy of the start of a scanned text, with checkpoints from which a scan can
// resume. Each model call repeats the conversation so far, and each trace the system prompt, so
// most of a text is usually cached. A nil cachedPrefix records nothing.
type cachedPrefix struct {
	// text reaches an escape's length past each checkpoint, which is all that the checkpoint
	// depends on.
	text        []byte
	checkpoints []position
	found       []Match
}

// prefixCache is an LRU cache of the starts of scanned texts, the most recently used first.
type prefixCache [prefixCacheSize]*cachedPrefix

// resume returns the furthest cached position in a text, and a cache entry that ends there, for
// the scan to extend.
func (all *prefixCache) resume(text string, start position) (*cachedPrefix, position) {
	if len(text) < checkpointStride+wire.MaxEscapeLen {
		return nil, start
	}
	best, shared := 0, 0
	for n, t := range all {
		if checkpoints := t.sharedCheckpoints(text); checkpoints > shared {
			best, shared = n, checkpoints
		}
	}
	source := all[best]
	// An entry that would lose over half its checkpoints is kept, and the oldest is evicted.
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
	t.text = append(t.text[:0], source.text[:p.at+wire.MaxEscapeLen]...)
	t.checkpoints = append(t.checkpoints[:0], source.checkpoints[:shared]...)
	t.found = append(t.found[:0], source.found[:p.found]...)
	return t, p
}

// sharedCheckpoints counts the leading checkpoints that are valid for text too.
func (t *cachedPrefix) sharedCheckpoints(text string) int {
	if t == nil || len(t.checkpoints) == 0 {
		return 0
	}
	equal := 0 // No byte is compared again once it is known to be equal.
	differs := func(n int) bool {
		end := t.checkpoints[n].at + wire.MaxEscapeLen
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

// foundBy returns the matches that were found up to a checkpoint.
func (t *cachedPrefix) foundBy(p position) []Match {
	if t == nil {
		return nil
	}
	return t.found[:p.found]
}

// addCheckpoint extends the entry up to position p of the text, unless that makes it too long.
func (t *cachedPrefix) addCheckpoint(text string, p position, found []Match) {
	if end := p.at + wire.MaxEscapeLen; t != nil && end <= min(len(text), maxCachedBytes) {
		t.text = append(t.text, text[len(t.text):end]...)
		t.checkpoints = append(t.checkpoints, p)
		t.found = append(t.found, found[len(t.found):]...)
	}
}
