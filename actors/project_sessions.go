package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/persistence/sessions"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/tools"
)

// projectSessions is the part of a project's state that counts its sessions.
type projectSessions struct {
	open map[*Session]struct{}
	// opening is the sessions that wait for their organization's decision. Those that
	// fit the project's cap are also in reserved, and count against it meanwhile.
	opening, reserved map[*Session]struct{}

	// props spawns next. A Props for each session would be a fifth of an idle one's memory.
	props *actor.Props
	next  *session
}

// The messages of a project about its sessions.
type (
	// openSession asks for a new session, or for one that was stored.
	openSession struct {
		reply[done]
		session   *Session
		principal tools.Principal
		revision  mcp.Revision
		restored  *sessions.Session
	}
	// slotDecision is the organization's answer to requestSlot. With no error it is a grant.
	slotDecision struct {
		opening *openSession
		err     error
	}
	// forSession is a request to pass on, if the session is still open.
	forSession struct {
		request
		session *Session
	}
	// sessionClosed comes from a session. The reply, if there is one, is due once its slot is free.
	sessionClosed struct {
		session *Session
		waiting reply[done]
	}
	// revoke asks a project to cancel the calls of a credential that it no longer allows,
	// and to list that credential's sessions.
	revoke struct {
		reply[[]*Session]
		credential ident.ID
	}
)

// mustYield is the refusal of a newcomer that fits once these sessions have gone.
type mustYield []*Session

func (mustYield) Error() string { return "abandoned sessions must yield first" }

func newProjectSessions(p *project) projectSessions {
	return projectSessions{
		open: map[*Session]struct{}{}, opening: map[*Session]struct{}{}, reserved: map[*Session]struct{}{},
		props: p.tree.system.props(func() actor.Actor { return p.sessions.next }, inline),
	}
}

func (s *projectSessions) isEmpty() bool { return len(s.open) == 0 && len(s.opening) == 0 }

// requestSlot holds a place under the project's cap if there is one, and asks the
// organization for a slot. Over the cap it still asks, since some session may yield.
func (p *project) requestSlot(ctx actor.Context, m *openSession) {
	p.lastUsed = p.tree.now()
	if err := p.mayServe(m.principal); err != nil {
		m.fail(err)
		return
	}
	over := max(len(p.sessions.open)+len(p.sessions.reserved)+1-p.tree.projectSessions(m.principal.Project), 0)
	p.sessions.opening[m.session] = struct{}{}
	if over == 0 {
		p.sessions.reserved[m.session] = struct{}{}
	}
	ctx.Send(p.org, requestSlot{m, over})
}

// open starts a session that has been granted a slot, or else gives the slot back. After
// a panic there may be two decisions for one opening, and the first counts.
func (p *project) open(ctx actor.Context, decision slotDecision) {
	m, ref, err := decision.opening, decision.opening.session, decision.err
	if _, open := p.sessions.open[ref]; open {
		m.send(done{}, nil)
		return
	}
	if _, waiting := p.sessions.opening[ref]; !waiting {
		err = ErrFailed
	} else if err == nil {
		err = p.mayServe(m.principal)
	}
	delete(p.sessions.opening, ref)
	delete(p.sessions.reserved, ref)
	if err != nil {
		ctx.Send(p.org, releaseSlot{ref})
		m.fail(err)
		return
	}
	p.sessions.next = newSession(p.tree, m)
	first := &saveSession{session: ref, revision: m.revision, state: p.sessions.next.saved, isNew: true}
	ref.pid = ctx.Spawn(p.sessions.props)
	p.sessions.next, p.sessions.open[ref] = nil, struct{}{}
	p.shard.sessions.put(ref.ID, ref)
	if m.restored == nil && p.tree.stores(ref) {
		ctx.Send(p.shard.journal, first)
		p.shard.writer.requireFlush()
	}
	m.send(done{}, nil)
}

// forward passes a request to a session, or refuses it if the session has ended.
func (p *project) forward(ctx actor.Context, m forSession) {
	if _, open := p.sessions.open[m.session]; open {
		ctx.Send(m.session.pid, m.request)
	} else {
		m.fail(ErrNoSession)
	}
}

// release frees the slot of a session that has closed. The journal hears of that before
// the organization does, so what is stored never has more sessions than a cap allows.
func (p *project) release(ctx actor.Context, m sessionClosed) {
	if _, open := p.sessions.open[m.session]; open {
		p.shard.sessions.remove(m.session.ID)
		if p.tree.stores(m.session) {
			ctx.Send(p.shard.journal, deleteSession{m.session})
			p.shard.writer.requireFlush()
		}
		ctx.Send(p.org, releaseSlot{m.session})
		ctx.Send(m.session.pid, released{})
		delete(p.sessions.open, m.session)
	}
	m.waiting.send(done{}, nil)
}

// revoke cancels a credential's calls that have no session, and lists its sessions.
func (p *project) revoke(credential ident.ID) (theirs []*Session) {
	p.calls.cancel(p, ErrInterrupted, func(c *Call) bool {
		return c.Principal.Credential != nil && c.Principal.Credential.ID == credential
	})
	for session := range p.sessions.open {
		if session.Credential == credential {
			theirs = append(theirs, session)
		}
	}
	return theirs
}
