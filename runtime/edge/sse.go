package edge

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/runtime/dispatch"
)

// connectSSE serves GET /mcp/sse, which opens a session of the HTTP+SSE transport.
func (e *Edge) connectSSE(c *fasthttp.RequestCtx) error {
	caller, err := callerOf(c, "")
	if err != nil {
		return err
	}
	s, err := e.openStream(dispatch.Request{Op: dispatch.OpConnect, Caller: caller, Transport: actors.SSE})
	if err != nil {
		return err
	}
	e.streamEvents(c, s, "event: endpoint\ndata: /mcp/messages?sessionId="+s.session.String()+"\n\n")
	return nil
}

// postSSEMessage serves POST /mcp/messages, which carries the client's messages in an HTTP+SSE
// session.
func (e *Edge) postSSEMessage(c *fasthttp.RequestCtx) error {
	var memory reservation
	defer memory.release()
	request := &dispatch.Request{Op: dispatch.OpDeliver, Transport: actors.SSE, Session: string(c.QueryArgs().Peek("sessionId"))}
	if err := e.readMCPRequest(c, request, &memory); err != nil {
		return err
	}
	response, err := e.Core.Do(context.Background(), *request)
	if err != nil {
		return err
	}
	writeMCPResponse(c, response)
	return nil
}

// streamEvents answers with an event stream that starts with opening, and ends when the connection closes.
func (e *Edge) streamEvents(c *fasthttp.RequestCtx, s *stream, opening string) {
	c.SetContentType(eventsType)
	c.SetConnectionClose()
	c.Response.Header.Set("Cache-Control", "no-cache, no-transform")
	c.Response.Header.Set("X-Accel-Buffering", "no")
	header := append(encodeResponseHeader(c), opening...)
	hijack(c, func(conn net.Conn) {
		sse := &sseConn{conn: conn, header: header}
		// A comment follows at once, because some proxies hold headers back until there is a body.
		if sse.write([][]byte{nil}) != nil {
			sse.close()
		}
		s.attach(sse)
		// A new goroutine has the smallest stack, and lets fasthttp have its request back.
		go func() {
			sse.heartbeatUntilClosed(s)
			e.releaseStream(s)
		}()
	})
}

var (
	eventStart       = []byte("event: message\ndata: ")
	eventEnd         = []byte("\n\n")
	heartbeatComment = []byte(": keep-alive\n\n")
)

// sseConn is a streamConn that writes server-sent events. An empty message is sent as a
// heartbeat comment.
type sseConn struct {
	conn   net.Conn
	header []byte // Goes out with the first write.
}

// heartbeatUntilClosed sends heartbeats, and returns when the connection has ended.
func (sse *sseConn) heartbeatUntilClosed(s *stream) {
	ignored := make([]byte, 16)
	for sse.conn.SetReadDeadline(time.Now().Add(heartbeatInterval)) == nil {
		if _, err := sse.conn.Read(ignored); isTimeout(err) {
			s.send(nil)
		} else if err != nil {
			return
		}
	}
}

// eventWriters join the parts of events into one write, and one TLS record.
var eventWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 16<<10) }}

func (sse *sseConn) write(messages [][]byte) error {
	if err := sse.conn.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return err
	}
	w := eventWriters.Get().(*bufio.Writer)
	defer eventWriters.Put(w)
	w.Reset(sse.conn)
	put := func(parts ...[]byte) {
		for _, part := range parts {
			_, _ = w.Write(part) // Flush reports it.
		}
	}
	put(sse.header)
	sse.header = nil
	for _, message := range messages {
		if len(message) == 0 {
			put(heartbeatComment)
		} else {
			put(eventStart, message, eventEnd)
		}
	}
	return w.Flush()
}

func (sse *sseConn) close() { _ = sse.conn.Close() }
