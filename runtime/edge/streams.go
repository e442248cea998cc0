package edge

import (
	"context"
	"sync"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
)

// Streams holds the open streams by id, and is the [dispatch.Outlet] of an edge. The
// zero value is ready, and safe for concurrent use.
type Streams struct {
	mu       sync.RWMutex
	last     actors.StreamID
	byID     map[actors.StreamID]*stream
	backlogs *memoryPool
	// live counts the streams whose connection has not yet ended.
	live sync.WaitGroup
}

// Send queues a message, and keeps it.
func (all *Streams) Send(id actors.StreamID, message []byte) {
	all.mu.RLock()
	s := all.byID[id]
	all.mu.RUnlock()
	if s != nil {
		s.send(message)
	}
}

// Close ends a stream after what is queued.
func (all *Streams) Close(id actors.StreamID) {
	all.mu.Lock()
	s := all.byID[id]
	delete(all.byID, id)
	all.mu.Unlock()
	if s != nil {
		s.closeAfterFlush()
	}
}

// open registers a stream and lets bind give it to a session. Unless that fails,
// [Edge.hangUp] must follow.
func (all *Streams) open(bind func(actors.StreamID) (ident.ID, error)) (*stream, error) {
	all.mu.Lock()
	if all.byID == nil {
		all.byID, all.backlogs = map[actors.StreamID]*stream{}, newMemoryPool(backlogMemory)
	}
	all.last++
	s := &stream{id: all.last, memory: reservation{pool: all.backlogs}}
	all.byID[s.id] = s
	all.mu.Unlock()

	var err error
	if s.session, err = bind(s.id); err != nil {
		all.Close(s.id)
		return nil, err
	}
	all.live.Add(1)
	return s, nil
}

// releaseStream is called once for each stream, when its connection has ended.
func (e *Edge) releaseStream(s *stream) {
	e.Streams.Close(s.id)
	e.Core.Hangup(s.session, s.id)
	e.Streams.live.Done()
}

func (all *Streams) closeAll(ctx context.Context) error {
	all.mu.RLock()
	for _, s := range all.byID {
		s.closeAfterFlush()
	}
	all.mu.RUnlock()
	closed := make(chan struct{})
	go func() {
		all.live.Wait()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
