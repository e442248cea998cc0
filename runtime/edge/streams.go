package edge

import (
	"context"
	"sync"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/dispatch"
)

// Streams is the registry of open SSE and WebSocket streams, through which the core sends
// messages to clients. The zero value is ready, and safe for concurrent use.
type Streams struct {
	mu       sync.RWMutex
	last     actors.StreamID
	byID     map[actors.StreamID]*stream
	backlogs *memoryPool
	// live counts the streams whose connection has not yet ended.
	live sync.WaitGroup
}

// Send queues a message on a stream without blocking, and ignores an unknown id. The message
// must not change afterwards.
func (ss *Streams) Send(id actors.StreamID, message []byte) {
	ss.mu.RLock()
	s := ss.byID[id]
	ss.mu.RUnlock()
	if s != nil {
		s.send(message)
	}
}

// Close ends a stream once its queued messages have been written.
func (ss *Streams) Close(id actors.StreamID) {
	ss.mu.Lock()
	s := ss.byID[id]
	delete(ss.byID, id)
	ss.mu.Unlock()
	if s != nil {
		s.closeAfterFlush()
	}
}

// open registers a new stream, and calls bind to attach it to a session. After a success the
// caller must call [Edge.releaseStream].
func (ss *Streams) open(bind func(actors.StreamID) (ident.ID, error)) (*stream, error) {
	ss.mu.Lock()
	if ss.byID == nil {
		ss.byID, ss.backlogs = map[actors.StreamID]*stream{}, newMemoryPool(backlogMemory)
	}
	ss.last++
	s := &stream{id: ss.last, memory: reservation{pool: ss.backlogs}}
	ss.byID[s.id] = s
	ss.mu.Unlock()

	var err error
	if s.session, err = bind(s.id); err != nil {
		ss.Close(s.id)
		return nil, err
	}
	ss.live.Add(1)
	return s, nil
}

// openStream registers a stream, and has the core bind it to a session with OpConnect or OpListen.
func (e *Edge) openStream(request dispatch.Request) (*stream, error) {
	return e.Streams.open(func(id actors.StreamID) (ident.ID, error) {
		request.Stream = id
		response, err := e.Core.Do(context.Background(), request)
		return response.Session, err
	})
}

// releaseStream unregisters a stream and tells the core. It is called once for each stream,
// when its connection has ended.
func (e *Edge) releaseStream(s *stream) {
	e.Streams.Close(s.id)
	_, _ = e.Core.Do(context.Background(), dispatch.Request{Op: dispatch.OpHangup, ID: s.session, Stream: s.id}) // Nobody is left to tell.
	e.Streams.live.Done()
}

// closeAll closes every stream, and waits for their connections to end or for ctx.
func (ss *Streams) closeAll(ctx context.Context) error {
	ss.mu.RLock()
	for _, s := range ss.byID {
		s.closeAfterFlush()
	}
	ss.mu.RUnlock()
	closed := make(chan struct{})
	go func() {
		ss.live.Wait()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
