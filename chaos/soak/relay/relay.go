// Package relay is a TCP proxy for a server on loopback. It cuts or holds the
// connections of its clients or its peers on demand. It imports nothing of the project.
package relay

import (
	"context"
	"io"
	"net"
	"sync"
)

// A Relay is a TCP proxy that can pause or drop its connections. It is safe for concurrent use.
type Relay struct {
	listener net.Listener
	target   string
	// In pauses the traffic to the target, and Out the traffic from it.
	In, Out    Gate
	findDialer func(net.Conn) (*Relay, error)

	mu sync.Mutex
	// connCtx is the parent context of the open connections. Cut cancels and replaces it.
	connCtx     context.Context
	cancelConns context.CancelFunc
}

// Start relays a free loopback port to a target. The caller must Close it.
func Start(target string) (*Relay, error) {
	return StartForPeers(target, func(net.Conn) (*Relay, error) { return new(Relay), nil })
}

// StartForPeers starts a relay for a target whose clients have relays of their own, as a cluster's
// nodes do. findDialer returns the relay of the server that made a connection, so that a server's
// gates also pause its outgoing connections. If findDialer fails, the connection is dropped.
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

// Cut closes every connection, and drops any bytes that were held.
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

// forward copies bytes both ways between a client and the target, until either closes or Cut is
// called.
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

// A Gate pauses one direction of a relay's traffic.
type Gate struct{ held sync.RWMutex }

// Hold stops the traffic until release is called. Nothing is lost.
func (g *Gate) Hold() (release func()) {
	g.held.Lock()
	return g.held.Unlock
}

// A gatedWriter blocks each write while its gate is held.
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
