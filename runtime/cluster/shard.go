package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/cluster/replica"
)

const (
	checkEvery = 100 * time.Millisecond
	reapEvery  = 2 * time.Second
	// shardStepLimit is how much longer than a call one step of a holder may take before the
	// node counts as stuck. The longest step ends a term, which waits for its calls.
	shardStepLimit = time.Minute
)

// shardLog is this node's view of a shard's replicated log. bus.Log is one, and documents each method.
type shardLog interface {
	replica.Log
	Leads() bool
	Assigned() bool
	Current() bool
	Extent(context.Context) (bus.Extent, error)
	Trim(ctx context.Context, before uint64) error
	Scrub(last uint64) (done bool, err error)
	StepDown(ctx context.Context, preferred string) error
}

// shardManager does this node's part for one shard: it owns it, follows it, or has none of it.
type shardManager struct {
	node    *Node
	shard   ident.Shard
	log     shardLog
	replica *replica.Replica
	wake    chan struct{}

	term   atomic.Pointer[term]
	synced atomic.Uint64
	// syncTarget is a sequence that a scrub waits for, which the owner may not have reported yet.
	syncTarget atomic.Uint64
	// scrubbed is the sequence up to which this node's files of the log hold no record.
	scrubbed atomic.Uint64
	// noRoom is set while the shard cannot be copied here for lack of disk.
	noRoom    atomic.Bool
	heartbeat heartbeat
	// handoverTarget is set to the name of a node that should own the shard.
	handoverTarget atomic.Pointer[string]

	// The rest is the run goroutine's alone.
	lastLoggedError string
	nextCopy        time.Time // No copy is tried before it.
	reapedAt        time.Time
	nextClaim       time.Time // No claim is made before it.
	seedChecked     bool      // The cluster was made from the data that the node started with.
}

func (n *Node) newShardManager(ctx context.Context, shard ident.Shard, log shardLog) (*shardManager, error) {
	h := &shardManager{node: n, shard: shard, log: log, wake: make(chan struct{}, 1)}
	h.heartbeat.name, h.heartbeat.limit = fmt.Sprintf("work on shard %d", shard), n.config.CallTimeout+shardStepLimit
	scrubbed, err := n.config.Store.Scrubbed(shard)
	if err != nil {
		return nil, err
	}
	h.scrubbed.Store(scrubbed)
	h.replica, err = replica.Open(ctx, n.config.Store, shard, h.log)
	return h, err
}

func (h *shardManager) state() replicaState {
	held := replicaState{Assigned: h.log.Assigned(), Position: wirePosition(h.replica.Position())}
	held.Current, held.Synced = held.Assigned && h.log.Current(), min(h.synced.Load(), held.Position.Seq)
	held.Scrubbed, held.NoRoom = h.scrubbed.Load(), held.Assigned && h.noRoom.Load()
	if t := h.term.Load(); t != nil {
		held.Epoch = t.writer.Epoch
	}
	return held
}

func (h *shardManager) wakeUp() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *shardManager) run() {
	n := h.node
	due := time.NewTicker(checkEvery)
	defer due.Stop()
	for n.ctx.Err() == nil {
		h.heartbeat.beat()
		err := h.step()
		if text := fmt.Sprint(err); err != nil && text != h.lastLoggedError && n.ctx.Err() == nil {
			n.config.Log.Debug("shard is waiting", "shard", h.shard, "cause", err)
			h.lastLoggedError = text
		}
		select {
		case <-n.ctx.Done():
		case <-due.C:
		case <-h.wake:
		}
	}
	if t := h.term.Load(); t != nil {
		h.endTerm(t, false)
	}
}

func (h *shardManager) step() error {
	if t := h.term.Load(); t != nil {
		return h.stepAsOwner(t)
	}
	if err := h.checkSeed(); err != nil {
		return err
	}
	switch n := h.node; {
	case !h.log.Assigned():
		h.noRoom.Store(false)
		return h.dropMovedReplica()
	case !h.log.Leads():
		return h.follow()
	case time.Now().Before(h.nextClaim):
		return nil
	case n.draining.Load():
		return h.stepDown(h.successor())
	}
	return h.takeOver()
}

// checkSeed stops a node that brings data of its own to a cluster that was not made
// from it. Following the log would delete that data.
func (h *shardManager) checkSeed() error {
	at := h.replica.Position()
	if at.Seq > 0 || at.Hash == 0 || h.seedChecked {
		return nil
	}
	extent, err := h.log.Extent(h.node.ctx)
	if err == nil && extent.Genesis != at.Hash {
		err = errors.New("this data directory holds data that the cluster was not started from, so it cannot join: give the node an empty one")
		h.node.fail(err)
	}
	if err == nil {
		h.seedChecked = true
	}
	return err
}

// follow applies what the owner has, and copies the shard if the log cannot bring it there.
func (h *shardManager) follow() error {
	owner := h.node.peers.owner(h.shard)
	if owner == nil || owner.Address == h.node.self {
		return nil
	}
	err := h.replica.Follow(h.node.ctx, max(owner.Shards[h.shard].Position.Seq, h.syncTarget.Load()))
	if errors.Is(err, replica.ErrDetached) {
		return h.copyFrom(owner)
	}
	return err
}

// takeOver applies the log to its end, claims the shard and starts its actors.
func (h *shardManager) takeOver() error {
	n := h.node
	if at := h.replica.Position(); at.Seq == 0 {
		extent, err := h.log.Extent(n.ctx)
		if err != nil {
			return err
		}
		if extent.Last == 0 && at.Hash != extent.Genesis {
			return h.copySeed(extent.Genesis)
		}
	}
	err := h.replica.Follow(n.ctx, math.MaxUint64)
	if errors.Is(err, replica.ErrDetached) {
		return errors.Join(err, h.stepDown(h.successor()))
	}
	if err != nil {
		return err
	}
	t, err := n.beginTerm(h)
	if errors.Is(err, bus.ErrRefused) && h.isBehindEmptyLog() {
		return errors.Join(replica.ErrDetached, h.stepDown(h.successor()))
	}
	if err != nil {
		return err
	}
	h.handoverTarget.Store(nil)
	h.term.Store(t)
	n.reportSoon()
	n.config.Log.Info("took over a shard", "shard", h.shard, "epoch", t.writer.Epoch)
	return nil
}

// isBehindEmptyLog reports whether the log ends after this copy, though it has no more
// records to read. That happens if its owner was lost in the middle of a scrub.
func (h *shardManager) isBehindEmptyLog() bool {
	extent, err := h.log.Extent(h.node.ctx)
	return err == nil && extent.First > h.replica.Position().Seq+1
}

// stepAsOwner is a step of the owner.
func (h *shardManager) stepAsOwner(t *term) error {
	select {
	case <-t.writer.Ended:
		h.endTerm(t, false)
		return nil
	default:
	}
	switch to := h.handoverTarget.Swap(nil); {
	case !h.log.Leads():
		h.endTerm(t, false)
		return nil
	case to != nil || h.node.draining.Load():
		if h.endTerm(t, true); to == nil {
			to = new(h.successor())
		}
		return h.stepDown(*to)
	}
	if time.Since(h.reapedAt) > reapEvery && h.node.inQuorum() {
		h.reapedAt = time.Now()
		t.probeStreams()
	}
	return t.trim()
}

func (h *shardManager) endTerm(t *term, gracefully bool) {
	err := t.end(gracefully)
	h.term.Store(nil)
	h.node.reportSoon()
	if err != nil {
		h.node.config.Log.Warn("lost a shard", "shard", h.shard, "cause", err)
	}
}

// stepDown leaves time for another node to lead before this one would claim the shard again.
func (h *shardManager) stepDown(to string) error {
	if to == "" {
		return nil
	}
	h.nextClaim = time.Now().Add(time.Second)
	return h.log.StepDown(h.node.ctx, to)
}

// successor names a node that could own the shard at once, or none. Shards start at
// different candidates, so that they spread.
func (h *shardManager) successor() string {
	candidates := slices.DeleteFunc(h.node.peers.live(), func(node *nodeReport) bool {
		held := node.Shards[h.shard]
		return node.Address == h.node.self || node.Draining || !held.usable() || !held.Current
	})
	if len(candidates) == 0 {
		return ""
	}
	return candidates[int(h.shard)%len(candidates)].Name
}

// dropMovedReplica deletes a copy that has moved, once three other nodes have theirs on disk.
// JetStream counts a move as done when the log is copied, which is too soon.
func (h *shardManager) dropMovedReplica() error {
	at := h.replica.Position()
	if at.Seq == 0 && at.Hash == 0 {
		return nil
	}
	if h.copiesElsewhere(at.Seq) < bus.Replicas {
		return nil
	}
	return h.replica.Drop()
}

// copiesElsewhere counts the other live nodes that have the shard on disk up to a sequence.
func (h *shardManager) copiesElsewhere(seq uint64) (copies int) {
	for _, node := range h.node.peers.live() {
		if held := node.Shards[h.shard]; node.Address != h.node.self && held.usable() && held.Synced >= seq {
			copies++
		}
	}
	return copies
}
