package cluster

import (
	"fmt"
	"math"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

const (
	// writeAmplification is how often a replica stores a write until the log is trimmed: in
	// Raft's log, in the shard's stream and in the store.
	writeAmplification = 3
	// lowHeadroom is the headroom under which a disk counts as low. Refusals start
	// before it is zero, and the logs that are then trimmed give a little back.
	lowHeadroom = 32 << 20
)

// diskState is what a node reports of its disk.
type diskState struct {
	// Known is false if the file system does not tell its free space.
	Known bool `cbor:"1,keyasint,omitzero"`
	// Free is in bytes, and includes the Reserve that ingest may not use.
	Free    int64 `cbor:"2,keyasint,omitzero"`
	Reserve int64 `cbor:"3,keyasint,omitzero"`
}

// diskState measures this node's disk.
func (n *Node) diskState() diskState {
	reserve := n.config.Store.Reserve
	free, known := reserve.Free()
	return diskState{Known: known, Free: free, Reserve: reserve.Bytes()}
}

// headroom returns the bytes that new data may still take. It is negative inside the reserve.
func (d diskState) headroom() int64 {
	if !d.Known {
		return math.MaxInt64
	}
	return d.Free - d.Reserve
}

// fitsCopy reports whether a replica that the node already should hold may be copied to
// it. That may take half of the reserve, since a third copy matters more than new data.
func (d diskState) fitsCopy(size int64) bool { return d.headroom() >= size-d.Reserve/2 }

// diskLow reports whether the node's disk has too little room for its shards' ingest.
func (r *nodeReport) diskLow() bool {
	return r.Disk.headroom() < lowHeadroom || slices.ContainsFunc(r.Shards[:], func(state replicaState) bool { return state.NoRoom })
}

// replicaDisks checks that the disks of a shard's replicas have room for a write. It
// implements persistence.Replicas.
type replicaDisks struct {
	peers *peerTable
	shard ident.Shard
}

// Admit refuses a write for which a live replica has no room. A replica that is down
// does not stop writes: it gets them when it returns, if they fit.
func (d replicaDisks) Admit(size int64) error {
	live, cost := d.peers.live(), size*writeAmplification
	writers := int64(len(live))
	replicas := slices.DeleteFunc(live, func(node *nodeReport) bool { return !node.Shards[d.shard].Assigned })
	for _, node := range replicas {
		// Since the node's report, every other owner may have sent it as much as this one.
		if node.Shards[d.shard].NoRoom || node.Disk.headroom() < cost+node.admitted.Load()*writers {
			return persistence.DiskLow(fmt.Sprintf("The disk of the node %s", node.Name), node.Disk.Reserve)
		}
	}
	for _, node := range replicas {
		node.admitted.Add(cost)
	}
	return nil
}
