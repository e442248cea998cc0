package cluster

import (
	"sync"
	"sync/atomic"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/gate"
)

// streamRelay forwards stream events from the node that owns a shard to the nodes that hold
// the clients' connections. It is the dispatch.StreamSender for one term, which is one period
// of ownership. Like a reply, an event is sent only once the changes behind it are in the log.
type streamRelay struct {
	term *term

	mu      sync.Mutex
	queue   []streamEvent
	started bool
	sending gate.Gate
	batches groupCommit
	dropped atomic.Bool // Some event was never sent.
}

// Send queues a message for the node that has the stream.
func (r *streamRelay) Send(stream actors.StreamID, message []byte) {
	r.add(streamEvent{Stream: stream, Message: message})
}

// Close queues the end of a stream.
func (r *streamRelay) Close(stream actors.StreamID) { r.add(streamEvent{Stream: stream, Close: true}) }

// add queues events, and starts to send them unless a send is already due.
func (r *streamRelay) add(events ...streamEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first := len(r.queue) == 0
	r.queue = append(r.queue, events...)
	if first && r.started && r.sending.Enter() {
		go func() {
			defer r.sending.Leave()
			r.flush()
		}()
	}
}

// start begins sending. It is called once the actors have started, which may have queued
// events already.
func (r *streamRelay) start() {
	r.mu.Lock()
	queued := r.queue
	r.queue, r.started, r.batches.do = nil, true, r.send
	r.mu.Unlock()
	if len(queued) > 0 {
		r.add(queued...)
	}
}

// stop waits for the sends under way, and allows no more.
func (r *streamRelay) stop() { <-r.sending.Close() }

// flush returns once what is queued has been sent, or cannot be.
func (r *streamRelay) flush() { _ = r.batches.join() } // A failure ends the term.

// send confirms ownership if need be, and sends each node its share of the queue.
func (r *streamRelay) send() error {
	r.mu.Lock()
	events := r.queue
	r.queue = nil
	r.mu.Unlock()
	byNode, confirm := map[bus.Address][]streamEvent{}, false
	for _, e := range events {
		byNode[nodeOf(e.Stream)] = append(byNode[nodeOf(e.Stream)], e)
		confirm = confirm || e.Close || e.Message != nil
	}
	if confirm {
		if err := r.term.confirm(); err != nil {
			r.dropped.Store(true)
			return err
		}
	}
	var sending sync.WaitGroup
	for address, events := range byNode {
		sending.Go(func() { r.sendTo(address, events) })
	}
	sending.Wait()
	return nil
}

// sendTo sends events to one node. It then hangs up the streams that have gone, and those that
// may have missed a message.
func (r *streamRelay) sendTo(address bus.Address, events []streamEvent) {
	n := r.term.manager.node
	out, err := n.callNode(n.ctx, &nodeReport{Address: address}, &request{Op: opEvents, Events: events, Epoch: r.term.writer.Epoch})
	for _, e := range events {
		if err != nil && (e.Message != nil || n.peers.gone(address)) {
			out.Missing = append(out.Missing, e.Stream)
		}
	}
	if len(out.Missing) > 0 {
		r.term.Tree.HangUpAll(out.Missing)
	}
}

// probeStreams checks that each stream is still open, so that a session ends with its
// connection even if the node that held it has died, or its hangup was lost.
func (t *term) probeStreams() { t.sendToAllStreams(streamEvent{}) }

// handOverStreams tells each stream's node that this owner has sent everything, so that the
// stream stays open for the next owner. It is called after the last call of a term that ends
// gracefully.
func (t *term) handOverStreams() {
	t.relay.flush()
	if !t.relay.dropped.Load() {
		t.sendToAllStreams(streamEvent{HandedOver: true})
		t.relay.flush()
	}
}

// sendToAllStreams queues an event for every stream of the shard.
func (t *term) sendToAllStreams(event streamEvent) {
	var events []streamEvent
	for _, event.Stream = range t.Tree.Streams() {
		events = append(events, event)
	}
	if len(events) > 0 {
		t.relay.add(events...)
	}
}
