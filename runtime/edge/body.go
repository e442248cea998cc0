package edge

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/mcp"
)

// A limit is the most bytes that a body may have.
type limit int

const (
	adminLimit   limit = 1 << 20
	messageLimit limit = mcp.MaxBytes
	ingestLimit  limit = 64 << 20
)

func (l limit) exceeded() error {
	return fault.Oversize("The request is larger than the limit of %d MiB.", l>>20)
}

// prefetched is how much of a body fasthttp reads before it calls the handler.
const prefetched = 8 << 10

// readBody returns the request's body, which is valid until the handler returns
// or the lease is released.
func readBody(c *fasthttp.RequestCtx, memory *lease, most limit) ([]byte, error) {
	if !stillSending(c) {
		return c.Request.Body(), nil
	}
	body, err := readDeclared(&pacedReader{body: c.RequestBodyStream(), conn: c.Conn()}, memory, c.Request.Header.ContentLength(), most)
	if err != nil {
		return nil, err
	}
	return body, c.Request.CloseBodyStream()
}

// stillSending reports whether part of the body has yet to be read from the connection.
func stillSending(c *fasthttp.RequestCtx) bool {
	length := c.Request.Header.ContentLength()
	return (length > prefetched || length < 0) && c.Request.IsBodyStream()
}

// readDeclared reads to the end, into a leased buffer. declared is the length that
// the sender stated, or negative.
func readDeclared(from io.Reader, memory *lease, declared int, most limit) ([]byte, error) {
	if declared > int(most) {
		return nil, most.exceeded()
	}
	buffer, err := memory.take(declared)
	if err != nil {
		return nil, err
	}
	body, err := fill(buffer, from, memory, most)
	if err == nil && declared >= 0 && len(body) != declared {
		return nil, fault.Invalid("The body has %d bytes, not the %d that it states.", len(body), declared)
	}
	return body, err
}

// fill reads to the end, into the buffer that the lease took last or a larger one.
func fill(data []byte, from io.Reader, memory *lease, most limit) (_ []byte, err error) {
	for err == nil {
		var n int
		if len(data) < cap(data) {
			n, err = from.Read(data[len(data):cap(data)])
			data = data[:len(data)+n]
			continue
		}
		// A full buffer grows only once there is a byte that needs the room.
		var next [1]byte
		if _, err = io.ReadFull(from, next[:]); err != nil {
			break
		}
		if len(data) >= int(most) {
			return nil, most.exceeded()
		}
		if data, err = memory.grow(data); err == nil {
			data = append(data, next[0])
		}
	}
	if errors.Is(err, io.EOF) {
		return data, nil
	}
	return nil, unreadable(err)
}

// unreadable classes the failure of a read.
func unreadable(err error) error {
	if classed, ok := errors.AsType[*fault.Error](err); ok {
		return classed
	}
	if timedOut(err) {
		return fault.Retry(time.Second, "The body arrived too slowly. Nothing was stored: try again.")
	}
	return fault.Invalid("The body cannot be read: %v.", err)
}

// slowestSender is the fewest bytes a second at which a body may arrive.
const slowestSender = 16 << 10

// A pacedReader fails when the sender falls stallTimeout behind the slowest
// rate allowed. A fast start earns no time for later.
type pacedReader struct {
	body     io.Reader
	conn     interface{ SetReadDeadline(time.Time) error }
	deadline time.Time
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if latest := time.Now().Add(stallTimeout); r.deadline.IsZero() || r.deadline.After(latest) {
		r.deadline = latest
	}
	if err := r.conn.SetReadDeadline(r.deadline); err != nil {
		return 0, err
	}
	n, err := r.body.Read(p)
	r.deadline = r.deadline.Add(time.Duration(n) * time.Second / slowestSender)
	return n, err
}

// lingerTimeout is how long a refused client may go on sending.
const lingerTimeout = 10 * time.Second

// linger sends the response and then discards input until the client leaves.
// Closing with input unread would reset the connection, and the client would see
// that instead of the refusal.
func linger(c *fasthttp.RequestCtx) {
	c.SetConnectionClose()
	c.Response.SkipBody = c.IsHead()
	response := c.Response.String()
	takeOver(c, func(conn net.Conn) {
		defer conn.Close()
		if conn.SetDeadline(time.Now().Add(lingerTimeout)) != nil {
			return
		}
		if _, err := io.WriteString(conn, response); err == nil {
			_, _ = io.Copy(io.Discard, conn) // However it ends, the refusal was sent.
		}
	})
}

// takeOver hands the bare connection to use once the handler has returned, with
// nothing written and without fasthttp's buffers. use must see that it is closed.
func takeOver(c *fasthttp.RequestCtx, use func(net.Conn)) {
	conn := unwrapSniffConn(c.Conn())
	c.HijackSetNoResponse(true)
	c.Hijack(func(net.Conn) { use(conn) })
}
