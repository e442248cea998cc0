package cluster

import (
	"errors"
	"net/http"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools/workspace"
)

// op is what one node asks of another. The values are part of the protocol between them.
type op uint8

// For a shard's owner. The first are the methods of dispatch.Dispatcher.
const (
	opAuthenticate op = iota + 1
	opPost
	opDeliver
	opConnect
	opListen
	opHangup
	opDelete
	opIngest
	opSubmit
	opOperate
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

	Caller    auth.Caller
	Purpose   auth.Purpose
	Message   *dispatch.Request
	Transport actors.Transport
	Stream    actors.StreamID
	Session   string
	ID        ident.ID // A session, a project or a transfer.
	Chunks    []otlp.Chunk
	Operation dispatch.ToolRequest

	Admin  *admin.Request
	Target string // The node to hand over to.
	Events []streamEvent
	Epoch  uint64 // Of the owner that sends the events.
	Seq    uint64 // Of the last record that a step of a scrub covers.
}

// idempotent reports whether doing the request twice is the same as doing it once. Any
// other is sent again only when it is certain not to have been done.
func (r *request) idempotent() bool {
	switch r.Op {
	case opAuthenticate, opHangup, opIngest, opConfirm, opFindSession:
		return true
	}
	return r.Op == opAdmin && r.Admin.Method == http.MethodGet
}

type reply struct {
	// Declined means that the node does not own the shard, and did nothing.
	Declined bool
	// Unconfirmed means that the node lost the shard while it worked.
	Unconfirmed bool
	Refusal     *httperror.Error
	Fault       *fault.Error

	Identity auth.Identity
	Response dispatch.Response
	ID       ident.ID
	Receipt  workspace.IngestResult
	Admin    admin.Response
	Body     []byte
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
