package edge

import (
	"math/bits"
	"sync"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// minBuffer is the smallest buffer. Sizes are powers of two, up to the largest body.
const minBuffer = 16 << 10

// memoryWaitTimeout is how long a request waits for memory.
const memoryWaitTimeout = 2 * time.Second

var errBusy = fault.Retry(time.Second, "The server is busy with other large requests. Nothing was stored: try again.")

// memoryPool bounds the memory that request bodies hold, and recycles their buffers.
//
// A tenant's other requests may together hold no more than would be left free. One tenant
// therefore stops near half of the pool and the next near half of the rest, while any one
// request can use all that is free.
type memoryPool struct {
	buffers [bits.UintSize]sync.Pool // Of *[]byte, by the logarithm of the size.

	mu    sync.Mutex
	free  int
	held  map[ident.Slot]int
	freed chan struct{} // Closed at the next release; nil while nobody waits.
}

func newMemoryPool(size int) *memoryPool { return &memoryPool{free: size, held: map[ident.Slot]int{}} }

func (p *memoryPool) get(size int) *[]byte {
	if buffer, ok := p.buffers[bits.Len(uint(size))].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 0, size))
}

func (p *memoryPool) put(buffer *[]byte) { p.buffers[bits.Len(uint(cap(*buffer)))].Put(buffer) }

// reservation is the memory that one request holds from a memoryPool. It is not safe for
// concurrent use.
type reservation struct {
	pool    *memoryPool
	tenant  ident.Slot
	buffers []*[]byte
	held    int
}

// reserve counts size bytes against the pool until release. It waits up to memoryWaitTimeout
// for them, and then fails with errBusy.
func (l *reservation) reserve(size int) error {
	freed := l.tryReserve(size)
	if freed == nil {
		return nil
	}
	timeout := time.NewTimer(memoryWaitTimeout)
	defer timeout.Stop()
	for ; freed != nil; freed = l.tryReserve(size) {
		select {
		case <-freed:
		case <-timeout.C:
			return errBusy
		}
	}
	return nil
}

// newBuffer reserves and returns an empty buffer with room for size bytes.
func (l *reservation) newBuffer(size int) ([]byte, error) {
	size = 1 << bits.Len(uint(max(size, minBuffer)-1))
	if err := l.reserve(size); err != nil {
		return nil, err
	}
	buffer := l.pool.get(size)
	l.buffers = append(l.buffers, buffer)
	return *buffer, nil
}

// grow moves data, which is in the newest buffer, to one twice as large. It fails at once if
// the pool is full, or half-read requests would all wait for each other.
func (l *reservation) grow(data []byte) ([]byte, error) {
	if l.tryReserve(2*cap(data)) != nil {
		return nil, errBusy
	}
	last := len(l.buffers) - 1
	smaller, larger := l.buffers[last], l.pool.get(2*cap(data))
	data, l.buffers[last] = append(*larger, data...), larger
	l.unreserve(cap(*smaller))
	l.pool.put(smaller)
	return data, nil
}

// release returns all the reserved memory to the pool. The buffers must not be used again.
func (l *reservation) release() {
	for _, buffer := range l.buffers {
		l.pool.put(buffer)
	}
	l.buffers = nil
	if l.held > 0 {
		l.unreserve(l.held)
	}
}

// tryReserve reserves size bytes without waiting. It returns nil on success, or else a channel
// that is closed when it is worth trying again.
func (l *reservation) tryReserve(size int) <-chan struct{} {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[l.tenant]-l.held > p.free-size {
		if p.freed == nil {
			p.freed = make(chan struct{})
		}
		return p.freed
	}
	p.free -= size
	p.held[l.tenant] += size
	l.held += size
	return nil
}

// unreserve returns size bytes to the pool, and wakes the requests that wait for memory.
func (l *reservation) unreserve(size int) {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free += size
	l.held -= size
	p.held[l.tenant] -= size
	if p.held[l.tenant] == 0 {
		delete(p.held, l.tenant)
	}
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}
