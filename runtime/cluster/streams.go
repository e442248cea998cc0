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

// globalStreamID makes a node's own stream number unique in the cluster.
func globalStreamID(node bus.Address, stream actors.StreamID) actors.StreamID {
	return actors.StreamID(node)<<numberBits | stream
}

// nodeOf returns the node that has the connection of a global stream id.
func nodeOf(stream actors.StreamID) bus.Address { return bus.Address(stream >> numberBits) }

// streamEvent is what an owner sends about a stream: a message, its end, or a handover. With
// none of them it is a probe, which asks whether the stream is still open.
type streamEvent struct {
	Stream  actors.StreamID `cbor:"1,keyasint,omitzero"`
	Message []byte          `cbor:"2,keyasint,omitzero"`
	Close   bool            `cbor:"3,keyasint,omitzero"`
	// HandedOver says that the owner has sent all that it ever will.
	HandedOver bool `cbor:"4,keyasint,omitzero"`
}

// streamOwner tracks which term serves a stream that carries replies. An owner that is lost
// may take a reply or the stream's end with it, and a client learns of that only if the stream
// closes. So the stream outlives only an owner that has handed it over.
type streamOwner struct {
	mu                sync.Mutex
	shard             ident.Shard
	epoch, handedOver uint64 // The epoch is zero for any other stream.
}

// begin records the owner that opened the stream's session.
func (o *streamOwner) begin(shard ident.Shard, epoch uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.shard, o.epoch = shard, epoch
}

// survives records the epoch of the shard's present owner, and whether that owner is handing
// over. It reports whether the stream may stay open.
func (o *streamOwner) survives(epochOf func(ident.Shard) uint64, handingOver bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	epoch := epochOf(o.shard)
	if o.epoch != 0 && epoch > o.epoch {
		if o.handedOver != o.epoch {
			return false
		}
		o.epoch = epoch
	}
	if handingOver {
		o.handedOver = epoch
	}
	return true
}

// localStreams tracks the streams whose connections are on this node.
type localStreams struct {
	open       sync.Map             // A *streamOwner for each of the edge's StreamIDs.
	epochs     [ident.Shards]uint64 // As closeOrphanedStreams last saw them.
	forwarding atomic.Int64
}

// deliver applies an owner's events to this node's streams, and returns those that have gone.
func (s *localStreams) deliver(edge dispatch.StreamSender, epoch uint64, events []streamEvent) (missing []actors.StreamID) {
	for _, e := range events {
		own := e.Stream & (1<<numberBits - 1)
		switch owner, open := s.open.Load(own); {
		case !open:
			missing = append(missing, e.Stream)
		case e.Close || !owner.(*streamOwner).survives(func(ident.Shard) uint64 { return epoch }, e.HandedOver):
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

// applyEpochs closes the streams that do not survive a change of their shard's owner.
func (s *localStreams) applyEpochs(edge dispatch.StreamSender, epochs [ident.Shards]uint64) {
	if epochs == s.epochs {
		return
	}
	s.epochs = epochs
	for stream, owner := range s.open.Range {
		if !owner.(*streamOwner).survives(func(shard ident.Shard) uint64 { return epochs[shard] }, false) {
			edge.Close(stream.(actors.StreamID))
		}
	}
}

// closeStreams closes every stream of a node that has lost the quorum, since the owners will
// end their sessions.
func (n *Node) closeStreams() {
	for stream := range n.streams.open.Range {
		n.config.Streams.Close(stream.(actors.StreamID))
	}
}
