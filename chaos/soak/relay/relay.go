// Package relay stands in front of a server on loopback, and cuts or holds the
// connections of its clients or its peers on demand. It imports nothing of the project.
package relay

import (
	"context"
	"io"
	"net"
	"sync"
)

// A Relay is safe for concurrent use.
type Relay struct {
	listener net.Listener
	target   string
	// In and Out hold what goes to the target, and what comes from it.
	In, Out    Gate
	findDialer func(net.Conn) (*Relay, error)

	mu sync.Mutex
	// connCtx ends when the connections that began in it are cut.
	connCtx     context.Context
	cancelConns context.CancelFunc
}

// Start relays a free loopback port to a target. The caller must Close it.
func Start(target string) (*Relay, error) {
	return StartForPeers(target, func(net.Conn) (*Relay, error) { return new(Relay), nil })
}

// StartForPeers is Start for a target whose clients have relays of their own. dialler finds
// that of a connection's maker, so that a server's gates also hold the connections that it
// made itself. If dialler fails, the connection is dropped.
func StartForPeers(target string, findDialer func(net.Conn) (*Relay, error)) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, target: target, findDialer: findDialer}
	r.connCtx, r.cancelConns = context.WithCancel(context.Background())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.forward(conn)
		}
	}()
	return r, nil
}

// Addr is where clients connect.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Cut closes every connection, and drops what it held of them.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancelConns()
	r.connCtx, r.cancelConns = context.WithCancel(context.Background())
}

// Hold stops all traffic, both ways, until release is called. Nothing is lost.
func (r *Relay) Hold() (release func()) {
	in, out := r.In.Hold(), r.Out.Hold()
	return func() {
		in()
		out()
	}
}

// Close stops listening and cuts every connection.
func (r *Relay) Close() error {
	defer r.Cut()
	return r.listener.Close()
}

func (r *Relay) forward(client net.Conn) {
	defer client.Close()
	r.mu.Lock()
	open, finish := context.WithCancel(r.connCtx)
	r.mu.Unlock()
	defer finish()
	other, err := r.findDialer(client)
	if err != nil {
		return
	}
	server, err := new(net.Dialer).DialContext(open, "tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	pump := func(to io.Writer, from net.Conn) {
		defer finish()
		_, _ = io.Copy(to, from) // However one way ends, both do.
	}
	go pump(gatedWriter{gatedWriter{server, &r.In}, &other.Out}, client)
	go pump(gatedWriter{gatedWriter{client, &other.In}, &r.Out}, server)
	<-open.Done()
}

// A Gate is one direction of a relay's traffic.
type Gate struct{ held sync.RWMutex }

// Hold stops the traffic until release is called. Nothing is lost.
func (g *Gate) Hold() (release func()) {
	g.held.Lock()
	return g.held.Unlock
}

type gatedWriter struct {
	to   io.Writer
	gate *Gate
}

func (g gatedWriter) Write(p []byte) (int, error) {
	g.gate.held.RLock()
	to := g.to
	g.gate.held.RUnlock()
	return to.Write(p)
}
