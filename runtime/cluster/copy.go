package cluster

import (
	"errors"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

const (
	// maxConcurrentCopies keeps pages from holding up the reports and pings that travel with them.
	maxConcurrentCopies = 4
	// copyRetry is how long a copy that has no room waits before it looks again.
	copyRetry = 2 * time.Second
)

var errNoRoom = errors.New("the disk has no room for a copy of the shard")

// copyFrom replaces this node's copy of the shard with the source's. It does nothing
// while the node has its fill of copies under way.
func (h *shardManager) copyFrom(source *nodeReport) error {
	n := h.node
	if time.Now().Before(h.nextCopy) || !n.copying.TryAcquire(1) {
		return nil
	}
	defer n.copying.Release(1)
	// If the source does not tell the size, the check of each page still guards the disk.
	shard, _ := n.callNode(n.ctx, source, &request{Op: opShardSize, Shard: h.shard})
	defer n.copyingBytes.Add(-shard.Size)
	if !n.diskState().fitsCopy(n.copyingBytes.Add(shard.Size)) {
		return h.postponeCopy()
	}
	h.noRoom.Store(false)
	n.config.Log.Info("copying a shard", "shard", h.shard, "from", source.Name)
	next := n.pageFetcher(n.ctx, source, h.shard)
	err := h.install(func() (persistence.Position, persistence.Page, error) {
		// JetStream may elect this node, and the shard must not wait for the copy.
		if h.log.Leads() {
			_ = h.stepDown(h.successor()) // The next page tries again.
		}
		return next()
	})
	if errors.Is(err, errNoRoom) {
		return h.postponeCopy()
	}
	return err
}

// copySeed fetches the data that the cluster starts from, from the node that brought it.
func (h *shardManager) copySeed(genesis uint64) error {
	seed := persistence.Position{Hash: genesis}
	for _, node := range h.node.peers.live() {
		if node.Shards[h.shard].Position == wirePosition(seed) {
			next := h.node.pageFetcher(h.node.ctx, node, h.shard)
			return h.install(func() (persistence.Position, persistence.Page, error) {
				at, page, err := next()
				if at.Seq == 0 { // A seed's position is not stored.
					at = seed
				}
				return at, page, err
			})
		}
	}
	return errors.New("the node with the data that the cluster starts from is down")
}

// install stores the pages of a copy, for as long as the disk has room for the next.
func (h *shardManager) install(next func() (persistence.Position, persistence.Page, error)) error {
	return h.replica.Install(func() (persistence.Position, persistence.Page, error) {
		h.heartbeat.beat()
		if !h.node.diskState().fitsCopy(pageBytes) {
			return persistence.Position{}, nil, errNoRoom
		}
		return next()
	})
}

// postponeCopy puts the copy off. What the node has of the shard can never follow the log
// again, takes room and may hold deleted data, so it goes if two other nodes have the shard.
func (h *shardManager) postponeCopy() error {
	h.nextCopy = time.Now().Add(copyRetry)
	if h.noRoom.Load() || h.copiesElsewhere(h.replica.Position().Seq) < bus.Replicas-1 {
		return errNoRoom
	}
	h.node.config.Log.Warn("the disk has no room for a copy of a shard: refusing its ingest", "shard", h.shard)
	h.noRoom.Store(true)
	return errors.Join(errNoRoom, h.replica.Drop())
}
