package edge

import (
	"sync"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
)

// A stream is closed when its client falls maxBacklog bytes behind. What it queues
// past unpooledBacklog comes from a pool of backlogMemory, and it is closed too if its
// tenant's part of that is used up.
const (
	maxBacklog      = 16 << 20
	unpooledBacklog = 64 << 10
	backlogMemory   = 128 << 20
)

// heartbeatInterval is how often an idle stream gets a heartbeat, which keeps proxies from
// closing it.
const heartbeatInterval = 15 * time.Second

// streamConn is the connection under a stream: server-sent events, or a WebSocket.
type streamConn interface {
	// write sends messages in order, and fails if the client stalls. Calls
	// never overlap with each other or with close.
	write(messages [][]byte) error
	// close ends the connection, and so the goroutine that reads it.
	close()
}

// A stream carries messages to one client. Sending never blocks: a goroutine
// writes, and it exists only while there is something to write, so a quiet stream
// costs no more than the goroutine that waits for the client to leave.
type stream struct {
	id      actors.StreamID
	session ident.ID

	mu      sync.Mutex
	conn    streamConn // Nil until the connection has been taken over. Messages wait until then.
	queue   [][]byte
	backlog int
	memory  reservation // For the queue.
	writing bool        // Stays set once conn is closed.
	closing bool        // Nothing more is queued, and conn closes when the queue is empty.
}

// attach gives the stream its connection, and starts to write the queued messages.
func (s *stream) attach(to streamConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn = to
	s.startFlush()
}

// send queues a message, or aborts the stream if its client is too far behind. The message
// must not change afterwards.
func (s *stream) send(message []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closing:
	case s.backlog > maxBacklog || s.backlog > unpooledBacklog && !s.reserve(len(message)):
		s.abort()
	default:
		s.queue = append(s.queue, message)
		s.backlog += len(message)
	}
	s.startFlush()
}

// reserve counts size bytes against the tenant's part of the backlog pool, and reports whether
// they fit.
func (s *stream) reserve(size int) bool {
	s.memory.tenant = s.session.Slot()
	return s.memory.tryReserve(size) == nil
}

// abort drops the queue and marks the stream as closing. The caller holds mu.
func (s *stream) abort() {
	s.queue, s.closing = nil, true
	s.memory.release()
}

// closeAfterFlush closes the connection once what was sent has been written.
func (s *stream) closeAfterFlush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
	s.startFlush()
}

// startFlush starts the writing goroutine, if there is work for it and it is not running. The
// caller holds mu.
func (s *stream) startFlush() {
	if s.conn != nil && !s.writing && (s.closing || len(s.queue) > 0) {
		s.writing = true
		go s.flush()
	}
}

// flush writes until the queue is empty, and then closes the connection if the stream is
// closing.
func (s *stream) flush() {
	s.mu.Lock()
	for len(s.queue) > 0 {
		batch, memory := s.queue, s.memory
		s.queue, s.backlog, s.memory.held = nil, 0, 0
		s.mu.Unlock()
		err := s.conn.write(batch)
		memory.release()
		s.mu.Lock()
		if err != nil {
			s.abort()
		}
	}
	ending := s.closing
	s.writing = ending
	s.mu.Unlock()
	if ending {
		s.conn.close()
	}
}
