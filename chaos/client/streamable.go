package client

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	postHeaders            = jsonHeader + "Accept: application/json, text/event-stream\r\n"
	sessionVersionHeader   = "Mcp-Protocol-Version: " + sessionRevision + "\r\n"
	statelessVersionHeader = "Mcp-Protocol-Version: " + statelessRevision + "\r\n"
)

// OpenStreamable opens a Streamable HTTP session.
func OpenStreamable(endpoint Endpoint) (*Session, error) {
	conn, err := endpoint.Dial()
	if err != nil {
		return nil, err
	}
	return handshake(&streamableLink{conn: conn})
}

// Reconnect moves a Streamable HTTP session to a new connection. It reports false for the other
// transports, whose sessions end with their connections.
func (s *Session) Reconnect(to Endpoint) (resumable bool, err error) {
	link, resumable := s.link.(*streamableLink)
	if !resumable {
		return false, nil
	}
	conn, err := to.Dial()
	if err == nil {
		_ = link.conn.Close() // It is usually broken already.
		link.conn = conn
	}
	return true, err
}

// OpenStateless opens one connection for the MCP revision that has no sessions.
func OpenStateless(endpoint Endpoint) (*Session, error) {
	conn, err := endpoint.Dial()
	if err != nil {
		return nil, err
	}
	return &Session{link: statelessLink{conn}, encode: newStatelessRequest}, nil
}

// SessionHeaders is the HTTP header lines that identify a Streamable HTTP session.
type SessionHeaders string

type streamableLink struct {
	conn    *Conn
	headers SessionHeaders // Empty until initialize is answered.
}

func (l *streamableLink) exchange(request *Request) ([]byte, error) {
	reply, err := l.conn.postMCP(request.body, string(l.headers), "")
	if err != nil || l.headers != "" {
		return reply, err
	}
	id := l.conn.reply.Header.Peek("Mcp-Session-Id")
	if len(id) == 0 {
		return nil, fmt.Errorf("initialize gave no session id: %.300s", reply)
	}
	l.headers = SessionHeaders(sessionVersionHeader + "Mcp-Session-Id: " + string(id) + "\r\n")
	return reply, nil
}

func (l *streamableLink) notify(message []byte) error {
	_, err := l.conn.postMCP(message, string(l.headers), "")
	return err
}

func (l *streamableLink) deleteSession() error {
	if l.headers == "" {
		return nil
	}
	_, err := l.conn.do("DELETE /mcp", nil, string(l.headers))
	return err
}

func (l *streamableLink) close() error { return errors.Join(l.deleteSession(), l.conn.Close()) }

type statelessLink struct{ conn *Conn }

func (l statelessLink) exchange(request *Request) ([]byte, error) {
	return l.conn.postMCP(request.body, statelessVersionHeader, request.routingHeaders)
}

func (l statelessLink) notify(message []byte) error {
	_, err := l.conn.postMCP(message, statelessVersionHeader, "")
	return err
}

func (l statelessLink) close() error { return l.conn.Close() }

// postMCP posts a message and returns the one in the reply, which the server may send as JSON or as
// one event.
func (c *Conn) postMCP(message []byte, session, routing string) ([]byte, error) {
	body, err := c.do("POST /mcp", message, postHeaders, session, routing)
	if err != nil || !bytes.HasPrefix(c.reply.Header.ContentType(), []byte(eventStream)) {
		return body, err
	}
	for line := range bytes.Lines(body) {
		if data := eventData(line); len(data) > 0 {
			return data, nil
		}
	}
	return nil, fmt.Errorf("the reply holds no event: %.300q", body)
}
