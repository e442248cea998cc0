package cluster

import (
	"sync"
	"sync/atomic"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/dispatch"
)

// An owner knows a stream by the address of the node that holds its connection, and
// that node's own number for it.
const (
	addressBits = 24
	numberBits  = 64 - addressBits
)

func globalStreamID(node bus.Address, stream actors.StreamID) actors.StreamID {
	return actors.StreamID(node)<<numberBits | stream
}

func nodeOf(stream actors.StreamID) bus.Address { return bus.Address(stream >> numberBits) }

// streamEvent is something for a stream: a message, its end, an owner's parting, or with none
// of them a question whether it is still there.
type streamEvent struct {
	Stream  actors.StreamID `cbor:"1,keyasint,omitzero"`
	Message []byte          `cbor:"2,keyasint,omitzero"`
	Close   bool            `cbor:"3,keyasint,omitzero"`
	// HandedOver says that the owner has sent all that it ever will.
	HandedOver bool `cbor:"4,keyasint,omitzero"`
}

// streamOwner follows the owners of a stream that carries replies. One that is lost may take
// a reply or the stream's end with it, and a client learns of that only if the stream
// closes. So the stream outlives only an owner that has parted with it.
type streamOwner struct {
	mu            sync.Mutex
	shard         ident.Shard
	epoch, parted uint64 // The epoch is zero for any other stream.
}

func (t *streamOwner) begin(shard ident.Shard, epoch uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shard, t.epoch = shard, epoch
}

// survives takes news of an owner, whose epoch depends on the stream's shard.
func (t *streamOwner) survives(epochOf func(ident.Shard) uint64, parting bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	epoch := epochOf(t.shard)
	if t.epoch != 0 && epoch > t.epoch {
		if t.parted != t.epoch {
			return false
		}
		t.epoch = epoch
	}
	if parting {
		t.parted = epoch
	}
	return true
}

// localStreams is this node's side: the connections that its own edge holds.
type localStreams struct {
	open       sync.Map             // A *tenure for each of the edge's StreamIDs.
	epochs     [ident.Shards]uint64 // As followOwners last saw them.
	forwarding atomic.Int64
}

// deliver returns the streams that the edge no longer has.
func (s *localStreams) deliver(edge dispatch.StreamSender, epoch uint64, events []streamEvent) (missing []actors.StreamID) {
	for _, e := range events {
		own := e.Stream & (1<<numberBits - 1)
		switch held, open := s.open.Load(own); {
		case !open:
			missing = append(missing, e.Stream)
		case e.Close || !held.(*streamOwner).survives(func(ident.Shard) uint64 { return epoch }, e.HandedOver):
			edge.Close(own)
		case e.Message != nil:
			edge.Send(own, e.Message)
		}
	}
	return missing
}

// closeOrphanedStreams closes the streams whose owner was lost. It has one caller at a time.
func (n *Node) closeOrphanedStreams() {
	epochs := n.streams.epochs
	for shard := range ident.Shard(ident.Shards) {
		if owner := n.peers.owner(shard); owner != nil {
			epochs[shard] = owner.Shards[shard].Epoch
		}
	}
	n.streams.applyEpochs(n.config.Streams, epochs)
}

func (s *localStreams) applyEpochs(edge dispatch.StreamSender, epochs [ident.Shards]uint64) {
	if epochs == s.epochs {
		return
	}
	s.epochs = epochs
	for stream, held := range s.open.Range {
		if !held.(*streamOwner).survives(func(shard ident.Shard) uint64 { return epochs[shard] }, false) {
			edge.Close(stream.(actors.StreamID))
		}
	}
}

// closeStreams is for a node that has lost the quorum, whose sessions the owners will end.
func (n *Node) closeStreams() {
	for stream := range n.streams.open.Range {
		n.config.Streams.Close(stream.(actors.StreamID))
	}
}
