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
	opDispatch    op = iota + 1 // Serve a dispatch.Request.
	opAdmin                     // Serve an admin.Request.
	opConfirm                   // Prove that the node still owns the shard.
	opFindSession               // Fail with ErrForeignSession if the session exists.
	opHandOver                  // Give the shard to another node.
)

// The operations that any node serves, whatever it owns.
const (
	opEvents       op = iota + 64 // Pass events to the node's streams.
	opTransfer                    // Return the next page of a copy of a shard.
	opDigests                     // Hash every replica.
	opLeave                       // Start to leave the cluster.
	opShardSize                   // Return a shard's size.
	opSyncReplica                 // Apply the log up to Seq, durably.
	opScrubReplica                // Empty the log's files.
)

// request is a message that asks a node for one op. It has the arguments of every op, and
// only the fields that are set are sent.
type request struct {
	Op       op             `cbor:"1,keyasint,omitzero"`
	Shard    ident.Shard    `cbor:"2,keyasint,omitzero"`
	Dispatch *wireRequest   `cbor:"3,keyasint,omitzero"`
	Admin    *admin.Request `cbor:"4,keyasint,omitzero"`
	// ID names the session of opFindSession, or the transfer that opTransfer continues.
	ID ident.ID `cbor:"5,keyasint,omitzero"`
	// Target names the node that opHandOver gives the shard to.
	Target string `cbor:"6,keyasint,omitzero"`
	// Events are those of opEvents, and Epoch is that of the owner that sends them.
	Events []streamEvent `cbor:"7,keyasint,omitzero"`
	Epoch  uint64        `cbor:"8,keyasint,omitzero"`
	// Seq is the last record that a step of a scrub covers.
	Seq uint64 `cbor:"9,keyasint,omitzero"`
}

// idempotent reports whether doing the request twice is the same as doing it once. Any
// other is sent again only when it is certain not to have been done.
func (r *request) idempotent() bool {
	switch r.Op {
	case opDispatch:
		op := r.Dispatch.Op
		return op == dispatch.OpAuthenticate || op == dispatch.OpHangup || op == dispatch.OpIngest || op.IsExport()
	case opAdmin:
		return r.Admin.Method == http.MethodGet
	}
	return r.Op == opConfirm || r.Op == opFindSession
}

// slow reports whether the request may take much longer than a tool call over MCP.
func (r *request) slow() bool {
	return r.Op == opAdmin || r.Op == opDigests || r.Op == opDispatch && (r.Dispatch.Op == dispatch.OpCallToolAsProject || r.Dispatch.Op.IsExport())
}

// reply is the message that answers a request.
type reply struct {
	// Declined means that the node does not own the shard, and did nothing.
	Declined bool `cbor:"1,keyasint,omitzero"`
	// Unconfirmed means that the outcome is unknown: the node lost the shard while it worked, or its reply was lost.
	Unconfirmed bool `cbor:"2,keyasint,omitzero"`
	// Refusal or Fault is set if the request failed.
	Refusal *wireHTTPError `cbor:"3,keyasint,omitzero"`
	Fault   *wireFault     `cbor:"4,keyasint,omitzero"`
	// Epoch is that of the owner that answers.
	Epoch uint64 `cbor:"5,keyasint,omitzero"`

	Dispatch wireResponse   `cbor:"6,keyasint,omitzero"`
	Admin    admin.Response `cbor:"7,keyasint,omitzero"`
	// ID, Position and Page answer opTransfer.
	ID       ident.ID         `cbor:"8,keyasint,omitzero"`
	Position wirePosition     `cbor:"9,keyasint,omitzero"`
	Page     persistence.Page `cbor:"10,keyasint,omitzero"`
	Digests  []Digest         `cbor:"11,keyasint,omitzero"`
	// Size is a shard's bytes on disk.
	Size int64 `cbor:"12,keyasint,omitzero"`
	// Missing lists the streams of opEvents that have gone.
	Missing []actors.StreamID `cbor:"13,keyasint,omitzero"`

	from *nodeReport // The owner that answered.
}

// setError stores the public form of an error, which may be nil.
func (r *reply) setError(err error) {
	if refusal, ok := errors.AsType[*httperror.Error](err); ok {
		r.Refusal = httpErrorToWire(refusal)
	} else if err != nil {
		r.Fault = (*wireFault)(fault.Public(err))
	}
}

// err returns the error that setError stored, or nil.
func (r *reply) err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal.fromWire()
	case r.Fault != nil:
		return (*fault.Error)(r.Fault)
	}
	return nil
}
