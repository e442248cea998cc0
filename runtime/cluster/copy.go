package cluster

import (
	"errors"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

const (
	// maxConcurrentCopies limits the shards that a node copies at once, so that their pages do not
	// hold up the reports and pings on the same connection.
	maxConcurrentCopies = 4
	// copyRetry is how long a copy that has no room waits before it looks again.
	copyRetry = 2 * time.Second
)

var errNoRoom = errors.New("the disk has no room for a copy of the shard")

// copyFrom replaces this node's copy of the shard with the source's. It does nothing while
// maxConcurrentCopies are under way.
func (m *shardManager) copyFrom(source *nodeReport) error {
	n := m.node
	if time.Now().Before(m.nextCopy) || !n.copying.TryAcquire(1) {
		return nil
	}
	defer n.copying.Release(1)
	// If the source does not tell the size, the check of each page still guards the disk.
	shard, _ := n.callNode(n.ctx, source, &request{Op: opShardSize, Shard: m.shard})
	defer n.copyingBytes.Add(-shard.Size)
	if !n.diskState().fitsCopy(n.copyingBytes.Add(shard.Size)) {
		return m.postponeCopy()
	}
	m.noRoom.Store(false)
	n.config.Log.Info("copying a shard", "shard", m.shard, "from", source.Name)
	next := n.pageFetcher(n.ctx, source, m.shard)
	err := m.install(func() (persistence.Position, persistence.Page, error) {
		// JetStream may elect this node, and the shard must not wait for the copy.
		if m.log.Leads() {
			_ = m.stepDown(m.successor()) // The next page tries again.
		}
		return next()
	})
	if errors.Is(err, errNoRoom) {
		return m.postponeCopy()
	}
	return err
}

// copySeed fetches the shard's seed from the node that has it. A seed is the data that a new
// cluster starts from, such as a restored backup, and genesis is its hash.
func (m *shardManager) copySeed(genesis uint64) error {
	seed := persistence.Position{Hash: genesis}
	for _, node := range m.node.peers.live() {
		if node.Shards[m.shard].Position == wirePosition(seed) {
			next := m.node.pageFetcher(m.node.ctx, node, m.shard)
			return m.install(func() (persistence.Position, persistence.Page, error) {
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
func (m *shardManager) install(next func() (persistence.Position, persistence.Page, error)) error {
	return m.replica.Install(func() (persistence.Position, persistence.Page, error) {
		m.heartbeat.beat()
		if !m.node.diskState().fitsCopy(pageBytes) {
			return persistence.Position{}, nil, errNoRoom
		}
		return next()
	})
}

// postponeCopy delays a copy for which the disk has no room. What the node has of the shard
// can never follow the log again, takes room and may hold deleted data, so it is deleted if
// two other nodes have the shard.
func (m *shardManager) postponeCopy() error {
	m.nextCopy = time.Now().Add(copyRetry)
	if m.noRoom.Load() || m.copiesElsewhere(m.replica.Position().Seq) < bus.Replicas-1 {
		return errNoRoom
	}
	m.node.config.Log.Warn("the disk has no room for a copy of a shard: refusing its ingest", "shard", m.shard)
	m.noRoom.Store(true)
	return errors.Join(errNoRoom, m.replica.Drop())
}
