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
	// checkEvery is how often a shard manager takes a step, if nothing wakes it.
	checkEvery = 100 * time.Millisecond
	// probeEvery is how often an owner checks that its sessions' streams are still open.
	probeEvery = 2 * time.Second
	// shardStepLimit is how much longer than a call one step of a shard manager may take before
	// the node counts as stuck. The longest step ends a term, which waits for its calls.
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

// shardManager runs one shard on this node. While the node leads the shard's log, it owns the
// shard and runs its actors. While another node leads, it applies the log to the local
// replica. Once the shard has moved elsewhere, it deletes that replica.
type shardManager struct {
	node    *Node
	shard   ident.Shard
	log     shardLog
	replica *replica.Replica
	wake    chan struct{}

	// term is nil unless this node owns the shard.
	term atomic.Pointer[term]
	// synced is the last sequence that the store is known to have on disk.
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
	probedAt        time.Time
	nextClaim       time.Time // No claim is made before it.
	seedChecked     bool      // The cluster was made from the data that the node started with.
}

// newShardManager opens this node's replica of a shard. The caller starts run.
func (n *Node) newShardManager(ctx context.Context, shard ident.Shard, log shardLog) (*shardManager, error) {
	m := &shardManager{node: n, shard: shard, log: log, wake: make(chan struct{}, 1)}
	m.heartbeat.name, m.heartbeat.limit = fmt.Sprintf("work on shard %d", shard), n.config.CallTimeout+shardStepLimit
	scrubbed, err := n.config.Store.Scrubbed(shard)
	if err != nil {
		return nil, err
	}
	m.scrubbed.Store(scrubbed)
	m.replica, err = replica.Open(ctx, n.config.Store, shard, m.log)
	return m, err
}

// state describes the replica for this node's report.
func (m *shardManager) state() replicaState {
	state := replicaState{Assigned: m.log.Assigned(), Position: wirePosition(m.replica.Position())}
	state.Current, state.Synced = state.Assigned && m.log.Current(), min(m.synced.Load(), state.Position.Seq)
	state.Scrubbed, state.NoRoom = m.scrubbed.Load(), state.Assigned && m.noRoom.Load()
	if t := m.term.Load(); t != nil {
		state.Epoch = t.writer.Epoch
	}
	return state
}

// wakeUp has run take its next step at once.
func (m *shardManager) wakeUp() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// run takes steps until the node stops, and then ends the term if there is one.
func (m *shardManager) run() {
	n := m.node
	due := time.NewTicker(checkEvery)
	defer due.Stop()
	for n.ctx.Err() == nil {
		m.heartbeat.beat()
		err := m.step()
		if text := fmt.Sprint(err); err != nil && text != m.lastLoggedError && n.ctx.Err() == nil {
			n.config.Log.Debug("shard is waiting", "shard", m.shard, "cause", err)
			m.lastLoggedError = text
		}
		select {
		case <-n.ctx.Done():
		case <-due.C:
		case <-m.wake:
		}
	}
	if t := m.term.Load(); t != nil {
		m.endTerm(t, false)
	}
}

// step does what the node's role in the log calls for. An error means that it should be tried
// again.
func (m *shardManager) step() error {
	if t := m.term.Load(); t != nil {
		return m.stepAsOwner(t)
	}
	if err := m.checkSeed(); err != nil {
		return err
	}
	switch n := m.node; {
	case !m.log.Assigned():
		m.noRoom.Store(false)
		return m.dropMovedReplica()
	case !m.log.Leads():
		return m.follow()
	case time.Now().Before(m.nextClaim):
		return nil
	case n.draining.Load():
		return m.stepDown(m.successor())
	}
	return m.takeOver()
}

// checkSeed stops a node that brings data of its own to a cluster that was not made
// from it. Following the log would delete that data.
func (m *shardManager) checkSeed() error {
	at := m.replica.Position()
	if at.Seq > 0 || at.Hash == 0 || m.seedChecked {
		return nil
	}
	extent, err := m.log.Extent(m.node.ctx)
	if err == nil && extent.Genesis != at.Hash {
		err = errors.New("this data directory holds data that the cluster was not started from, so it cannot join: give the node an empty one")
		m.node.fail(err)
	}
	if err == nil {
		m.seedChecked = true
	}
	return err
}

// follow applies what the owner has, and copies the shard if the log cannot bring it there.
func (m *shardManager) follow() error {
	owner := m.node.peers.owner(m.shard)
	if owner == nil || owner.Address == m.node.self {
		return nil
	}
	upTo := max(owner.Shards[m.shard].Position.Seq, m.syncTarget.Load())
	if time.Since(owner.receivedAt) > 2*reportEvery {
		upTo = math.MaxUint64 // The wait for its lease starts at its last record, and can then overlap the election.
	}
	err := m.replica.Follow(m.node.ctx, upTo)
	if errors.Is(err, replica.ErrDetached) {
		return m.copyFrom(owner)
	}
	return err
}

// takeOver applies the log to its end. Once the last owner's lease has ended, it claims the shard and starts its actors.
func (m *shardManager) takeOver() error {
	n := m.node
	if at := m.replica.Position(); at.Seq == 0 {
		extent, err := m.log.Extent(n.ctx)
		if err != nil {
			return err
		}
		if extent.Last == 0 && at.Hash != extent.Genesis {
			return m.copySeed(extent.Genesis)
		}
	}
	err := m.replica.Follow(n.ctx, math.MaxUint64)
	if errors.Is(err, replica.ErrDetached) {
		return errors.Join(err, m.stepDown(m.successor()))
	}
	if err != nil || !m.replica.MayClaim() {
		return err
	}
	t, err := n.beginTerm(m)
	if errors.Is(err, bus.ErrRefused) && m.isBehindEmptyLog() {
		return errors.Join(replica.ErrDetached, m.stepDown(m.successor()))
	}
	if err != nil {
		return err
	}
	m.handoverTarget.Store(nil)
	m.term.Store(t)
	n.reportSoon()
	n.config.Log.Info("took over a shard", "shard", m.shard, "epoch", t.writer.Epoch)
	return nil
}

// isBehindEmptyLog reports whether the log ends after this copy, though it has no more
// records to read. That happens if its owner was lost in the middle of a scrub.
func (m *shardManager) isBehindEmptyLog() bool {
	extent, err := m.log.Extent(m.node.ctx)
	return err == nil && extent.First > m.replica.Position().Seq+1
}

// stepAsOwner ends the term if the lead is lost, and hands the shard over if that was asked
// for or the node is draining. Otherwise it probes the streams and trims the log.
func (m *shardManager) stepAsOwner(t *term) error {
	select {
	case <-t.writer.Ended:
		m.endTerm(t, false)
		return nil
	default:
	}
	to := m.handoverTarget.Swap(nil)
	switch {
	case !m.log.Leads():
		m.endTerm(t, false)
		return nil
	case to != nil || m.node.draining.Load():
		m.endTerm(t, true)
		if to == nil {
			to = new(m.successor())
		}
		return m.stepDown(*to)
	}
	if time.Since(m.probedAt) > probeEvery && m.node.inQuorum() {
		m.probedAt = time.Now()
		t.probeStreams()
	}
	return t.trim()
}

// endTerm stops the shard's actors, and tells the other nodes that this one no longer owns it.
func (m *shardManager) endTerm(t *term, gracefully bool) {
	err := t.end(gracefully)
	m.term.Store(nil)
	m.node.reportSoon()
	if err != nil {
		m.node.config.Log.Warn("lost a shard", "shard", m.shard, "cause", err)
	}
}

// stepDown passes the lead of the log to the named node, if there is one. It delays this
// node's next claim, so that the other has time to take over.
func (m *shardManager) stepDown(to string) error {
	if to == "" {
		return nil
	}
	m.nextClaim = time.Now().Add(time.Second)
	return m.log.StepDown(m.node.ctx, to)
}

// successor names a node that could own the shard at once, or returns "". Shards start at
// different candidates, so that they spread.
func (m *shardManager) successor() string {
	candidates := slices.DeleteFunc(m.node.peers.live(), func(node *nodeReport) bool {
		state := node.Shards[m.shard]
		return node.Address == m.node.self || node.Draining || !state.usable() || !state.Current
	})
	if len(candidates) == 0 {
		return ""
	}
	return candidates[int(m.shard)%len(candidates)].Name
}

// dropMovedReplica deletes a copy that has moved, once three other nodes have theirs on disk.
// JetStream counts a move as done when the log is copied, which is too soon.
func (m *shardManager) dropMovedReplica() error {
	at := m.replica.Position()
	if at.Seq == 0 && at.Hash == 0 {
		return nil
	}
	if m.copiesElsewhere(at.Seq) < bus.Replicas {
		return nil
	}
	return m.replica.Drop()
}

// copiesElsewhere counts the other live nodes that have the shard on disk up to a sequence.
func (m *shardManager) copiesElsewhere(seq uint64) (copies int) {
	for _, node := range m.node.peers.live() {
		if state := node.Shards[m.shard]; node.Address != m.node.self && state.usable() && state.Synced >= seq {
			copies++
		}
	}
	return copies
}
