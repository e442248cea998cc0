package edge

import (
	"context"
	"net"
	"sync"
	"time"
)

// disconnectContext is a context that is cancelled when the client disconnects. Watching the
// connection costs a goroutine and system calls, so it starts only at the first call of Done.
type disconnectContext struct {
	conn net.Conn

	mu      sync.Mutex
	stopped bool
	done    chan struct{}
	// reusable receives, when the watch ends, whether the connection can serve another request.
	reusable chan bool
}

func (*disconnectContext) Deadline() (time.Time, bool) { return time.Time{}, false }

func (*disconnectContext) Value(any) any { return nil }

func (p *disconnectContext) Done() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done == nil && !p.stopped {
		p.done, p.reusable = make(chan struct{}), make(chan bool, 1)
		_ = p.conn.SetReadDeadline(time.Time{}) // If it fails, so does the read.
		go p.watch()
	}
	return p.done
}

func (p *disconnectContext) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.done:
		return context.Canceled
	default:
		return nil
	}
}

// watch blocks in a read until the client disconnects or stop is called. It may swallow the
// first byte of a pipelined request. The connection then closes after this reply, which tells
// the client to send that request again.
func (p *disconnectContext) watch() {
	_, err := p.conn.Read(make([]byte, 1))
	if err != nil && !isTimeout(err) {
		close(p.done)
	}
	p.reusable <- isTimeout(err)
}

// stop ends any watch, and reports whether the connection can serve another request.
func (p *disconnectContext) stop() bool {
	p.mu.Lock()
	p.stopped = true
	watching := p.done != nil
	p.mu.Unlock()
	if !watching {
		return true
	}
	_ = p.conn.SetReadDeadline(time.Unix(1, 0)) // If it fails, the read has ended already.
	return <-p.reusable
}
