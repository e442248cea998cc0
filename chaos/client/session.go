package client

import (
	"errors"
	"time"
)

const (
	sessionRevision   = "2025-11-25"
	statelessRevision = "2026-07-28"
)

var (
	clientInfo  = Params{"name": "callboard-chaos", "version": "1"}
	initialized = []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
)

// A Transport opens an MCP session that is ready for requests, on connections
// of its own: Streamable, Stateless, SSE or WebSocket.
type Transport func(Endpoint) (*Session, error)

// A link sends a session's messages over one transport. A reply is valid until the next message.
type link interface {
	exchange(request *Request) (reply []byte, err error)
	notify(message []byte) error
	close() error
}

// A Session is the client's side of an MCP session. It sends one request at a time.
type Session struct {
	link   link
	encode func(method string, params Params, check Check) (*Request, error)
	sent   int64
}

// Prepare encodes a request for this session.
func (s *Session) Prepare(method string, params Params, check Check) (*Request, error) {
	return s.encode(method, params, check)
}

// Do sends a prepared request and checks its reply.
func (s *Session) Do(request *Request) error {
	_, err := s.DoTimed(request)
	return err
}

// DoTimed sends a prepared request, checks its reply, and returns how long the reply took to arrive.
func (s *Session) DoTimed(request *Request) (time.Duration, error) {
	s.sent++
	request.setID(s.sent)
	start := time.Now()
	reply, err := s.link.exchange(request)
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	return took, request.verify(reply)
}

// Request encodes a request, sends it once and checks its reply.
func (s *Session) Request(method string, params Params, check Check) error {
	request, err := s.Prepare(method, params, check)
	if err != nil {
		return err
	}
	return s.Do(request)
}

// Call calls a tool once, and checks the JSON that it answers.
func (s *Session) Call(tool string, arguments Params, check Check) error {
	return s.Request("tools/call", Params{"name": tool, "arguments": arguments}, ToolResult(check))
}

// Send sends any bytes as a message, and reads no JSON-RPC reply.
func (s *Session) Send(message []byte) error { return s.link.notify(message) }

// Close ends the session and closes its connections.
func (s *Session) Close() error { return s.link.close() }

func newInitialize() (*Request, error) {
	params := Params{"protocolVersion": sessionRevision, "capabilities": Params{}, "clientInfo": clientInfo}
	return newRequest("initialize", params, Field("protocolVersion", sessionRevision))
}

// handshake initializes a session over a link. It closes the link on failure.
func handshake(over link) (*Session, error) {
	session := &Session{link: over, encode: newRequest}
	initialize, err := newInitialize()
	if err == nil {
		err = session.Do(initialize)
	}
	if err == nil {
		err = over.notify(initialized)
	}
	if err != nil {
		return nil, errors.Join(err, over.close())
	}
	return session, nil
}
