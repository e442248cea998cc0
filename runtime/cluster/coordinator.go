package cluster

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

const (
	coordinateEvery = 250 * time.Millisecond
	// afterChange is how long a change takes to show in every node's reports.
	afterChange = 3 * reportEvery
	// afterNoRoom is how long a move waits when its target's disk is too small.
	afterNoRoom = 30 * time.Second
)

// coordinator creates the logs of a new cluster, and rebalances replicas and owners between
// the nodes. It acts on the node that JetStream has elected, takes one step at a time, and
// only while the cluster is settled. It keeps no state that the next coordinator would need.
type coordinator struct {
	*Node
	// quietUntil is when the last step will have shown.
	quietUntil time.Time
}

// step creates any missing logs, or else makes the next change that planRebalance asks for.
func (c *coordinator) step() error {
	live := c.peers.live()
	if !c.membership.Load().Coordinator || c.draining.Load() || time.Now().Before(c.quietUntil) {
		return nil
	}
	if !c.isSettled(live) {
		return c.createLogs(live)
	}
	next, needed := planRebalance(live)
	if !needed {
		return nil
	}
	pause := afterChange
	defer func() { c.quietUntil = time.Now().Add(pause) }()
	switch next.kind {
	case handOver:
		_, err := c.forward(c.ctx, &request{Op: opHandOver, Shard: next.shard, Target: next.to})
		return err
	case move:
		if err := c.checkRoom(next, live); err != nil {
			pause = afterNoRoom
			return err
		}
		c.config.Log.Info("moving a replica", "shard", next.shard, "from", next.from, "to", next.to)
		return c.bus.Log(next.shard).Move(c.ctx, next.from, next.to)
	default:
		c.config.Log.Info("removing a node", "node", next.from)
		return c.bus.Remove(c.ctx, next.from)
	}
}

// checkRoom refuses to move a replica to a node whose disk cannot take it.
func (c *coordinator) checkRoom(next rebalanceStep, live []*nodeReport) error {
	named := func(name string) *nodeReport {
		return live[slices.IndexFunc(live, func(node *nodeReport) bool { return node.Name == name })]
	}
	// If the size is not told, the copy itself still stops short of filling the disk.
	shard, _ := c.callNode(c.ctx, named(next.from), &request{Op: opShardSize, Shard: next.shard})
	if named(next.to).Disk.headroom() < shard.Size {
		return fmt.Errorf("the disk of the node %s has no room for shard %d, of %d MiB", next.to, next.shard, shard.Size>>20)
	}
	return nil
}

// isSettled reports whether every member is up, and every shard has an owner and
// exactly its three replicas.
func (n *Node) isSettled(live []*nodeReport) bool {
	members := n.peers.members()
	if len(members) != len(live) || slices.ContainsFunc(live, func(node *nodeReport) bool { return node.Draining || !slices.Contains(members, node.Name) }) {
		return false
	}
	for shard := range ident.Shard(ident.Shards) {
		owner, assigned, current := n.peers.owner(shard), 0, 0
		for _, node := range live {
			if state := node.Shards[shard]; state.Assigned {
				assigned++
				if owner != nil && state.Current && state.Position.Seq >= owner.Shards[shard].Epoch {
					current++
				}
			}
		}
		if assigned != bus.Replicas || current != bus.Replicas {
			return false
		}
	}
	return true
}

// createLogs creates the logs that have never existed. One that any node has applied a record
// of is never created again: an empty log in its place would hide the loss.
func (c *coordinator) createLogs(live []*nodeReport) error {
	if len(live) < max(bus.Replicas, len(c.peers.members())) {
		return nil
	}
	for shard := range ident.Shard(ident.Shards) {
		if slices.ContainsFunc(live, func(node *nodeReport) bool { return node.Shards[shard].Assigned || node.Shards[shard].Position.Seq > 0 }) {
			continue
		}
		var genesis uint64
		for _, node := range live {
			if seed := node.Shards[shard].Position.Hash; seed != 0 && genesis != 0 && seed != genesis {
				return fmt.Errorf("nodes start with different data for shard %d: restore one backup, and leave the other nodes empty", shard)
			} else if seed != 0 {
				genesis = seed
			}
		}
		log := c.bus.Log(shard)
		if _, err := log.Extent(c.ctx); errors.Is(err, bus.ErrNoLog) {
			if err := log.Create(c.ctx, genesis); err != nil {
				return err
			}
		}
	}
	return nil
}
