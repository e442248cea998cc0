package cluster

import (
	"errors"
	"net/http"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// op is what one node asks of another. The values are part of the protocol between them.
type op uint8

// The operations that a shard's owner serves.
const (
	opDispatch op = iota + 1
	opAdmin
	opConfirm
	opFindSession
	opHandOver
)

// For a node, whatever it owns.
const (
	opEvents op = iota + 64
	opTransfer
	opDigests
	opLeave
	opShardSize
	opSyncReplica
	opScrubReplica
)

// request has the arguments of every op. Gob sends only the fields that are set, and a
// release may add more.
type request struct {
	Op    op
	Shard ident.Shard

	Dispatch *dispatch.Request
	ID       ident.ID // A session or a transfer.
	Admin    *admin.Request
	Target   string // The node to hand over to.
	Events   []streamEvent
	Epoch    uint64 // Of the owner that sends the events.
	Seq      uint64 // Of the last record that a step of a scrub covers.
}

// idempotent reports whether doing the request twice is the same as doing it once. Any
// other is sent again only when it is certain not to have been done.
func (r *request) idempotent() bool {
	switch r.Op {
	case opDispatch:
		op := r.Dispatch.Op
		return op == dispatch.OpAuthenticate || op == dispatch.OpHangup || op == dispatch.OpIngest
	case opAdmin:
		return r.Admin.Method == http.MethodGet
	}
	return r.Op == opConfirm || r.Op == opFindSession
}

// slow reports whether the request may take much longer than a tool call over MCP.
func (r *request) slow() bool {
	return r.Op == opAdmin || r.Op == opDigests || r.Op == opDispatch && r.Dispatch.Op == dispatch.OpCallToolAsProject
}

type reply struct {
	// Declined means that the node does not own the shard, and did nothing.
	Declined bool
	// Unconfirmed means that the node lost the shard while it worked.
	Unconfirmed bool
	Refusal     *httperror.Error
	Fault       *fault.Error

	Dispatch dispatch.Response
	Admin    admin.Response
	ID       ident.ID // Of a transfer.
	Position persistence.Position
	Page     persistence.Page
	Digests  []Digest
	Size     int64 // Of a shard, in bytes on disk.
	Missing  []actors.StreamID
	Epoch    uint64 // Of the owner that answers.

	from *nodeReport
}

func (r *reply) setError(err error) {
	if refusal, ok := errors.AsType[*httperror.Error](err); ok {
		r.Refusal = refusal
	} else if err != nil {
		r.Fault = fault.Public(err)
	}
}

func (r *reply) err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal
	case r.Fault != nil:
		return r.Fault
	}
	return nil
}
