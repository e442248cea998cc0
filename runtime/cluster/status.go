package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

// Status is the body of GET /admin/cluster: the nodes and shards, as one node knows them.
type Status struct {
	Node string `json:"node"`
	// Healthy means that every member is up and has room on its disk, and that every shard
	// has an owner and three replicas.
	Healthy bool          `json:"healthy"`
	Nodes   []NodeStatus  `json:"nodes"`
	Shards  []ShardStatus `json:"shards"`
}

// NodeStatus describes one member of the cluster.
type NodeStatus struct {
	Name string `json:"name"`
	// State is "up", "draining", "leaving" or "down".
	State       string `json:"state"`
	Coordinator bool   `json:"coordinator"`
	Owned       int    `json:"owned"`
	Replicas    int    `json:"replicas"`
	// Lag is the records that its replicas have yet to apply.
	Lag uint64 `json:"lag"`
	// FreeBytes is the free space on its disk, the reserve included. It is nil if unknown.
	FreeBytes *int64 `json:"free_bytes"`
	// DiskLow means that its disk is at or near its reserve, so ingest to its shards is refused.
	DiskLow bool `json:"disk_low"`
}

// ShardStatus describes one shard and its replicas. Its owner is empty during a failover.
type ShardStatus struct {
	Shard    ident.Shard     `json:"shard"`
	Owner    string          `json:"owner"`
	Epoch    uint64          `json:"epoch"`
	Replicas []ReplicaStatus `json:"replicas"`
}

// ReplicaStatus is one live node's copy of a shard.
type ReplicaStatus struct {
	Node    string `json:"node"`
	Applied uint64 `json:"applied"`
	Lag     uint64 `json:"lag"`
	Digest  string `json:"digest,omitzero"`
}

// Digest is the hash of a replica at one position.
type Digest struct {
	Shard ident.Shard `cbor:"1,keyasint,omitzero"`
	Seq   uint64      `cbor:"2,keyasint,omitzero"`
	Hash  uint64      `cbor:"3,keyasint,omitzero"`
}

// Status describes the cluster. With digests, every node reads all that it holds, so
// that replicas which have applied as much can be compared.
func (n *Node) Status(ctx context.Context, digests bool) (any, error) {
	live := n.peers.live()
	status := Status{Node: n.config.Name, Shards: make([]ShardStatus, ident.Shards)}
	status.Healthy = n.isSettled(live) && !slices.ContainsFunc(live, (*nodeReport).diskLow)
	var ends [ident.Shards]uint64
	for shard := range ident.Shard(ident.Shards) {
		status.Shards[shard].Shard = shard
		if owner := n.peers.owner(shard); owner != nil {
			status.Shards[shard].Owner, status.Shards[shard].Epoch = owner.Name, owner.Shards[shard].Epoch
			ends[shard] = owner.Shards[shard].Position.Seq
		}
	}
	for _, node := range live {
		var hashed reply
		if digests {
			var err error
			if hashed, err = n.callNode(ctx, node, &request{Op: opDigests}); err != nil {
				return nil, err
			}
		}
		status.add(node, ends, hashed.Digests)
	}
	for _, name := range n.peers.members() {
		if !slices.ContainsFunc(status.Nodes, func(node NodeStatus) bool { return node.Name == name }) {
			status.Nodes = append(status.Nodes, NodeStatus{Name: name, State: "down"})
		}
	}
	slices.SortFunc(status.Nodes, func(a, b NodeStatus) int { return cmp.Compare(a.Name, b.Name) })
	return status, nil
}

// add lists a live node and its replicas. Ends has the last sequence of each shard's owner.
func (s *Status) add(node *nodeReport, ends [ident.Shards]uint64, digests []Digest) {
	own := NodeStatus{Name: node.Name, State: "up", Coordinator: node.Membership.Coordinator, DiskLow: node.diskLow()}
	if node.Disk.Known {
		own.FreeBytes = &node.Disk.Free
	}
	if node.Leaving {
		own.State = "leaving"
	} else if node.Draining {
		own.State = "draining"
	}
	for shard, state := range node.Shards {
		if !state.Assigned {
			continue
		}
		copied := ReplicaStatus{Node: node.Name, Applied: state.Position.Seq, Lag: ends[shard] - min(ends[shard], state.Position.Seq)}
		if shard < len(digests) {
			copied.Applied, copied.Digest = digests[shard].Seq, fmt.Sprintf("%016x", digests[shard].Hash)
		}
		own.Replicas, own.Lag = own.Replicas+1, own.Lag+copied.Lag
		if s.Shards[shard].Owner == node.Name {
			own.Owned++
		}
		s.Shards[shard].Replicas = append(s.Shards[shard].Replicas, copied)
	}
	s.Nodes = append(s.Nodes, own)
}

// digests hashes this node's replica of every shard.
func (n *Node) digests(ctx context.Context) (digests []Digest, err error) {
	for shard := range ident.Shard(ident.Shards) {
		transfer, err := n.config.Store.Transfer(shard)
		if err != nil {
			return nil, err
		}
		hash, err := transfer.Digest(ctx)
		transfer.Close()
		if err != nil {
			return nil, err
		}
		digests = append(digests, Digest{shard, transfer.Position.Seq, hash})
	}
	return digests, nil
}

// Remove starts to take a node out of the cluster. One that is up first gives its
// replicas to the others, and then stops. One that is down is removed at once.
func (n *Node) Remove(ctx context.Context, name string) error {
	members, live := n.peers.members(), n.peers.live()
	staying := slices.DeleteFunc(slices.Clone(live), func(node *nodeReport) bool { return node.Leaving || node.Name == name })
	switch {
	case members == nil:
		return errNoOwner
	case !slices.Contains(members, name):
		return fault.NotFoundf("The cluster has no node %.80q.", name)
	case len(staying) < bus.Replicas:
		return fault.New(fault.Conflict, "Removing %s would leave %d nodes up, and each shard needs %d. Start another node first.", name, len(staying), bus.Replicas)
	}
	if at := slices.IndexFunc(live, func(node *nodeReport) bool { return node.Name == name }); at >= 0 {
		_, err := n.callNode(ctx, live[at], &request{Op: opLeave})
		return err
	}
	if err := n.bus.Remove(ctx, name); err != nil {
		return fault.Retry(time.Second, "The node could not be removed: %v.", err)
	}
	return nil
}
