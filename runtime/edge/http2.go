package edge

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// http2Preface is what a client sends first on an HTTP/2 connection (RFC 9113, section 3.4).
const http2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

// A sniffListener lets HTTP/2 share a port with fasthttp, which speaks only HTTP/1.
type sniffListener struct {
	net.Listener
	http2 *http.Server
}

// Accept returns the next connection without reading from it, so a silent client delays no other.
func (l sniffListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if _, encrypted := conn.(*tls.Conn); encrypted {
		return &tlsSniffConn{sniffConn{Conn: conn, http2: l.http2}}, nil
	}
	return &sniffConn{Conn: conn, http2: l.http2}, nil
}

// A sniffConn hands itself to an HTTP/2 server if it starts with the HTTP/2 preface.
//
// The check is part of fasthttp's first Read. So it needs no goroutine or buffer of its
// own, and fasthttp's deadline, connection limit and shutdown apply to it.
type sniffConn struct {
	net.Conn
	http2     *http.Server
	sniffed   bool
	handedOff atomic.Bool
}

// Read reads from an HTTP/1 connection. For an HTTP/2 connection it blocks until that has
// been served, and returns io.EOF. The first call must have room for the whole preface.
func (c *sniffConn) Read(p []byte) (int, error) {
	if c.sniffed {
		return c.Conn.Read(p)
	}
	c.sniffed = true
	return c.sniff(p)
}

// sniff reads until the input differs from the preface, or else serves the connection as
// HTTP/2.
func (c *sniffConn) sniff(p []byte) (n int, err error) {
	if len(p) < len(http2Preface) {
		return 0, io.ErrShortBuffer
	}
	for n < len(http2Preface) {
		var more int
		more, err = c.Conn.Read(p[n:])
		n += more
		if seen := min(n, len(http2Preface)); err != nil || string(p[:seen]) != http2Preface[:seen] {
			return n, err
		}
	}
	c.handedOff.Store(true)
	serveConn(c.http2, c.Conn, p[:n])
	return 0, io.EOF
}

// Close closes the connection, unless the HTTP/2 server has it. To fasthttp such a
// connection looks idle, and its shutdown would otherwise cut off running calls.
func (c *sniffConn) Close() error {
	if c.handedOff.Load() {
		return nil
	}
	return c.Conn.Close()
}

// A tlsSniffConn is a sniffConn with the methods by which fasthttp recognizes TLS.
type tlsSniffConn struct{ sniffConn }

func (c *tlsSniffConn) Handshake() error { return c.Conn.(*tls.Conn).Handshake() }

func (c *tlsSniffConn) ConnectionState() tls.ConnectionState {
	return c.Conn.(*tls.Conn).ConnectionState()
}

// unwrapSniffConn returns the connection under a sniffConn that has been read from,
// so that a long-lived stream does not keep the wrapper in memory.
func unwrapSniffConn(conn net.Conn) net.Conn {
	switch wrapper := conn.(type) {
	case *sniffConn:
		return wrapper.Conn
	case *tlsSniffConn:
		return wrapper.Conn
	}
	return conn
}

// serveConn has server serve one connection, and returns once that is closed.
// alreadyRead is what has been read from it so far.
func serveConn(server *http.Server, conn net.Conn, alreadyRead []byte) {
	replay := &replayConn{Conn: conn, input: io.MultiReader(bytes.NewReader(bytes.Clone(alreadyRead)), conn), closed: make(chan struct{})}
	once := &oneConnListener{conn: replay}
	_ = server.Serve(once) // It always fails, at the second Accept or because of a shutdown.
	if !once.accepted {
		_ = replay.Close()
	}
	<-replay.closed
}

// A replayConn reads again the bytes that were sniffed, and then the rest of the connection.
// It also hides any TLS, so that net/http goes by the preface and not by ALPN.
type replayConn struct {
	net.Conn
	input   io.Reader
	closed  chan struct{}
	closing sync.Once
}

func (c *replayConn) Read(p []byte) (int, error) { return c.input.Read(p) }

func (c *replayConn) Close() error {
	defer c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// A oneConnListener accepts a single connection, since [http.Server] serves only listeners.
type oneConnListener struct {
	conn     net.Conn
	accepted bool
}

func (l *oneConnListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConnListener) Addr() net.Addr { return l.conn.LocalAddr() }

func (*oneConnListener) Close() error { return nil }
