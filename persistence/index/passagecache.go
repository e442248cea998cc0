package index

import "github.com/zeebo/xxh3"

// passageCache finds the hits that a passage has already added to an inverter, so that text which
// a segment's documents share, such as a system prompt, is tokenized once. It is direct-mapped: a
// passage replaces whichever had its slot. It holds no text, and is emptied with its inverter.
type passageCache [1 << 11]cachedPassage

// cachedPassage describes one occurrence of a passage.
type cachedPassage struct {
	hash     xxh3.Uint128
	from, to uint32 // The range of the inverter's hits.
	position uint32 // Of the first token, in its document.
	tokens   uint32
}

// slot returns the only entry that may describe the passage with that hash.
func (c *passageCache) slot(hash xxh3.Uint128) *cachedPassage { return &c[hash.Lo%uint64(len(c))] }
