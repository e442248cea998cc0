package column

import (
	"hash/maphash"
	"math"
)

var hashSeed = maphash.MakeSeed()

// Hash returns a 64-bit hash that can stand for the value when rows are grouped. The odds that
// any two of a million values share one are 1 in 37 million. The seed is random and differs in each
// process, so a sender cannot choose values that collide, and a hash must not be stored.
func (v Value) Hash() uint64 {
	if v.Kind == Text {
		return maphash.String(hashSeed, v.Text)
	}
	return maphash.Comparable(hashSeed, [2]uint64{uint64(v.Kind), math.Float64bits(v.Number)})
}

// Hashes returns the Hash of each value in the dictionary. They are computed on first use and
// kept, so that later queries join the dictionaries of many segments without reading their text.
func (c *Column) Hashes() []uint64 {
	c.hashOnce.Do(func() {
		c.hashes = make([]uint64, len(c.Dictionary))
		for code, value := range c.Dictionary {
			c.hashes[code] = value.Hash()
		}
	})
	return c.hashes
}
