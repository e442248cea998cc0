package persistence

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/callboard/callboard/protocol/ident"
)

// Range is the keys from First up to, but not including, End.
type Range struct{ First, End Key }

// Range returns the range of the keys that start with k.
func (k Key) Range() Range { return Range{k, k.end()} }

// IsEmpty reports whether the range holds no key.
func (r Range) IsEmpty() bool { return bytes.Compare(r.First, r.End) >= 0 }

// Intersect returns the keys that are in both ranges.
func (r Range) Intersect(other Range) Range {
	if bytes.Compare(other.First, r.First) > 0 {
		r.First = other.First
	}
	if bytes.Compare(other.End, r.End) < 0 {
		r.End = other.End
	}
	return r
}

// EncodeRanges returns the value of a record in the Removals table. The ranges must
// lie within the tables of one tenant, whose prefix is left out.
func EncodeRanges(ranges []Range) (value []byte) {
	for _, r := range ranges {
		first, end := r.First[tenantPrefixLen:], r.End[tenantPrefixLen:]
		if bytes.Equal(r.End, r.First.end()) {
			end = nil
		}
		for _, bound := range [...]Key{first, end} {
			value = append(binary.AppendUvarint(value, uint64(len(bound))), bound...)
		}
	}
	return value
}

// DecodeRanges reverses EncodeRanges. An empty or malformed value does not say what
// was deleted, so it stands for all of the tenant, and exact is then false.
func DecodeRanges(tenant ident.ID, value []byte) (ranges []Range, exact bool) {
	prefix := TenantKey(tenant)
	everything := []Range{prefix.Range()}
	for len(value) > 0 {
		var bounds [2]Key
		for n := range bounds {
			length, size := binary.Uvarint(value)
			if size <= 0 || length > uint64(len(value)-size) {
				return everything, false
			}
			bounds[n], value = slices.Concat(prefix, value[size:][:length]), value[size:][length:]
		}
		r := Range{bounds[0], bounds[1]}
		if len(r.End) == len(prefix) {
			r = r.First.Range()
		}
		if len(r.First) == len(prefix) || r.IsEmpty() {
			return everything, false
		}
		ranges = append(ranges, r)
	}
	if ranges == nil {
		return everything, false
	}
	return ranges, true
}

// union returns the same keys as sorted ranges that do not overlap.
func union(ranges []Range) (merged []Range) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return bytes.Compare(a.First, b.First) }) {
		switch last := len(merged) - 1; {
		case last < 0 || bytes.Compare(merged[last].End, r.First) < 0:
			merged = append(merged, r)
		case bytes.Compare(merged[last].End, r.End) < 0:
			merged[last].End = r.End
		}
	}
	return merged
}
