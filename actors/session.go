package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/actors/caps"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// yieldAfter lets a client whose stream was cut by a proxy open another.
	yieldAfter = 2 * time.Second
	// saveActivityEvery is how far the stored time of a session's last request may lag.
	saveActivityEvery = 500 * time.Millisecond
)

// session owns one client's idle timer, its stream, and its running calls with their
// deadlines. It supervises those calls. It gives up its slot when it closes, and stops
// once the last of its tools has returned.
type session struct {
	*Session
	tree     *Tree
	revision mcp.Revision
	stream   StreamID
	calls    callSet
	alarm    alarm

	lastActive wire.Time
	// hungUp is when the stream closed, unless a request has come since.
	hungUp wire.Time
	// offeredAt is the lastActive in the offer that the organization has, or zero.
	offeredAt wire.Time
	// saved is what the journal has, or the store.
	saved savedState

	// closed is set when the session has ended, and released once its project knows.
	closed, released bool
}

// savedState is the part of a session's stored record that changes, but for its revision.
type savedState struct {
	lastActive, hungUp wire.Time
	stream             StreamID
	waiting            bool
}

// The messages of a session.
type (
	// startCall comes from the project, which has admitted the call.
	startCall struct{ *runningCall }
	// callNotStarted comes from the supervisor, when startCall has panicked.
	callNotStarted struct{ call *Call }
	// cancelCall cancels the call of a request.
	cancelCall struct{ id mcp.ID }
	// touch reports a request that needs nothing else of the session.
	touch struct{}
	// negotiate sets the session's revision of MCP unless it is empty, and asks for it.
	negotiate struct {
		reply[mcp.Revision]
		revision mcp.Revision
	}
	// listen makes a stream the session's, and closes the one before.
	listen struct {
		reply[done]
		stream StreamID
	}
	// hangUp reports that a stream has ended.
	hangUp struct {
		reply[done]
		stream StreamID
	}
	// disconnect cancels the session's calls, closes its stream and saves it, for a shutdown.
	disconnect struct{ reply[done] }
	// closeSession ends the session.
	closeSession struct{ reply[done] }
	// yieldSlot ends the session if it is still abandoned.
	yieldSlot struct{ reply[done] }
	// released is the project's last message to a session that has closed.
	released struct{}
)

func newSession(t *Tree, m *openSession) *session {
	now := t.now()
	s := &session{Session: m.session, tree: t, revision: m.revision, stream: m.session.Stream, lastActive: now}
	if stored := m.restored; stored != nil {
		s.lastActive, s.hungUp = min(wire.Time(stored.LastActive), now), min(wire.Time(stored.DisconnectedAt), now)
		if t.isReplicated() {
			s.stream = StreamID(stored.Stream)
		}
		if stored.Listening && s.stream == 0 {
			s.hungUp = now
		}
	}
	s.saved = s.state()
	return s
}

// Receive handles one message.
func (s *session) Receive(ctx actor.Context) {
	defer addStack()
	defer s.afterMessage(ctx)
	switch m := ctx.Message().(type) {
	case startCall:
		s.startCall(ctx, m.runningCall)
	case *callReturned:
		s.calls.finish(s, m)
	case callNotStarted:
		if !s.calls.has(m.call) {
			s.calls.finish(s, &callReturned{call: m.call, err: ErrFailed})
		}
	case cancelCall:
		s.calls.cancel(s, ErrCancelled, func(c *Call) bool { return c.RequestID == m.id })

	case touch:
		s.heardFrom()
	case negotiate:
		s.negotiate(m.revision)
		m.send(s.revision, nil)
	case listen:
		m.send(done{}, s.listen(m.stream))
	case hangUp:
		s.hangUp(m.stream, m.reply)
	case disconnect:
		s.disconnect(m.reply)

	case closeSession:
		s.close(m.reply)
	case yieldSlot:
		s.yield(m.reply)
	case tick:
		s.tick()
	case stop:
		if s.tree.Draining() && s.tree.isReplicated() {
			s.setStream(0) // It stays open for the shard's next owner.
		}
		s.close(nil)
	case released:
		s.released = true
	case *actor.Started:
		s.setStream(s.stream)
		s.publish()
	}
}

// startCall spawns the actor of a call, and confirms that to a caller who asked.
func (s *session) startCall(ctx actor.Context, run *runningCall) {
	if s.closed {
		s.calls.finish(s, &callReturned{call: run.call, err: ErrInterrupted})
		return
	}
	s.calls.start(ctx, s.tree, run)
	s.heardFrom()
	run.call.started.send(run.quota, nil)
}

// callEnded gives the project back a call's place among those in flight.
func (s *session) callEnded(c *Call) { s.tree.tell(s.project.pid, releaseCall{c}) }

// callAnswered restarts the idle timeout, and returns the time.
func (s *session) callAnswered() wire.Time {
	s.lastActive = s.tree.now()
	s.publish()
	return s.lastActive
}

// heardFrom records a request, which shows that the client is still there.
func (s *session) heardFrom() {
	s.lastActive, s.hungUp = s.tree.now(), 0
	s.publish()
}

func (s *session) negotiate(revision mcp.Revision) {
	s.heardFrom()
	if revision != "" && revision != s.revision {
		s.revision = revision
		s.save()
	}
}

func (s *session) listen(stream StreamID) error {
	if s.closed {
		return ErrNoSession
	}
	replaced := s.stream
	s.setStream(stream)
	s.heardFrom()
	s.closeStream(replaced)
	return nil
}

// hangUp follows the end of a stream. A session that lives on its connection ends with
// it, and any other is abandoned until its next request.
func (s *session) hangUp(stream StreamID, waiting reply[done]) {
	if stream == 0 || stream != s.stream {
		waiting.send(done{}, nil)
		return
	}
	s.setStream(0)
	if s.Transport != StreamableHTTP {
		s.close(waiting)
		return
	}
	s.hungUp = s.tree.now()
	s.publish()
	waiting.send(done{}, nil)
}

// disconnect ends all that the client waits on, and saves the session exactly as it is.
func (s *session) disconnect(waiting reply[done]) {
	s.calls.cancel(s, ErrInterrupted, everyCall)
	if s.state() != s.saved {
		s.save()
	}
	var stream StreamID
	if !s.tree.isReplicated() {
		stream = s.stream
	}
	s.closeStream(stream)
	s.hangUp(stream, waiting)
}

// yield closes the session for a newcomer, unless its client has come back.
func (s *session) yield(waiting reply[done]) {
	if s.isAbandoned() && time.Duration(s.tree.now()-s.hungUp) >= yieldAfter {
		s.close(waiting)
	} else {
		waiting.send(done{}, nil)
	}
}

func (s *session) isAbandoned() bool { return s.hungUp != 0 && !s.calls.isWaiting() }

// tick times out overdue calls, and closes the session if it has been idle for too long.
// A running call keeps it alive.
func (s *session) tick() {
	s.alarm.clear()
	now := s.tree.now()
	s.calls.expire(s, now)
	switch {
	case s.closed || now < s.expiry():
	case s.calls.isWaiting():
		s.lastActive = now
	default:
		s.close(nil)
	}
}

func (s *session) expiry() wire.Time { return s.lastActive.Add(s.tree.config.IdleTimeout) }

// close cancels the session's calls, closes its stream and tells the project, which
// answers whoever is waiting once the slot is free. It may be repeated.
func (s *session) close(waiting reply[done]) {
	defer s.tree.tell(s.project.pid, sessionClosed{s.Session, waiting}) // Even after a panic below.
	s.closed = true
	s.alarm.clear()
	s.calls.cancel(s, ErrInterrupted, everyCall)
	stream := s.stream
	s.setStream(0)
	s.closeStream(stream)
}

// setStream changes the session's stream, which in a cluster is also found by its id.
func (s *session) setStream(stream StreamID) {
	if s.tree.isReplicated() {
		s.project.shard.streams.remove(s.stream)
		if stream != 0 {
			s.project.shard.streams.put(stream, s.Session)
		}
	}
	s.stream = stream
}

func (s *session) closeStream(stream StreamID) {
	if stream != 0 {
		s.tree.config.CloseStream(stream)
	}
}

// publish tells the organization and the journal of a change that concerns them. It comes
// before any answer that depends on the change.
func (s *session) publish() {
	switch abandoned := s.isAbandoned(); {
	case s.closed:
		return
	case abandoned && s.offeredAt != s.lastActive:
		offer := caps.Offer{Project: s.project.id, From: s.hungUp.Add(yieldAfter), LastActive: s.lastActive}
		s.tree.tell(s.project.org, offerSlot{s.Session, offer})
		s.offeredAt = s.lastActive
	case !abandoned && s.offeredAt != 0:
		s.tree.tell(s.project.org, withdrawOffer{s.Session})
		s.offeredAt = 0
	}
	state := s.state()
	if s.tree.isReplicated() { // It would take an append for each call. A handover saves these too.
		state.lastActive, state.waiting = s.saved.lastActive, s.saved.waiting
	} else if time.Duration(state.lastActive-s.saved.lastActive) < saveActivityEvery {
		state.lastActive = s.saved.lastActive
	}
	if state != s.saved {
		s.save()
	}
}

func (s *session) state() savedState {
	return savedState{s.lastActive, s.hungUp, s.stream, s.Transport != StreamableHTTP && s.calls.isWaiting()}
}

func (s *session) save() {
	s.saved = s.state()
	if s.tree.stores(s.Session) && !s.closed {
		s.tree.tell(s.project.shard.journal, &saveSession{session: s.Session, revision: s.revision, state: s.saved})
		s.project.shard.writer.requireFlush()
	}
}

// afterMessage sets the alarm after each message, or stops the actor once it has nothing left.
func (s *session) afterMessage(ctx actor.Context) {
	if !s.closed {
		s.alarm.tickBy(s.tree, ctx.Self(), min(s.expiry(), s.calls.nextDeadline()))
	} else if s.released && len(s.calls) == 0 && !isLifecycle(ctx.Message()) {
		stopOnceChildless(ctx)
	}
}
