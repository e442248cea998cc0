package cluster

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

// Nodes tell each other what they hold. Reports only say where to send things and
// when to tidy up: who may write is decided by the logs alone.
const (
	reportEvery = 250 * time.Millisecond
	// peerTimeout is how long without a report makes a node count as down.
	peerTimeout = 3 * time.Second
)

// nodeReport is the state that a node broadcasts every reportEvery. It is not changed once
// received.
type nodeReport struct {
	Name       string         `cbor:"1,keyasint,omitzero"`
	Address    bus.Address    `cbor:"2,keyasint,omitzero"`
	Membership bus.Membership `cbor:"3,keyasint,omitzero"`
	// Draining means that the node is shutting down, and Leaving that it is being removed for good.
	Draining bool                       `cbor:"4,keyasint,omitzero"`
	Leaving  bool                       `cbor:"5,keyasint,omitzero"`
	Shards   [ident.Shards]replicaState `cbor:"6,keyasint,omitzero"`
	Disk     diskState                  `cbor:"7,keyasint,omitzero"`
	// Number counts the node's reports, which travel with its replies. If one is missed, a reply may be too.
	Number uint64 `cbor:"8,keyasint,omitzero"`

	// The rest is the receiver's own.
	receivedAt time.Time
	gaps       int // How often reports of this node have been missed.
	// admitted is the disk that this node's writes have claimed there since the report.
	admitted *atomic.Int64
}

// replicaState is what a node has of one shard.
type replicaState struct {
	// Assigned means that the node is to hold the shard, and Current that its log has caught up.
	Assigned bool `cbor:"1,keyasint,omitzero"`
	Current  bool `cbor:"2,keyasint,omitzero"`
	// Position is how much of the log the node has applied, and Synced how much of that is on its disk.
	Position wirePosition `cbor:"3,keyasint,omitzero"`
	Synced   uint64       `cbor:"4,keyasint,omitzero"`
	// Epoch is zero unless the node owns the shard.
	Epoch uint64 `cbor:"5,keyasint,omitzero"`
	// Scrubbed is the sequence up to which the node's files of the log hold no record.
	Scrubbed uint64 `cbor:"6,keyasint,omitzero"`
	// NoRoom means that the node needs a copy of the shard, and its disk cannot take one.
	NoRoom bool `cbor:"7,keyasint,omitzero"`
}

// usable reports whether the node has a copy that follows the log.
func (s replicaState) usable() bool { return s.Assigned && s.Position.Seq > 0 }

// runReporter broadcasts this node's report, and acts on what the reports say, until the node
// stops.
func (n *Node) runReporter() {
	due := time.NewTicker(reportEvery)
	defer due.Stop()
	for number := uint64(0); ; number++ {
		n.reporting.beat()
		membership := n.bus.Membership()
		n.membership.Store(&membership)
		own := n.ownReport(number)
		_ = n.endpoint.Broadcast(encode(&own)) // The next is soon.
		n.checkOwnState(&own)
		n.closeOrphanedStreams()
		select {
		case <-n.ctx.Done():
			return
		case <-due.C:
		case <-n.reportNow:
		}
	}
}

// ownReport describes this node as it is now.
func (n *Node) ownReport(number uint64) nodeReport {
	own := nodeReport{Name: n.config.Name, Address: n.self, Membership: *n.membership.Load(), Draining: n.draining.Load(), Leaving: n.leaving.Load()}
	own.Number, own.Disk = number, n.diskState()
	for shard, m := range n.shards {
		own.Shards[shard] = m.state()
	}
	return own
}

// reportSoon sends the next report without waiting for it to be due.
func (n *Node) reportSoon() {
	select {
	case n.reportNow <- struct{}{}:
	default:
	}
}

// checkOwnState fails a node that has been removed, closes the streams of one that has lost
// the quorum, and notes when one has caught up.
func (n *Node) checkOwnState(own *nodeReport) {
	switch {
	case n.bus.Removed() && own.Leaving:
		n.fail(ErrRemoved)
	case n.bus.Removed():
		n.fail(errors.New("this node's log has stopped: the cluster has removed the node, or its disk has failed"))
	case !n.inQuorum():
		n.closeStreams()
	case !n.caughtUp.Load() && n.hasCaughtUp(own):
		n.caughtUp.Store(true)
		n.config.Log.Info("caught up with the cluster", "node", own.Name)
	}
}

// hasCaughtUp reports whether every shard has an owner, and this node's replicas have applied
// those owners' claims.
func (n *Node) hasCaughtUp(own *nodeReport) bool {
	for shard, state := range own.Shards {
		owner := n.peers.owner(ident.Shard(shard))
		if owner == nil || state.Assigned && !state.NoRoom && (!state.Current || state.Position.Seq < owner.Shards[shard].Epoch) {
			return false
		}
	}
	// Until it knows the coordinator, a node may not have heard what it is to hold.
	return n.peers.members() != nil && n.bus.MetadataCurrent()
}

// peerTable holds the latest report of each node, this one included. It is safe for concurrent
// use.
type peerTable struct {
	log     *slog.Logger
	started time.Time

	mu      sync.Mutex
	reports []*nodeReport // In order of name. The slice is replaced, never changed.
	changed chan struct{} // Closed and replaced at each report.
}

func newPeerTable(log *slog.Logger) *peerTable {
	return &peerTable{log: log, started: time.Now(), changed: make(chan struct{})}
}

// receive stores a report that a node has broadcast.
func (p *peerTable) receive(message []byte) {
	report := &nodeReport{receivedAt: time.Now(), admitted: new(atomic.Int64)}
	if err := decode(message, report); err != nil {
		p.log.Warn("a node's report cannot be read", "error", err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	at, known := slices.BinarySearchFunc(p.reports, report.Name, func(other *nodeReport, name string) int { return cmp.Compare(other.Name, name) })
	if !known || !p.reports[at].live() || p.reports[at].Address != report.Address {
		p.log.Info("node is up", "node", report.Name)
	}
	p.reports = slices.Clone(p.reports)
	if known {
		report.gaps = p.reports[at].gaps
		if report.Number != p.reports[at].Number+1 {
			report.gaps++
		}
		p.reports[at] = report
	} else {
		p.reports = slices.Insert(p.reports, at, report)
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

// live reports whether the report is recent enough for its node to count as up.
func (r *nodeReport) live() bool { return r.liveAt(time.Now()) }

func (r *nodeReport) liveAt(now time.Time) bool { return now.Sub(r.receivedAt) < peerTimeout }

// all returns every node heard of, and a channel that closes at the next report.
func (p *peerTable) all() ([]*nodeReport, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reports, p.changed
}

// live returns the reports of the nodes that are up, in a slice that the caller may change.
func (p *peerTable) live() []*nodeReport {
	all, _ := p.all()
	return slices.DeleteFunc(slices.Clone(all), func(node *nodeReport) bool { return !node.live() })
}

// owner returns the live node with the latest claim to a shard, or nil.
func (p *peerTable) owner(shard ident.Shard) (owner *nodeReport) {
	all, _ := p.all()
	for _, node := range all {
		if epoch := node.Shards[shard].Epoch; epoch > 0 && node.live() && (owner == nil || epoch > owner.Shards[shard].Epoch) {
			owner = node
		}
	}
	return owner
}

// members returns the names of the nodes that belong, if there is a coordinator to say.
func (p *peerTable) members() []string {
	for _, node := range p.live() {
		if node.Membership.Coordinator {
			return node.Membership.Names
		}
	}
	return nil
}

// watchLink returns a function that reports whether a node is live, and all that it has sent
// since the call has arrived.
func (p *peerTable) watchLink(address bus.Address) (unbroken func() bool) {
	before := p.at(address)
	return func() bool {
		now := p.at(address)
		return now != nil && now.live() && (before == nil || now.gaps == before.gaps)
	}
}

// at returns the report of the node at an address, or nil.
func (p *peerTable) at(address bus.Address) *nodeReport {
	all, _ := p.all()
	if at := slices.IndexFunc(all, func(node *nodeReport) bool { return node.Address == address }); at >= 0 {
		return all[at]
	}
	return nil
}

// gone reports whether the node at an address has been silent for so long that it has
// surely closed its streams, if it still runs.
func (p *peerTable) gone(address bus.Address) bool {
	node := p.at(address)
	return time.Since(p.started) > 2*peerTimeout && (node == nil || time.Since(node.receivedAt) >= 2*peerTimeout)
}
