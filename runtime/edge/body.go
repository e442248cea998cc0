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

// bodyLimit is the maximum size of a request body, in bytes.
type bodyLimit int

const (
	adminLimit   bodyLimit = 1 << 20
	messageLimit bodyLimit = mcp.MaxBytes
	ingestLimit  bodyLimit = 64 << 20
)

// exceeded returns the error for a body that is over the limit.
func (l bodyLimit) exceeded() error {
	return fault.Oversize("The request is larger than the limit of %d MiB.", l>>20)
}

// prefetchedBodyBytes is how much of a body fasthttp reads before it calls the handler.
const prefetchedBodyBytes = 8 << 10

// readBody returns the request's body, which is valid until the handler returns or the
// reservation is released.
func readBody(c *fasthttp.RequestCtx, memory *reservation, limit bodyLimit) ([]byte, error) {
	if !hasUnreadBody(c) {
		return c.Request.Body(), nil
	}
	body, err := readLimited(&minRateReader{body: c.RequestBodyStream(), conn: c.Conn()}, memory, c.Request.Header.ContentLength(), limit)
	if err != nil {
		return nil, err
	}
	return body, c.Request.CloseBodyStream()
}

// hasUnreadBody reports whether part of the body has yet to be read from the connection.
func hasUnreadBody(c *fasthttp.RequestCtx) bool {
	length := c.Request.Header.ContentLength()
	return (length > prefetchedBodyBytes || length < 0) && c.Request.IsBodyStream()
}

// readLimited reads a body of at most limit bytes into a buffer from the reservation. declared
// is the length that the sender stated, or negative if it stated none.
func readLimited(from io.Reader, memory *reservation, declared int, limit bodyLimit) ([]byte, error) {
	if declared > int(limit) {
		return nil, limit.exceeded()
	}
	buffer, err := memory.newBuffer(declared)
	if err != nil {
		return nil, err
	}
	body, err := readToEOF(buffer, from, memory, limit)
	if err == nil && declared >= 0 && len(body) != declared {
		return nil, fault.Invalid("The body has %d bytes, not the %d that it states.", len(body), declared)
	}
	return body, err
}

// readToEOF appends the rest of the input to data, which must be the reservation's newest
// buffer. It grows the buffer as needed, up to limit bytes.
func readToEOF(data []byte, from io.Reader, memory *reservation, limit bodyLimit) (_ []byte, err error) {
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
		if len(data) >= int(limit) {
			return nil, limit.exceeded()
		}
		if data, err = memory.grow(data); err == nil {
			data = append(data, next[0])
		}
	}
	if errors.Is(err, io.EOF) {
		return data, nil
	}
	return nil, classifyReadError(err)
}

// classifyReadError converts the error of a body read into the error that the client is sent.
func classifyReadError(err error) error {
	if classed, ok := errors.AsType[*fault.Error](err); ok {
		return classed
	}
	if isTimeout(err) {
		return fault.Retry(time.Second, "The body arrived too slowly. Nothing was stored: try again.")
	}
	return fault.Invalid("The body cannot be read: %v.", err)
}

// minBytesPerSecond is the slowest rate at which a body may arrive.
const minBytesPerSecond = 16 << 10

// minRateReader is a reader that times out when the sender falls stallTimeout behind
// minBytesPerSecond. A fast start earns no credit for later.
type minRateReader struct {
	body     io.Reader
	conn     interface{ SetReadDeadline(time.Time) error }
	deadline time.Time
}

func (r *minRateReader) Read(p []byte) (int, error) {
	if latest := time.Now().Add(stallTimeout); r.deadline.IsZero() || r.deadline.After(latest) {
		r.deadline = latest
	}
	if err := r.conn.SetReadDeadline(r.deadline); err != nil {
		return 0, err
	}
	n, err := r.body.Read(p)
	r.deadline = r.deadline.Add(time.Duration(n) * time.Second / minBytesPerSecond)
	return n, err
}

// lingerTimeout is how long a client may go on sending after its request was rejected.
const lingerTimeout = 10 * time.Second

// lingeringClose sends the response and then discards input until the client disconnects.
// Closing with input unread would reset the connection, and the client would see the reset
// instead of the response.
func lingeringClose(c *fasthttp.RequestCtx) {
	c.SetConnectionClose()
	c.Response.SkipBody = c.IsHead()
	response := c.Response.String()
	hijack(c, func(conn net.Conn) {
		defer conn.Close()
		if conn.SetDeadline(time.Now().Add(lingerTimeout)) != nil {
			return
		}
		if _, err := io.WriteString(conn, response); err == nil {
			_, _ = io.Copy(io.Discard, conn) // However it ends, the response was sent.
		}
	})
}

// hijack passes the raw connection to use once the handler has returned, with nothing written
// and without fasthttp's buffers. use must make sure that it is closed.
func hijack(c *fasthttp.RequestCtx, use func(net.Conn)) {
	conn := unwrapSniffConn(c.Conn())
	c.HijackSetNoResponse(true)
	c.Hijack(func(net.Conn) { use(conn) })
}
