package edge

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// connectWebSocket serves GET /mcp/ws.
func (e *Edge) connectWebSocket(c *fasthttp.RequestCtx) error {
	caller, err := callerOf(c, basicPassword(c))
	if err != nil {
		return err
	}
	s, err := e.openStream(dispatch.Request{Op: dispatch.OpConnect, Caller: caller, Transport: actors.WebSocket})
	if err != nil {
		return err
	}
	ws, err := upgrade(c)
	if err != nil {
		e.releaseStream(s)
		return err
	}
	head := encodeResponseHeader(c)
	hijack(c, func(conn net.Conn) {
		socket := &webSocketConn{ws: ws, conn: conn}
		_, _ = conn.Write(head) // If it fails, so does the first read.
		s.attach(socket)
		go e.serveWebSocket(socket, s, dispatch.Request{Caller: caller, Transport: actors.WebSocket, Session: s.session.String()})
	})
	return nil
}

// upgrade checks the handshake and puts its answer in the response. It writes nothing to the connection.
func upgrade(c *fasthttp.RequestCtx) (*websocket.Conn, error) {
	request, err := newNetHTTPRequest(context.Background(), c, nil)
	if err != nil {
		return nil, err
	}
	// The edge has applied its own Origin rule.
	options := &websocket.AcceptOptions{Subprotocols: []string{"mcp"}, InsecureSkipVerify: true}
	ws, err := websocket.Accept(hijackableWriter{newNetHTTPWriter(c)}, request, options)
	if err != nil {
		return nil, httperror.New(c.Response.StatusCode(), strings.TrimSpace(string(c.Response.Body())))
	}
	ws.SetReadLimit(-1) // webSocketConn.read enforces the limit.
	return ws, nil
}

// hijackableWriter lets the WebSocket library take the connection from a netHTTPWriter.
type hijackableWriter struct{ *netHTTPWriter }

func (u hijackableWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn := unwrapSniffConn(u.c.Conn())
	return conn, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn)), nil
}

var _ http.Hijacker = hijackableWriter{}

// serveWebSocket passes each message to the core until the connection ends.
func (e *Edge) serveWebSocket(socket *webSocketConn, s *stream, request dispatch.Request) {
	defer e.releaseStream(s)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go socket.ping(ctx)

	var err error
	for err == nil {
		err = e.handleWebSocketMessage(socket, s, &request)
	}
	switch public := fault.Public(err); {
	case public.Reason == fault.TooLarge:
		_ = socket.ws.Close(websocket.StatusMessageTooBig, public.Message)
	case public.Code == fault.Unavailable:
		_ = socket.ws.Close(websocket.StatusTryAgainLater, public.Message)
	}
}

// handleWebSocketMessage reads one message, passes it to the core and queues any reply. An
// error ends the connection.
func (e *Edge) handleWebSocketMessage(socket *webSocketConn, s *stream, request *dispatch.Request) (err error) {
	memory := reservation{pool: e.messagePool, tenant: request.Caller.Digest.Slot}
	defer memory.release()
	body, err := socket.read(&memory)
	if err != nil {
		return err
	}
	response, err := e.deliverRecovering(*request, body)
	if errors.Is(err, dispatch.ErrAnswerLost) {
		return err // An error might be the request's second reply, so the connection ends instead.
	}
	if err != nil {
		httpErr := e.recordError(err)
		response.Body = errorReplies(body, mcp.Refusal(httpErr.Status, httpErr.Message, httpErr.RetryAfter))
	}
	if len(response.Body) > 0 {
		s.send(response.Body)
	}
	return nil
}

// errorReplies returns a JSON-RPC error for each request in a body, since a WebSocket has no
// HTTP status to fail with and the client must not be left waiting. Notifications and
// responses get no answer.
func errorReplies(body []byte, httpErr *mcp.Error) (reply []byte) {
	single, batch, invalid := mcp.Parse(body)
	if invalid != nil || single.IsRequest() {
		return mcp.AppendError(nil, single.ID, httpErr)
	}
	separator := byte('[')
	for _, message := range batch {
		if message.IsRequest() {
			reply, separator = mcp.AppendError(append(reply, separator), message.ID, httpErr), ','
		}
	}
	if reply == nil {
		return nil
	}
	return append(reply, ']')
}

// deliverRecovering passes a message to the core, and turns a panic into an error.
func (e *Edge) deliverRecovering(request dispatch.Request, body []byte) (_ dispatch.Response, err error) {
	defer fault.RecoverTo(&err)
	request.Op, request.Body = dispatch.OpDeliver, body
	return e.Core.Do(context.Background(), request)
}

// webSocketConn is a streamConn that writes WebSocket text frames. It uses the connection's
// deadlines, which cost less than a context for each message.
type webSocketConn struct {
	ws   *websocket.Conn
	conn net.Conn
}

func (c *webSocketConn) read(memory *reservation) ([]byte, error) {
	if err := c.conn.SetReadDeadline(time.Time{}); err != nil {
		return nil, err
	}
	_, message, err := c.ws.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	return readLimited(&minRateReader{body: message, conn: c.conn}, memory, -1, messageLimit)
}

func (c *webSocketConn) write(messages [][]byte) error {
	if err := c.conn.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return err
	}
	for _, message := range messages {
		if err := c.ws.Write(context.Background(), websocket.MessageText, message); err != nil {
			return err
		}
	}
	return c.conn.SetWriteDeadline(time.Time{}) // Control frames have the library's own.
}

// ping sends heartbeats until ctx ends. A missing pong is ignored, since a busy client may not
// be reading.
func (c *webSocketConn) ping(ctx context.Context) {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			pong, cancel := context.WithTimeout(ctx, heartbeatInterval)
			_ = c.ws.Ping(pong)
			cancel()
		}
	}
}

func (c *webSocketConn) close() {
	_ = c.ws.Close(websocket.StatusNormalClosure, "The session has ended")
}
