// Package cluster lets several servers answer as one. Each shard has a replicated log in
// JetStream, and the node that leads the log owns the shard and runs its actors. Any node
// takes a request and forwards it there. Actors and tools know nothing of this. It imports its
// sub-packages, admin, dispatch and the packages below them.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/gate"
)

// Config holds a Node's settings and dependencies.
type Config struct {
	bus.Config
	Store *persistence.Store
	// Open starts a shard's actors from the store, just as a single node starts them all.
	Open func(store *persistence.Store, shard ident.Shard, streams dispatch.StreamSender) (Service, error)
	// Streams writes to the clients that are connected to this node.
	Streams     dispatch.StreamSender
	CallTimeout time.Duration
}

// Service is the running actors of one shard, with their dispatcher and admin API. Close stops
// them.
type Service struct {
	*dispatch.Dispatcher
	Admin admin.Service
	Close func(context.Context) error
}

// endpoint carries messages to the other nodes. bus.Endpoint is one, and documents each method.
type endpoint interface {
	Call(node bus.Address, request []byte) *bus.Call
	CloseCall(*bus.Call)
	Broadcast(message []byte) error
}

// Node is one server's membership of a cluster. It replicates its share of the shards, runs
// those that it owns, and forwards any request to the right owner. It is safe for concurrent
// use.
type Node struct {
	config    Config
	self      bus.Address
	bus       *bus.Bus
	endpoint  endpoint
	peers     *peerTable
	shards    [ident.Shards]*shardManager
	streams   localStreams
	transfers transfers
	copying   *semaphore.Weighted
	// copyingBytes is the size of the shards that are being copied here.
	copyingBytes atomic.Int64
	serving      gate.Gate
	// reporting is the heartbeat of the loop that tells the other nodes of this one.
	reporting heartbeat

	membership                  atomic.Pointer[bus.Membership]
	caughtUp, draining, leaving atomic.Bool
	reportNow                   chan struct{} // Asks for a report before the next is due.

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	// failed is cancelled, with the cause, when the node cannot go on.
	failed context.Context
	fail   context.CancelCauseFunc
}

const minSecret = 16

var nodeName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// ErrRemoved is why a node stops once the cluster has removed it, as it was asked to.
var ErrRemoved = errors.New("this node has been removed from the cluster")

// newNode returns a node that has neither a bus nor shards yet.
func newNode(config Config) *Node {
	n := &Node{config: config, self: bus.Address(1 + rand.N(1<<addressBits-1)), peers: newPeerTable(config.Log), reportNow: make(chan struct{}, 1)}
	n.copying = semaphore.NewWeighted(maxConcurrentCopies)
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.failed, n.fail = context.WithCancelCause(context.Background())
	n.membership.Store(new(bus.Membership))
	return n
}

// Start starts a node and returns at once. The node is Ready when it has found its peers and
// caught up.
func Start(ctx context.Context, config Config) (n *Node, err error) {
	switch {
	case !nodeName.MatchString(config.Name):
		return nil, fmt.Errorf("--node must be up to 63 lower-case letters, digits, - and _, not %q", config.Name)
	case len(config.Secret) < minSecret:
		return nil, fmt.Errorf("--cluster-secret must have at least %d characters, and be the same on every node", minSecret)
	case len(config.Join) == 0:
		return nil, errors.New("--join must list the cluster addresses of the nodes")
	}
	n = newNode(config)
	if err := n.checkDataDir(); err != nil {
		return nil, err
	}
	if n.bus, err = bus.Start(ctx, config.Config, n.fail); err != nil {
		return nil, fmt.Errorf("--cluster-listen: %w", err)
	}
	for shard := range ident.Shard(ident.Shards) {
		if n.shards[shard], err = n.newShardManager(ctx, shard, n.bus.Log(shard)); err != nil {
			break
		}
	}
	if err == nil {
		n.endpoint, err = n.bus.Listen(n.self, bus.Handlers{Serve: n.servePeer, OnBroadcast: n.peers.receive})
	}
	if err != nil {
		n.bus.Close()
		return nil, err
	}
	n.reporting.name, n.reporting.limit = "status loop", reportingLimit
	loops := []*heartbeat{&n.reporting}
	for _, m := range n.shards {
		loops = append(loops, &m.heartbeat)
		n.workers.Go(m.run)
	}
	n.workers.Go(func() {
		if err := runWatchdog(n.ctx, loops); err != nil {
			n.fail(err)
		}
	})
	n.workers.Go(n.runReporter)
	n.workers.Go(func() { n.every(syncEvery, n.sync) })
	n.workers.Go(func() { n.every(purgeEvery, func() error { return config.Store.Purge(n.ctx) }) })
	n.workers.Go(func() { n.every(coordinateEvery, (&coordinator{Node: n}).step) })
	return n, nil
}

const (
	syncEvery  = 500 * time.Millisecond
	purgeEvery = 10 * time.Second
	// reportingLimit is how long the node may be silent before it stops. Until then it may
	// still lead logs, whose shards have no owner that the other nodes know of.
	reportingLimit = 10 * time.Second
)

// every calls do periodically until the node stops, and logs its failures.
func (n *Node) every(period time.Duration, do func() error) {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-time.After(period):
		}
		if err := do(); err != nil && n.ctx.Err() == nil {
			n.config.Log.Warn("cluster upkeep failed, and will be tried again", "error", err)
		}
	}
}

// sync makes what has been applied durable here, which lets the owners trim their logs.
func (n *Node) sync() error {
	var applied [ident.Shards]uint64
	behind := false
	for shard, m := range n.shards {
		applied[shard] = m.replica.Position().Seq
		behind = behind || applied[shard] != m.synced.Load()
	}
	if !behind {
		return nil
	}
	if err := n.config.Store.Sync(); err != nil {
		return err
	}
	for shard, m := range n.shards {
		m.synced.Store(applied[shard])
	}
	return nil
}

// Ready reports whether the node can serve: it has caught up once, it is in a quorum, it
// still reports to the other nodes, and it is neither failing nor leaving.
func (n *Node) Ready() bool {
	own := n.peers.at(n.self)
	serving := n.Err() == nil && own != nil && own.live() && n.inQuorum()
	return serving && n.caughtUp.Load() && !n.draining.Load() && !n.leaving.Load()
}

// inQuorum reports whether this node hears from a majority of the members.
func (n *Node) inQuorum() bool {
	return len(n.peers.live()) > max(n.membership.Load().Size, bus.Replicas)/2
}

// Failed returns a channel that is closed when the node cannot go on. Err then says why.
func (n *Node) Failed() <-chan struct{} { return n.failed.Done() }

// Err returns why the node has failed, or nil.
func (n *Node) Err() error { return context.Cause(n.failed) }

// Drain hands every shard that the node owns to another, and then waits for the
// requests that it is forwarding. It goes on forwarding until Close.
func (n *Node) Drain(ctx context.Context) {
	n.draining.Store(true)
	n.reportSoon()
	for _, m := range n.shards {
		m.wakeUp()
	}
	for ctx.Err() == nil && n.hasWorkToDrain() {
		time.Sleep(20 * time.Millisecond)
	}
}

// hasWorkToDrain reports whether stopping now would cost a request, or an election.
func (n *Node) hasWorkToDrain() bool {
	for _, m := range n.shards {
		if m.term.Load() != nil || m.log.Leads() && m.successor() != "" {
			return true
		}
	}
	return n.streams.forwarding.Load() > 0
}

// Close stops the node. Its store may be closed afterwards.
func (n *Node) Close() {
	n.cancel()
	n.workers.Wait()
	<-n.serving.Close()
	n.bus.Close()
	n.transfers.closeAll()
}

// Trees lists the actors of the shards that this node owns.
func (n *Node) Trees() (trees []*actors.Tree) {
	for _, m := range n.shards {
		if t := m.term.Load(); t != nil {
			trees = append(trees, t.Tree)
		}
	}
	return trees
}
