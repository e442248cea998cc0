package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/cluster/replica"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/gate"
)

// confirmationLinger gathers requests, since an append costs as much as many of them.
const confirmationLinger = 25 * time.Millisecond

// term is one period in which this node owns a shard. Everything in it is made from the store
// at its start and thrown away at its end, and its writes fail from then on. So nothing that a
// deposed owner has in memory can reach the log.
type term struct {
	Service
	manager *shardManager
	writer  *replica.Writer
	relay   streamRelay
	trimmer trimmer

	// confirmations batches the appends that confirm needs.
	confirmations *groupCommit

	requests gate.Gate
}

// beginTerm claims a shard in its log, and starts its actors from the store.
func (n *Node) beginTerm(m *shardManager) (t *term, err error) {
	t = &term{manager: m, trimmer: trimmer{checkedAt: time.Now(), trimmedAt: time.Now()}}
	if t.writer, err = m.replica.Claim(); err != nil {
		return nil, err
	}
	t.relay.term = t
	t.confirmations = &groupCommit{linger: confirmationLinger, do: func() error {
		mark := t.writer.Mark()
		if err := t.Tree.Flush(context.Background()); err != nil || t.writer.HoldsLease() {
			return err
		}
		return t.writer.Confirm(mark)
	}}
	if t.Service, err = n.config.Open(n.config.Store.WithCommitter(t.writer, replicaDisks{n.peers, m.shard}), m.shard, &t.relay); err != nil {
		n.config.Log.Error("a shard could not be started", "shard", m.shard, "error", err)
		return nil, errors.Join(err, t.writer.Close(), m.stepDown(m.successor()))
	}
	t.relay.start()
	return t, nil
}

// end declines new requests and stops the actors. Gracefully, what is running finishes
// first, the sessions and budgets are stored for the next owner, and the lease is given up.
func (t *term) end(gracefully bool) error {
	idle := t.requests.Close()
	ctx, cancel := context.WithTimeout(context.Background(), t.manager.node.config.CallTimeout+time.Second)
	defer cancel()
	if gracefully {
		defer context.AfterFunc(ctx, func() { _ = t.writer.Close() })() // The cause is taken below.
		select {
		case <-idle:
		case <-ctx.Done():
		}
		t.Drain(ctx)
		t.handOverStreams()
	} else {
		_ = t.writer.Close()
	}
	_ = t.Close(context.Background()) // What it fails to store, no client was told of.
	<-idle
	t.relay.stop()
	if gracefully {
		return t.writer.Release()
	}
	return t.writer.Close()
}

// serve does a request, and answers only once confirm allows it.
func (t *term) serve(ctx context.Context, r *request) (out reply) {
	select {
	case <-t.writer.Ended:
		return reply{Declined: true}
	default:
	}
	if !t.requests.Enter() {
		return reply{Declined: true}
	}
	defer t.requests.Leave()
	out.Epoch = t.writer.Epoch
	err := t.perform(ctx, r, &out)
	out.setError(err)
	if out.Fault != nil && out.Fault.Code == fault.Internal {
		t.manager.node.config.Log.Error("request failed", "error", err)
	}
	if err != nil || r.Op != opDispatch || !confirmedByWrite(r.Dispatch, &out.Dispatch) {
		out.Unconfirmed = t.confirm() != nil
	}
	return out
}

// confirm returns nil once an answer that has been worked out may be sent. The log must have the
// sessions that it changed and cover its debits, and this node must still own the shard, so that
// a deposed owner never accepts a deleted key nor refuses a new one. Usually the lease and the
// budget's reservation prove that, and no append is needed.
func (t *term) confirm() error {
	if !t.Tree.NeedsFlush() && t.writer.HoldsLease() {
		return nil
	}
	return t.confirmations.join()
}

// perform does a request, without confirming ownership.
func (t *term) perform(ctx context.Context, r *request, out *reply) (err error) {
	switch r.Op {
	case opDispatch:
		var response dispatch.Response
		response, err = t.Do(ctx, r.Dispatch.fromWire())
		out.Dispatch = responseToWire(response)
	case opAdmin:
		out.Admin = t.Admin.Do(ctx, *r.Admin)
	case opConfirm:
	case opFindSession:
		if t.Tree.Session(r.ID) != nil {
			err = dispatch.ErrForeignSession
		}
	case opHandOver:
		t.manager.handoverTarget.Store(&r.Target)
		t.manager.wakeUp()
	default:
		err = dispatch.ErrUnknownOp
	}
	return err
}

// confirmedByWrite reports whether a request that succeeded needs no separate proof of
// ownership: an ingest's own append is the proof, and its authentication leads to one.
func confirmedByWrite(r *wireRequest, response *wireResponse) bool {
	if r.Op == dispatch.OpIngest {
		return response.Ingested.Rejected == 0 && len(r.Chunks) > 0
	}
	return r.Op == dispatch.OpAuthenticate && r.Purpose == auth.ForIngest
}
