package index

import (
	"slices"
	"testing"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/protocol/trace"
)

func TestALazyMergeWaitsForMoreSegmentsUnlessTheyAreLarge(t *testing.T) {
	for _, c := range []struct {
		policy            MergePolicy
		count, size, want int
	}{
		{MergeEagerly, 3, 1 << 10, 0},
		{MergeEagerly, 4, 1 << 10, 4},
		{MergeLazily, 15, 1 << 10, 0},
		{MergeLazily, 16, 1 << 10, 16},
		{MergeLazily, 7, 2 << 20, 0},
		{MergeLazily, 8, 2 << 20, 8},
	} {
		var b Builder
		b.End(&Row{Trace: trace.ID{1}}, nil)
		segment := b.Finish("").segment
		segment.size = c.size
		parts := slices.Repeat([]Part{newPart(segment, new(bitset.BitSet))}, c.count)
		if got := len(pickMerge(parts, c.policy)); got != c.want {
			t.Errorf("%+v: merged %d segments", c, got)
		}
	}
}
