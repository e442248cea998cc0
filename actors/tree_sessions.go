package actors

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/tools"
)

// Transport is how a session's messages travel.
type Transport uint8

// The transports. A session of the last two ends with its connection.
const (
	StreamableHTTP Transport = iota
	SSE
	WebSocket
)

// StreamID names a connection that the edge holds open. Zero is no stream.
type StreamID uint64

// Session is the handle of an open session: the facts that never change, and the way to
// its actor. The session may end at any time, and the tree then answers ErrNoSession.
type Session struct {
	ID         ident.ID
	Credential ident.ID
	// Listing is the tools that the credential had when it opened the session.
	Listing *tools.Listing
	// Stream is the connection of an SSE or WebSocket session.
	Stream    StreamID
	Transport Transport

	scopes  directory.Scopes
	project *projectRef
	pid     *actor.PID
}

// BelongsTo reports whether the principal is the one that opened the session.
func (s *Session) BelongsTo(who tools.Principal) bool {
	return s.Credential == who.Credential.ID && s.project.id == who.Project.ID
}

// stores reports whether a session is kept in the store.
func (t *Tree) stores(s *Session) bool { return s.Transport == StreamableHTTP || t.isReplicated() }

// Open opens a session, if the caps allow it. At a cap, abandoned sessions give way. The
// stream is that of an SSE or WebSocket session. Its error is a Refusal or ErrFailed.
func (t *Tree) Open(who tools.Principal, transport Transport, revision mcp.Revision, stream StreamID) (*Session, error) {
	for {
		handle := Session{ID: ident.New(who.Project.ID.Slot()), Transport: transport, Stream: stream}
		session, err := t.open(handle, openSession{principal: who, revision: revision})
		yielding, mayFit := errors.AsType[mustYield](err)
		if !mayFit {
			return session, err
		}
		for _, abandoned := range yielding {
			_ = retry(func() error { // One that has gone by itself is as good.
				m := yieldSlot{newReply[done]()}
				_, err := askSession(t, abandoned, m, m.reply)
				return err
			})
		}
	}
}

// open completes a handle and its request, and sends them to the principal's project.
func (t *Tree) open(handle Session, request openSession) (session *Session, err error) {
	credential := request.principal.Credential
	handle.Credential, handle.scopes, handle.Listing = credential.ID, credential.Scopes, t.config.Catalog.For(request.principal)
	err = t.inProject(request.principal.Project, func(p *projectRef) error {
		m := new(request)
		m.reply, m.session = newReply[done](), new(handle)
		session, m.session.project = m.session, p
		_, err := ask(t, p.actorRef, m, m.reply)
		return err
	})
	if err != nil {
		return nil, err
	}
	return session, nil
}

// Session returns an open session, or nil.
func (t *Tree) Session(id ident.ID) *Session {
	if s := t.shardOf(id); s != nil {
		return s.sessions.get(id)
	}
	return nil
}

// Touch restarts a session's idle timeout. It does not wait.
func (t *Tree) Touch(s *Session) { t.tell(s.pid, touch{}) }

// Cancel cancels the session's call of that request, if it is running. It does not wait.
func (t *Tree) Cancel(s *Session, request mcp.ID) { t.tell(s.pid, cancelCall{request}) }

// Negotiate sets a session's revision of MCP unless that is empty, and returns the one in force.
func (t *Tree) Negotiate(s *Session, revision mcp.Revision) (mcp.Revision, error) {
	m := negotiate{newReply[mcp.Revision](), revision}
	return askSession(t, s, m, m.reply)
}

// Listen makes a stream the session's, and closes the one before.
func (t *Tree) Listen(s *Session, stream StreamID) error {
	m := listen{newReply[done](), stream}
	_, err := askSession(t, s, m, m.reply)
	return err
}

// HangUp reports that a session's stream has ended. It does nothing if the tree has
// closed or replaced that stream itself.
func (t *Tree) HangUp(s *Session, stream StreamID) {
	_ = retry(func() error { // A session that has ended needs no word of it.
		m := hangUp{newReply[done](), stream}
		_, err := askSession(t, s, m, m.reply)
		return err
	})
}

// Close ends a session. Its slot is free when Close returns.
func (t *Tree) Close(s *Session) error {
	m := closeSession{newReply[done]()}
	_, err := askSession(t, s, m, m.reply)
	return err
}

// Streams lists the streams of a tree that stores them.
func (t *Tree) Streams() (streams []StreamID) {
	for _, s := range t.shards {
		streams = append(streams, s.streams.keys()...)
	}
	return streams
}

// HangUpAll closes some of the streams that Streams lists, and tells their sessions.
func (t *Tree) HangUpAll(streams []StreamID) {
	for _, s := range t.shards {
		for _, stream := range streams {
			if session := s.streams.get(stream); session != nil {
				t.config.CloseStream(stream)
				t.HangUp(session, stream)
			}
		}
	}
}
