package cluster

import (
	"sync"
	"sync/atomic"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/gate"
)

// streamRelay is the owner's side, and the dispatch.Outlet of one term. Like a reply, an event
// leaves only after an append has confirmed what led to it.
type streamRelay struct {
	term *term

	mu      sync.Mutex
	queue   []streamEvent
	started bool
	sending gate.Gate
	rounds  groupCommit
	dropped atomic.Bool // Some event was never sent.
}

// Send queues a message for the node that has the stream.
func (o *streamRelay) Send(stream actors.StreamID, message []byte) {
	o.add(streamEvent{Stream: stream, Message: message})
}

// Close queues the end of a stream.
func (o *streamRelay) Close(stream actors.StreamID) { o.add(streamEvent{Stream: stream, Close: true}) }

func (o *streamRelay) add(events ...streamEvent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first := len(o.queue) == 0
	if o.queue = append(o.queue, events...); first && o.started && o.sending.Enter() {
		go func() {
			defer o.sending.Leave()
			o.flush()
		}()
	}
}

// start follows the start of the actors, which may have queued events already.
func (o *streamRelay) start() {
	o.mu.Lock()
	queued := o.queue
	o.queue, o.started, o.rounds.do = nil, true, o.send
	o.mu.Unlock()
	if len(queued) > 0 {
		o.add(queued...)
	}
}

func (o *streamRelay) stop() { <-o.sending.Close() }

// flush returns once what is queued has been sent, or cannot be.
func (o *streamRelay) flush() { _ = o.rounds.join() } // A failure ends the term.

func (o *streamRelay) send() error {
	o.mu.Lock()
	events := o.queue
	o.queue = nil
	o.mu.Unlock()
	byNode, confirm := map[bus.Address][]streamEvent{}, false
	for _, e := range events {
		byNode[nodeOf(e.Stream)], confirm = append(byNode[nodeOf(e.Stream)], e), confirm || e.Close || e.Message != nil
	}
	if confirm {
		if err := o.term.confirmations.join(); err != nil {
			o.dropped.Store(true)
			return err
		}
	}
	var sending sync.WaitGroup
	for address, events := range byNode {
		sending.Go(func() { o.sendTo(address, events) })
	}
	sending.Wait()
	return nil
}

// sendTo ends the streams that have gone, and those that may have missed a message.
func (o *streamRelay) sendTo(address bus.Address, events []streamEvent) {
	n := o.term.manager.node
	out, err := n.callNode(n.ctx, &nodeReport{Address: address}, &request{Op: opEvents, Events: events, Epoch: o.term.writer.Epoch})
	for _, e := range events {
		if err != nil && (e.Message != nil || n.peers.gone(address)) {
			out.Missing = append(out.Missing, e.Stream)
		}
	}
	if len(out.Missing) > 0 {
		o.term.Tree.HangUpAll(out.Missing)
	}
}

// probeStreams asks after each stream, so that a session ends with its connection even
// if the node that held it has died, or its word of the end was lost.
func (t *term) probeStreams() { t.sendToAllStreams(streamEvent{}) }

// handOverStreams follows the last call of a term that ends gracefully.
func (t *term) handOverStreams() {
	if t.relay.flush(); !t.relay.dropped.Load() {
		t.sendToAllStreams(streamEvent{HandedOver: true})
		t.relay.flush()
	}
}

func (t *term) sendToAllStreams(news streamEvent) {
	var events []streamEvent
	for _, news.Stream = range t.Tree.Streams() {
		events = append(events, news)
	}
	if len(events) > 0 {
		t.relay.add(events...)
	}
}
