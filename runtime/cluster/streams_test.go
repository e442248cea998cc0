package cluster

import (
	"slices"
	"testing"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
)

type closings []actors.StreamID

func (*closings) Send(actors.StreamID, []byte)   {}
func (c *closings) Close(stream actors.StreamID) { *c = append(*c, stream) }

func TestAStreamOfRepliesOutlivesOnlyAnOwnerThatPartedWithIt(t *testing.T) {
	const parted, abandoned, listening, elsewhere, askedAfter actors.StreamID = 1, 2, 3, 4, 5
	var streams localStreams
	var closed closings
	for stream, held := range map[actors.StreamID]*streamOwner{
		parted: {shard: 7, epoch: 10}, abandoned: {shard: 7, epoch: 10}, listening: {},
		elsewhere: {shard: 8, epoch: 10}, askedAfter: {shard: 9, epoch: 10},
	} {
		streams.open.Store(stream, held)
	}
	expect := func(want ...actors.StreamID) {
		t.Helper()
		if slices.Sort(closed); !slices.Equal(closed, want) {
			t.Fatalf("closed %v, want %v", closed, want)
		}
		for _, stream := range closed {
			streams.open.Delete(stream)
		}
		closed = nil
	}

	streams.deliver(&closed, 10, []streamEvent{{Stream: parted, HandedOver: true}})
	streams.applyEpochs(&closed, [ident.Shards]uint64{0: 20, 7: 20, 8: 10})
	expect(abandoned)

	streams.deliver(&closed, 20, []streamEvent{{Stream: askedAfter}, {Stream: parted}})
	expect(askedAfter)

	streams.applyEpochs(&closed, [ident.Shards]uint64{0: 30, 7: 30, 8: 10})
	expect(parted)
}
