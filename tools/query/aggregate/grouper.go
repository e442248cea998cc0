package aggregate

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// noGroup takes the rows whose group belongs to another pass.
	noGroup = 0
	// firstGroup is the only group of a query without GroupBy.
	firstGroup = 1
)

// dimension is the values of one Group for the rows of a batch.
type dimension struct {
	dictionary []column.Value
	hashes     []uint64 // Of the dictionary's values.
	codes      []uint32 // One for each row.
}

// grouper numbers the groups that one worker meets, across segments. A group is identified by the
// hash of its keys. Columns keep the hashes of their dictionaries, so no text is read or compared
// except to copy the keys of a group once.
type grouper struct {
	table
	inPass    keyRange
	width     int            // The number of keys of a group.
	keys      []column.Value // Those of each group in turn.
	textBytes int64

	combinations, combined []uint32 // Scratch space.
}

func newGrouper(width int, inPass keyRange) grouper {
	g := grouper{table: newTable(), inPass: inPass, width: width, keys: make([]column.Value, width)}
	if width == 0 {
		g.add(0)
	}
	return g
}

// size returns the length of an array that is indexed by group.
func (g *grouper) size() int { return len(g.hashes) }

func (g *grouper) keysOf(group uint32) []column.Value { return g.keys[int(group)*g.width:][:g.width] }

// assign sets the group of each row. If the rows outnumber the combinations of codes, it looks up
// each combination once, and so may add groups that no row has.
func (g *grouper) assign(groups []uint32, dimensions []dimension) {
	count := 1
	for _, d := range dimensions {
		count = min(count*len(d.dictionary), len(groups)+1)
	}
	if count > len(groups) {
		g.assignByRow(groups, dimensions)
		return
	}
	combinations := g.lookUpCombinations(dimensions, count)
	combined := dimensions[0].codes
	for _, d := range dimensions[1:] {
		g.combined = resize(g.combined, len(groups))
		next, codes, radix := g.combined[:len(combined)], d.codes[:len(combined)], uint32(len(d.dictionary))
		for row, start := range combined {
			next[row] = start*radix + codes[row]
		}
		combined = next
	}
	gather(groups, combinations, combined)
}

func (g *grouper) assignByRow(groups []uint32, dimensions []dimension) {
	for row := range groups {
		var hash uint64
		for n := range dimensions {
			hash = combine(hash, dimensions[n].hashes[dimensions[n].codes[row]])
		}
		group := g.find(hash)
		if group == noGroup && g.inPass.contains(hash) {
			group = g.add(hash)
			for _, d := range dimensions {
				g.addKey(d.dictionary[d.codes[row]])
			}
		}
		groups[row] = group
	}
}

// lookUpCombinations returns the group of each of the count combinations of codes. The code of
// the last dimension varies fastest.
func (g *grouper) lookUpCombinations(dimensions []dimension, count int) []uint32 {
	g.combinations = resize(g.combinations, count)
	if g.size() == firstGroup { // Every combination is new, and later segments often add a few.
		expected := count + count/8
		g.makeRoom(expected)
		g.keys = reserve(g.keys, expected*g.width)
	}
	leading, last := dimensions[:len(dimensions)-1], dimensions[len(dimensions)-1]
	codes := make([]int, len(leading))
	for start := range count / len(last.hashes) {
		var prefix uint64
		for n, rest := len(leading)-1, start; n >= 0; n-- {
			codes[n], rest = rest%len(leading[n].hashes), rest/len(leading[n].hashes)
		}
		for n, d := range leading {
			prefix = combine(prefix, d.hashes[codes[n]])
		}
		groups := g.combinations[start*len(last.hashes):][:len(last.hashes)]
		for code, hash := range last.hashes {
			hash = combine(prefix, hash)
			group := g.find(hash)
			if group == noGroup && g.inPass.contains(hash) {
				group = g.add(hash)
				for n, d := range leading {
					g.addKey(d.dictionary[codes[n]])
				}
				g.addKey(last.dictionary[code])
			}
			groups[code] = group
		}
	}
	return g.combinations
}

// addKey appends a key of the newest group. It copies text, so as not to keep a whole column in memory.
func (g *grouper) addKey(key column.Value) {
	key.Text = strings.Clone(wire.Clip(key.Text, MaxKeyChars))
	g.keys = append(reserve(g.keys, 1), key)
	g.textBytes += int64(len(key.Text))
}

// merge adds another grouper's groups, and returns the number that each of them has here.
func (g *grouper) merge(other *grouper) []uint32 {
	numbers := make([]uint32, other.size())
	for group := uint32(firstGroup); int(group) < len(numbers); group++ {
		hash := other.hashes[group]
		numbers[group] = g.find(hash)
		if numbers[group] == noGroup {
			numbers[group] = g.add(hash)
			g.keys = append(g.keys, other.keysOf(group)...)
		}
	}
	return numbers
}

// gather sets each element of dst to the element of values at the corresponding index.
func gather[T any](dst, values []T, indexes []uint32) {
	dst = dst[:len(indexes)]
	for n, at := range indexes {
		dst[n] = values[at]
	}
}

// resize returns a slice of the given length with undefined contents, in s if that has room.
func resize[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }

// reserve makes room for more elements. It doubles the slice, where append would grow a large one
// by a quarter and so copy it many times.
func reserve[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return slices.Grow(s, max(more, len(s)))
}
