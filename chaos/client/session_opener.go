package client

import "io"

// A SessionOpener opens any number of Streamable HTTP sessions over one connection.
type SessionOpener struct {
	link       streamableLink
	session    Session
	initialize *Request
}

// NewSessionOpener dials the endpoint. The caller must Close the result.
func NewSessionOpener(endpoint Endpoint) (*SessionOpener, error) {
	initialize, err := newInitialize()
	if err != nil {
		return nil, err
	}
	conn, err := endpoint.Dial()
	if err != nil {
		return nil, err
	}
	opener := &SessionOpener{link: streamableLink{conn: conn}, initialize: initialize}
	opener.session = Session{link: &opener.link, encode: newRequest}
	return opener, nil
}

// OpenAndClose opens a session and ends it: initialize, then DELETE.
func (o *SessionOpener) OpenAndClose() error {
	if err := o.sendInitialize(); err != nil {
		return err
	}
	return o.link.deleteSession()
}

// Open completes a session's handshake, and leaves the session open on the server.
func (o *SessionOpener) Open() (SessionHeaders, error) {
	if err := o.sendInitialize(); err != nil {
		return "", err
	}
	return o.link.headers, o.link.notify(initialized)
}

// Ping fails unless the server still holds the session.
func (o *SessionOpener) Ping(headers SessionHeaders) error {
	o.link.headers = headers
	return o.session.Request("ping", nil, AnyResult)
}

// Listen opens a session's GET stream, on a connection of its own.
func (o *SessionOpener) Listen(headers SessionHeaders) (io.Closer, error) {
	return openStream(o.link.conn.endpoint, "GET /mcp", string(headers))
}

// Close closes the connection. The sessions stay open.
func (o *SessionOpener) Close() error { return o.link.conn.Close() }

func (o *SessionOpener) sendInitialize() error {
	o.link.headers = ""
	return o.session.Do(o.initialize)
}
