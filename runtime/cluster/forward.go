package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/dispatch"
)

var errNoOwner = fault.Retry(time.Second, "The cluster is failing over, or this node cannot reach a majority of it. Nothing was done: try again.")

const (
	// watchEvery is how often a waiting request looks at its context and its node.
	watchEvery = 200 * time.Millisecond
	// replyGrace is how long past its own deadline a reply may take: two appends.
	replyGrace = 10 * time.Second
)

// forward sends a request to its shard's owner, which may be this node. While there is no
// owner it waits, for as long as a call may take. A request is done at most once, unless it is
// idempotent.
func (n *Node) forward(ctx context.Context, r *request) (reply, error) {
	n.streams.forwarding.Add(1)
	defer n.streams.forwarding.Add(-1)
	failure := errNoOwner
	for deadline := time.Now().Add(n.config.CallTimeout); ; {
		_, changed := n.peers.all()
		out := n.tryOwner(ctx, r)
		switch {
		case out.Unconfirmed && !r.idempotent():
			return reply{}, dispatch.ErrAnswerLost
		case out.Unconfirmed:
			failure = dispatch.ErrAnswerLost
		case !out.Declined:
			return out, out.err()
		}
		select {
		case <-changed:
		case <-time.After(watchEvery):
		case <-n.ctx.Done():
			return reply{}, failure
		case <-ctx.Done():
			return reply{}, ctx.Err()
		}
		// A node outside the quorum will not find an owner soon, and another node may.
		if time.Now().After(deadline) || n.caughtUp.Load() && !n.inQuorum() {
			return reply{}, failure
		}
	}
}

// tryOwner sends a request once, to the node that last claimed the shard.
func (n *Node) tryOwner(ctx context.Context, r *request) (out reply) {
	owner := n.peers.owner(r.Shard)
	switch {
	case owner == nil:
		return reply{Declined: true}
	case owner.Address == n.self:
		out = n.serve(ctx, r)
	default:
		epoch := owner.Shards[r.Shard].Epoch
		out = n.callRemote(ctx, owner, r, func() bool {
			now := n.peers.owner(r.Shard)
			return now != nil && now.Shards[r.Shard].Epoch == epoch && now.gaps == owner.gaps
		})
	}
	out.from = owner
	return out
}

// callNode sends a request to one node, whatever it owns.
func (n *Node) callNode(ctx context.Context, node *nodeReport, r *request) (reply, error) {
	var out reply
	if node.Address == n.self {
		out = n.serve(ctx, r)
	} else {
		out = n.callRemote(ctx, node, r, n.peers.watchLink(node.Address))
	}
	if out.Declined || out.Unconfirmed {
		return out, fault.Retry(time.Second, "The node %s did not answer.", node.Name)
	}
	return out, out.err()
}

// callRemote sends a request to another node, and waits for the reply for as long as likely
// reports that one may come. It does not watch ctx at first, because watching a client's
// connection costs more than most calls do.
func (n *Node) callRemote(ctx context.Context, node *nodeReport, r *request, likely func() bool) (out reply) {
	call := n.endpoint.Call(node.Address, encode(r))
	defer n.endpoint.CloseCall(call)
	// A reply is lost even in a break too short for a report to be missed.
	limit := n.config.CallTimeout + replyGrace
	if r.slow() {
		limit = max(limit, 2*time.Minute)
	}
	watch, began := time.NewTicker(watchEvery), time.Now()
	defer watch.Stop()
	var cancelled <-chan struct{}
	for doubts := 0; doubts < 3 && time.Since(began) < limit; {
		select {
		case <-call.Done:
			if call.Err != nil || decode(call.Reply, &out) != nil {
				undelivered := errors.Is(call.Err, bus.ErrUndelivered)
				return reply{Declined: undelivered, Unconfirmed: !undelivered}
			}
			return out
		case <-cancelled:
			return reply{Fault: (*wireFault)(fault.Public(ctx.Err()))}
		case <-n.ctx.Done():
			return reply{Unconfirmed: true}
		case <-watch.C:
			cancelled = ctx.Done()
			if !likely() {
				doubts++ // Not at once: a reply may be just behind the news of a handover.
			}
		}
	}
	return reply{Unconfirmed: true}
}

// servePeer serves a request from another node.
func (n *Node) servePeer(ctx context.Context, message []byte) []byte {
	var r request
	out := reply{Fault: (*wireFault)(dispatch.ErrUnknownOp)}
	if decode(message, &r) == nil {
		out = n.serve(ctx, &r)
	}
	return encode(&out)
}

// serve does a request on this node. One for a shard's owner is declined unless the node owns
// that shard.
func (n *Node) serve(ctx context.Context, r *request) (out reply) {
	if !n.serving.Enter() {
		return reply{Declined: true}
	}
	var err error
	defer func() {
		n.serving.Leave()
		if err != nil {
			out.setError(err)
			if fault.Public(err).Code == fault.Internal {
				n.config.Log.Error("request failed", "error", err)
			}
		}
	}()
	defer fault.RecoverTo(&err)
	switch r.Op {
	case opEvents:
		out.Missing = n.streams.deliver(n.config.Streams, r.Epoch, r.Events)
	case opTransfer:
		out, err = n.transfers.next(n.config.Store, r.Shard, r.ID)
	case opDigests:
		out.Digests, err = n.digests(ctx)
	case opLeave:
		err = n.leave()
	case opShardSize:
		out.Size, err = n.config.Store.ShardSize(r.Shard)
	case opSyncReplica:
		err = n.shards[r.Shard].syncTo(ctx, r.Seq)
	case opScrubReplica:
		err = n.shards[r.Shard].scrubTo(ctx, r.Seq)
	default:
		if t := n.shards[r.Shard].term.Load(); t != nil {
			return t.serve(ctx, r)
		}
		out.Declined = true
	}
	return out
}
