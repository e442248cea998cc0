package client

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// OpenWebSocket opens a session on one WebSocket connection.
func OpenWebSocket(endpoint Endpoint) (*Session, error) {
	ctx, cancel := context.WithTimeout(context.Background(), ioTimeout)
	defer cancel()
	socket, reply, err := websocket.Dial(ctx, "ws://"+endpoint.Addr+"/mcp/ws", &websocket.DialOptions{ //nolint:bodyclose // The library owns the body.
		HTTPHeader:   http.Header{"Authorization": {"Bearer " + endpoint.Key}},
		Subprotocols: []string{"mcp"},
	})
	if reply != nil && reply.StatusCode != http.StatusSwitchingProtocols {
		return nil, statusErrorFrom(reply)
	}
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxMessage)
	watchdog := time.AfterFunc(ioTimeout, func() { _ = socket.CloseNow() })
	return handshake(&webSocketLink{socket: socket, watchdog: watchdog})
}

type webSocketLink struct {
	socket *websocket.Conn
	// The watchdog closes a socket that leaves a request unanswered. It costs
	// less than a context with a deadline for each message.
	watchdog *time.Timer
	reply    bytes.Buffer
}

func (l *webSocketLink) exchange(request *Request) ([]byte, error) {
	l.watchdog.Reset(ioTimeout)
	defer l.watchdog.Stop()
	if err := l.notify(request.body); err != nil {
		return nil, err
	}
	_, message, err := l.socket.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	l.reply.Reset()
	_, err = l.reply.ReadFrom(message)
	return l.reply.Bytes(), err
}

func (l *webSocketLink) notify(message []byte) error {
	return l.socket.Write(context.Background(), websocket.MessageText, message)
}

func (l *webSocketLink) close() error { return l.socket.Close(websocket.StatusNormalClosure, "") }
