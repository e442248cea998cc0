package actors

import (
	"runtime"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

const (
	// throughput is how many messages an actor handles before it yields the processor.
	throughput = 300
	// idleGoroutineLife is about how long a pooled goroutine waits for work before it ends.
	idleGoroutineLife = time.Second
)

// inline is the option of an actor that never blocks and does little for each message.
// When its mailbox is idle it runs on the sender's goroutine, which saves a switch. A
// project is not such an actor: a flood of its calls would hold up a sender that others need.
var inline = actor.WithDispatcher(actor.NewSynchronizedDispatcher(throughput))

// goroutinePool is an actor.Dispatcher that reuses idle goroutines. It never queues: with
// none idle it starts one, as the default dispatcher always does. It is safe for
// concurrent use.
//
// A new goroutine has to grow its stack on the way through a Receive. Keeping the stacks
// gains 17% on the measure call of "callboard-chaos bench mcp".
type goroutinePool struct {
	mu sync.Mutex
	// idle has a channel for each waiting goroutine, the most recently used last. The first
	// unused of them have waited since the last sweep.
	idle    []chan func()
	unused  int
	sweeper *time.Timer // Set while a sweep is due.
	// trees counts those that use the pool. With none, no goroutine stays.
	trees int
}

// Throughput is part of actor.Dispatcher.
func (*goroutinePool) Throughput() int { return throughput }

// Schedule runs work on another goroutine.
func (p *goroutinePool) Schedule(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		go p.serve(work)
		return
	}
	p.idle[last] <- work
	p.idle, p.unused = p.idle[:last], min(p.unused, last)
}

func (p *goroutinePool) serve(work func()) {
	for next := make(chan func(), 1); work != nil; work = <-next {
		if work(); !p.park(next) {
			return
		}
	}
}

// park adds a goroutine to the idle ones, and reports whether it should wait.
func (p *goroutinePool) park(next chan func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trees == 0 {
		return false
	}
	p.idle = append(p.idle, next)
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleGoroutineLife, p.sweep)
	}
	return true
}

// sweep ends the goroutines that have had no work since the last sweep.
func (p *goroutinePool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endOldest(p.unused)
	p.unused, p.sweeper = len(p.idle), nil
	if len(p.idle) > 0 {
		p.sweeper = time.AfterFunc(idleGoroutineLife, p.sweep)
	}
}

// addTrees counts trees that start or stop. After the last, it ends every idle goroutine.
func (p *goroutinePool) addTrees(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trees += change; p.trees == 0 && p.sweeper != nil {
		p.sweeper.Stop()
		p.endOldest(len(p.idle))
		p.unused, p.sweeper = 0, nil
	}
}

// endOldest ends some of the idle goroutines. The caller holds the lock.
func (p *goroutinePool) endOldest(count int) {
	for _, next := range p.idle[:count] {
		close(next)
	}
	p.idle = p.idle[count:]
}

// batching is the actor.Dispatcher of a project. It lets the goroutines that are ready run
// first, so that under load the project handles their messages in one go, and their
// replies go out together. Each write to a sleeping peer costs a wake-up.
//
// That gains over 50% on the measure open-close of "callboard-chaos bench mcp".
type batching struct{ actor.Dispatcher }

// Schedule runs work on another goroutine, behind those that are ready.
func (b batching) Schedule(work func()) {
	b.Dispatcher.Schedule(func() {
		runtime.Gosched()
		work()
	})
}
