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
	// holderLimit is how much longer than a call one step of a holder may take before the
	// node counts as stuck. The longest step ends a term, which waits for its calls.
	holderLimit = time.Minute
)

// holder does this node's part for one shard: it owns it, follows it, or has none of it.
type holder struct {
	node    *Node
	shard   ident.Shard
	log     bus.Log
	replica *replica.Replica
	wake    chan struct{}

	term   atomic.Pointer[term]
	synced atomic.Uint64
	// wanted is a sequence that a scrub waits for, which the owner may not have reported yet.
	wanted atomic.Uint64
	// scrubbed is the sequence up to which this node's files of the log hold no record.
	scrubbed atomic.Uint64
	// noRoom is set while the shard cannot be copied here for lack of disk.
	noRoom    atomic.Bool
	heartbeat heartbeat
	// handTo is set to the name of a node that should own the shard.
	handTo atomic.Pointer[string]

	// The rest is the run goroutine's alone.
	complaint string
	nextCopy  time.Time // No copy is tried before it.
	reapedAt  time.Time
	rested    time.Time // No claim is made before it.
	vouched   bool      // The cluster was made from the data that the node started with.
}

func (n *Node) openHolder(ctx context.Context, shard ident.Shard) (*holder, error) {
	h := &holder{node: n, shard: shard, log: n.bus.Log(shard), wake: make(chan struct{}, 1)}
	h.heartbeat.name, h.heartbeat.limit = fmt.Sprintf("work on shard %d", shard), n.config.CallTimeout+holderLimit
	scrubbed, err := n.config.Store.Scrubbed(shard)
	if err != nil {
		return nil, err
	}
	h.scrubbed.Store(scrubbed)
	h.replica, err = replica.Open(ctx, n.config.Store, shard, h.log)
	return h, err
}

func (h *holder) holding() holding {
	held := holding{Assigned: h.log.Assigned(), Position: h.replica.Position()}
	held.Current, held.Synced = held.Assigned && h.log.Current(), min(h.synced.Load(), held.Position.Seq)
	held.Scrubbed, held.NoRoom = h.scrubbed.Load(), held.Assigned && h.noRoom.Load()
	if t := h.term.Load(); t != nil {
		held.Epoch = t.writer.Epoch
	}
	return held
}

func (h *holder) poke() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *holder) run() {
	n := h.node
	due := time.NewTicker(checkEvery)
	defer due.Stop()
	for n.life.Err() == nil {
		h.heartbeat.beat()
		err := h.step()
		if text := fmt.Sprint(err); err != nil && text != h.complaint && n.life.Err() == nil {
			n.config.Log.Debug("shard is waiting", "shard", h.shard, "cause", err)
			h.complaint = text
		}
		select {
		case <-n.life.Done():
		case <-due.C:
		case <-h.wake:
		}
	}
	if t := h.term.Load(); t != nil {
		h.resign(t, false)
	}
}

func (h *holder) step() error {
	if t := h.term.Load(); t != nil {
		return h.govern(t)
	}
	if err := h.checkSeed(); err != nil {
		return err
	}
	switch n := h.node; {
	case !h.log.Assigned():
		h.noRoom.Store(false)
		return h.release()
	case !h.log.Leads():
		return h.follow()
	case time.Now().Before(h.rested):
		return nil
	case n.draining.Load():
		return h.stepDown(h.successor())
	}
	return h.takeOver()
}

// checkSeed stops a node that brings data of its own to a cluster that was not made
// from it. Following the log would delete that data.
func (h *holder) checkSeed() error {
	at := h.replica.Position()
	if at.Seq > 0 || at.Hash == 0 || h.vouched {
		return nil
	}
	extent, err := h.log.Extent(h.node.life)
	if err == nil && extent.Genesis != at.Hash {
		err = errors.New("this data directory holds data that the cluster was not started from, so it cannot join: give the node an empty one")
		h.node.fail(err)
	}
	if err == nil {
		h.vouched = true
	}
	return err
}

// follow applies what the owner has, and copies the shard if the log cannot bring it there.
func (h *holder) follow() error {
	owner := h.node.roster.owner(h.shard)
	if owner == nil || owner.Address == h.node.self {
		return nil
	}
	err := h.replica.Follow(h.node.life, max(owner.Shards[h.shard].Position.Seq, h.wanted.Load()))
	if errors.Is(err, replica.ErrDetached) {
		return h.copyFrom(owner)
	}
	return err
}

// takeOver applies the log to its end, claims the shard and starts its actors.
func (h *holder) takeOver() error {
	n := h.node
	if at := h.replica.Position(); at.Seq == 0 {
		extent, err := h.log.Extent(n.life)
		if err != nil {
			return err
		}
		if extent.Last == 0 && at.Hash != extent.Genesis {
			return h.copySeed(extent.Genesis)
		}
	}
	err := h.replica.Follow(n.life, math.MaxUint64)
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
	h.handTo.Store(nil)
	h.term.Store(t)
	n.announceSoon()
	n.config.Log.Info("took over a shard", "shard", h.shard, "epoch", t.writer.Epoch)
	return nil
}

// isBehindEmptyLog reports whether the log ends after this copy, though it has no more
// records to read. That happens if its owner was lost in the middle of a scrub.
func (h *holder) isBehindEmptyLog() bool {
	extent, err := h.log.Extent(h.node.life)
	return err == nil && extent.First > h.replica.Position().Seq+1
}

// govern is a step of the owner.
func (h *holder) govern(t *term) error {
	select {
	case <-t.writer.Ended:
		h.resign(t, false)
		return nil
	default:
	}
	switch to := h.handTo.Swap(nil); {
	case !h.log.Leads():
		h.resign(t, false)
		return nil
	case to != nil || h.node.draining.Load():
		if h.resign(t, true); to == nil {
			to = new(h.successor())
		}
		return h.stepDown(*to)
	}
	if time.Since(h.reapedAt) > reapEvery && h.node.inQuorum() {
		h.reapedAt = time.Now()
		t.reapStreams()
	}
	return t.trim()
}

func (h *holder) resign(t *term, gracefully bool) {
	err := t.end(gracefully)
	h.term.Store(nil)
	h.node.announceSoon()
	if err != nil {
		h.node.config.Log.Warn("lost a shard", "shard", h.shard, "cause", err)
	}
}

// stepDown leaves time for another node to lead before this one would claim the shard again.
func (h *holder) stepDown(to string) error {
	if to == "" {
		return nil
	}
	h.rested = time.Now().Add(time.Second)
	return h.log.StepDown(h.node.life, to)
}

// successor names a node that could own the shard at once, or none. Shards start at
// different candidates, so that they spread.
func (h *holder) successor() string {
	candidates := slices.DeleteFunc(h.node.roster.live(), func(node *report) bool {
		held := node.Shards[h.shard]
		return node.Address == h.node.self || node.Draining || !held.usable() || !held.Current
	})
	if len(candidates) == 0 {
		return ""
	}
	return candidates[int(h.shard)%len(candidates)].Name
}

// release deletes a copy that has moved, once three other nodes have theirs on disk.
// JetStream counts a move as done when the log is copied, which is too soon.
func (h *holder) release() error {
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
func (h *holder) copiesElsewhere(seq uint64) (copies int) {
	for _, node := range h.node.roster.live() {
		if held := node.Shards[h.shard]; node.Address != h.node.self && held.usable() && held.Synced >= seq {
			copies++
		}
	}
	return copies
}
