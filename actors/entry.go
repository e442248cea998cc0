package actors

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/tools/workspace"
)

// Identity is what a caller turned out to be.
type Identity struct {
	Org     ident.ID
	Project ident.ID
	Access  directory.Access
	// ProjectName is the project's current name.
	ProjectName string
}

// Authenticate checks a caller and does nothing else: for a health check, or
// before a large body is read. Its error is a *Refusal.
func (t *Tree) Authenticate(caller Caller, purpose Purpose) (Identity, error) {
	s, who, err := t.enter(caller, purpose)
	if err != nil {
		return Identity{}, err
	}
	s.mu.Unlock()
	return Identity{Org: who.project.Org, Project: who.project.ID, Access: who.credential.Access, ProjectName: who.project.Name}, nil
}

// Post serves POST /mcp in any revision, and waits for the reply, which it
// appends to dst. Its error is a *Refusal.
//
// The end of ctx cancels a stateless call, and no other. ctx.Done is not called
// until such a call has run for 50 ms, so the edge can put off watching its
// connection until then.
func (t *Tree) Post(ctx context.Context, request *Request, dst []byte) (Response, error) {
	x := exchange{tree: t, dialect: t.classic}
	if err := x.begin(request); err != nil {
		return Response{}, err
	}
	if x.running && x.dialect == t.stateless {
		x.single.call.cancelWith(ctx)
	}
	return x.respond(dst), nil
}

// Deliver hands a message to an SSE or WebSocket session, and does not wait for
// calls. With status 202 the reply, if one is due, comes through the Outlet. With
// 400 the body is a JSON-RPC error for the edge to pass on. Its error is a *Refusal.
func (t *Tree) Deliver(request *Request) (Response, error) {
	x := &exchange{tree: t, dialect: t.classic}
	if err := x.begin(request); err != nil {
		return Response{}, err
	}
	if x.rejection != nil {
		return x.respond(nil), nil
	}
	if x.running {
		t.system.crew.schedule((*forwarding)(x))
	} else {
		x.forward()
	}
	return Response{Status: http.StatusAccepted, Quota: x.quota}, nil
}

// Connect opens an SSE or WebSocket session that lasts until Hangup. The Outlet
// must already know the stream. Its error is a *Refusal.
func (t *Tree) Connect(caller Caller, transport Transport, stream StreamID) (ident.ID, error) {
	s, who, err := t.enter(caller, ForMCP)
	if err != nil {
		return ident.ID{}, err
	}
	defer s.mu.Unlock()
	opened, err := s.open(who, transport, mcp.Oldest)
	if err != nil {
		return ident.ID{}, err
	}
	opened.stream = stream
	return opened.id, nil
}

// Listen serves GET /mcp: it makes stream the session's, and closes the one
// before. The Outlet must already know the stream. It returns the id to give
// Hangup. Its error is a *Refusal.
func (t *Tree) Listen(caller Caller, sessionID string, stream StreamID) (ident.ID, error) {
	s, _, found, err := t.enterSession(caller, StreamableHTTP, sessionID)
	if err != nil {
		return ident.ID{}, err
	}
	defer s.mu.Unlock()
	found.listen(stream)
	return found.id, nil
}

// Hangup reports that a stream given to Connect or Listen has ended. It does
// nothing if the tree closed or replaced that stream itself.
func (t *Tree) Hangup(sessionID ident.ID, stream StreamID) {
	s := t.shardOf(sessionID.Slot())
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sessions[sessionID]; found != nil && found.stream == stream {
		found.hangUp()
	}
}

// Delete serves DELETE /mcp. The session's slot is free when it returns. Its
// error is a *Refusal.
func (t *Tree) Delete(caller Caller, sessionID string) error {
	s, _, found, err := t.enterSession(caller, StreamableHTTP, sessionID)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	found.close()
	return nil
}

// Ingest stores spans in the caller's project. Its error is a *Refusal, or else
// the workspace's, for fault.Of.
func (t *Tree) Ingest(ctx context.Context, caller Caller, chunks []otlp.Chunk) (workspace.Receipt, error) {
	s, who, err := t.enter(caller, ForIngest)
	if err != nil {
		return workspace.Receipt{}, err
	}
	ctx, p, release := s.hold(ctx, who.project)
	defer release()
	return p.workspace.Ingest(ctx, chunks)
}
