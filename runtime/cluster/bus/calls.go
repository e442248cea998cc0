package bus

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Address names one run of one node. A node that restarts has a new one, so nothing
// meant for its old self reaches it.
type Address uint32

// ErrUndelivered means that a call certainly did not reach its node.
var ErrUndelivered = errors.New("the node is not reachable")

// A message of any size travels as fragments, in order. Each starts with its number
// and one of these.
const (
	moreFollows = iota
	lastFragment
	callCancelled
)

const (
	fragmentHeaderSize = 5
	// abandonAfter is how long the start of a message waits for the rest.
	abandonAfter     = time.Minute
	broadcastSubject = "gossip"
)

// Endpoint makes and serves calls between nodes. It is safe for concurrent use.
type Endpoint struct {
	conn *nats.Conn
	self Address

	mu      sync.Mutex
	last    uint64
	partial map[string]*partialMessage // By reply subject, as are the next two.
	calls   map[string]*Call
	serving map[string]context.CancelFunc
}

// partialMessage is the fragments of a message that have arrived so far.
type partialMessage struct {
	data []byte
	next uint32
}

// Handlers are what a node does with the messages that it gets.
type Handlers struct {
	// Serve answers a call, on a goroutine of its own. Its context ends if the caller gives up.
	Serve func(ctx context.Context, request []byte) (reply []byte)
	// OnBroadcast gets what any node, this one too, has broadcast. It must not block.
	OnBroadcast func(message []byte)
}

// Listen serves calls to an address, and receives broadcasts, until the bus is closed.
func (b *Bus) Listen(self Address, handlers Handlers) (*Endpoint, error) {
	e := &Endpoint{conn: b.calls, self: self, partial: map[string]*partialMessage{}, calls: map[string]*Call{}, serving: map[string]context.CancelFunc{}}
	for subject, handle := range map[string]nats.MsgHandler{
		subjectOf(self):              func(m *nats.Msg) { e.onRequest(m, handlers) },
		fmt.Sprintf("re.%d.*", self): e.onReply,
		broadcastSubject:             func(m *nats.Msg) { handlers.OnBroadcast(m.Data) },
	} {
		subscription, err := b.calls.Subscribe(subject, handle)
		if err == nil {
			err = subscription.SetPendingLimits(-1, -1) // The senders' own limits bound it.
		}
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

func subjectOf(node Address) string { return "to." + strconv.FormatUint(uint64(node), 10) }

// Broadcast sends a message to every node that can be reached, this one included.
func (e *Endpoint) Broadcast(message []byte) error { return e.conn.Publish(broadcastSubject, message) }

// Call is a request on its way. It has no timeout: its maker decides when to call CloseCall.
type Call struct {
	// Done is closed once Reply or Err is set.
	Done  chan struct{}
	Reply []byte
	Err   error

	subject, inbox string
}

// Call sends a request to a node, and does not wait for the reply.
func (e *Endpoint) Call(node Address, request []byte) *Call {
	e.mu.Lock()
	e.last++
	call := &Call{Done: make(chan struct{}), subject: subjectOf(node), inbox: fmt.Sprintf("re.%d.%d", e.self, e.last)}
	e.calls[call.inbox] = call
	e.mu.Unlock()
	if err := e.send(call.subject, call.inbox, request); err != nil {
		e.finish(call.inbox, nil, err)
	}
	return call
}

// CloseCall releases a call, and cancels it if it has not been answered.
func (e *Endpoint) CloseCall(c *Call) {
	if e.finish(c.inbox, nil, context.Canceled) {
		_ = e.conn.PublishRequest(c.subject, c.inbox, []byte{fragmentHeaderSize - 1: callCancelled}) // Or else it runs out by itself.
	}
}

// finish sets the outcome of a call, and reports whether it was still waiting for one.
func (e *Endpoint) finish(inbox string, reply []byte, err error) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := e.calls[inbox]
	if call != nil {
		delete(e.calls, inbox)
		call.Reply, call.Err = reply, err
		close(call.Done)
	}
	return call != nil
}

// send publishes a message as one or more fragments.
func (e *Endpoint) send(subject, inbox string, message []byte) error {
	for number := uint32(0); ; number++ {
		piece, kind := message[:min(len(message), MaxRecord/2)], byte(moreFollows)
		message = message[len(piece):]
		if len(message) == 0 {
			kind = lastFragment
		}
		fragment := slices.Concat(binary.BigEndian.AppendUint32(nil, number), []byte{kind}, piece)
		if err := e.conn.PublishMsg(&nats.Msg{Subject: subject, Reply: inbox, Data: fragment}); err != nil || kind == lastFragment {
			return err
		}
	}
}

// reassemble adds a fragment to its message, and returns the message once it is whole. One
// that lost a fragment never is.
func (e *Endpoint) reassemble(key string, fragment []byte) (message []byte, whole bool) {
	number, last, piece := binary.BigEndian.Uint32(fragment), fragment[fragmentHeaderSize-1] == lastFragment, fragment[fragmentHeaderSize:]
	if number == 0 && last {
		return piece, true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if number == 0 {
		e.partial[key] = new(partialMessage)
		time.AfterFunc(abandonAfter, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(e.partial, key)
		})
	}
	p := e.partial[key]
	if p == nil || p.next != number {
		return nil, false
	}
	p.data, p.next = append(p.data, piece...), number+1
	if last {
		delete(e.partial, key)
	}
	return p.data, last
}

func (e *Endpoint) onReply(m *nats.Msg) {
	if len(m.Data) < fragmentHeaderSize { // NATS's own word that nobody listens there.
		e.finish(m.Subject, nil, ErrUndelivered)
	} else if reply, whole := e.reassemble("reply "+m.Subject, m.Data); whole {
		e.finish(m.Subject, reply, nil)
	}
}

func (e *Endpoint) onRequest(m *nats.Msg, handlers Handlers) {
	if len(m.Data) < fragmentHeaderSize {
		return
	}
	if m.Data[fragmentHeaderSize-1] == callCancelled {
		e.stopServing(m.Reply)
		return
	}
	request, whole := e.reassemble(m.Reply, m.Data)
	if !whole {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.mu.Lock()
	e.serving[m.Reply] = cancel
	e.mu.Unlock()
	go func() {
		defer e.stopServing(m.Reply)
		_ = e.send(m.Reply, "", handlers.Serve(ctx, request)) // A caller that hears nothing gives up by itself.
	}()
}

func (e *Endpoint) stopServing(inbox string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cancel := e.serving[inbox]; cancel != nil {
		delete(e.serving, inbox)
		cancel()
	}
}
