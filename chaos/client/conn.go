// Package client speaks to a running server from outside: the admin API,
// ingest, OAuth, and MCP on every transport. It is cheap enough to generate load, and
// no value in it is for concurrent use. Of the project it imports only protocol.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	ioTimeout  = 30 * time.Second
	jsonHeader = "Content-Type: application/json\r\n"
)

// An Endpoint is a server's host:port, and the key or token to authenticate with.
type Endpoint struct {
	Addr string
	Key  string
}

// A StatusError is an HTTP reply with a status other than the one expected.
type StatusError struct {
	Status int
	Body   string
	// RetryAfter is zero unless the server named a time to wait.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %.300s", e.Status, e.Body) }

func newStatusError(status int, body []byte, retryAfter string) *StatusError {
	seconds, _ := strconv.Atoi(retryAfter)
	return &StatusError{status, string(body), time.Duration(seconds) * time.Second}
}

// statusErrorFrom returns the StatusError of a reply that should have opened a stream or a WebSocket.
func statusErrorFrom(reply *http.Response) error {
	body, err := io.ReadAll(reply.Body)
	return errors.Join(newStatusError(reply.StatusCode, body, reply.Header.Get("Retry-After")), err)
}

// A Conn is one HTTP/1.1 connection with one request in flight. It never
// retries or reconnects, so every fault of the server shows.
type Conn struct {
	endpoint Endpoint
	socket   net.Conn
	reader   *bufio.Reader
	preamble string // From the end of the path to the end of the headers that never change.
	request  []byte
	reply    fasthttp.Response
}

// Dial opens a connection.
func (e Endpoint) Dial() (*Conn, error) {
	socket, err := net.DialTimeout("tcp", e.Addr, ioTimeout)
	if err != nil {
		return nil, err
	}
	preamble := " HTTP/1.1\r\nHost: " + e.Addr + "\r\nAuthorization: Bearer " + e.Key + "\r\n"
	return &Conn{endpoint: e, socket: socket, reader: bufio.NewReaderSize(socket, 16<<10), preamble: preamble}, nil
}

// Close closes the connection.
func (c *Conn) Close() error { return c.socket.Close() }

// send writes a request in one piece. A route is a method and a path, such as
// "POST /mcp", and each of headers is whole lines.
func (c *Conn) send(route string, body []byte, headers ...string) error {
	out := append(append(c.request[:0], route...), c.preamble...)
	for _, lines := range headers {
		out = append(out, lines...)
	}
	out = strconv.AppendInt(append(out, "Content-Length: "...), int64(len(body)), 10)
	c.request = append(append(out, "\r\n\r\n"...), body...)
	if err := c.socket.SetDeadline(time.Now().Add(ioTimeout)); err != nil {
		return err
	}
	_, err := c.socket.Write(c.request)
	return err
}

// Do sends any request. Each of headers is a line without its ending. The body of
// a 2xx reply is valid until the next request.
func (c *Conn) Do(route string, body []byte, headers ...string) ([]byte, error) {
	var lines string
	for _, header := range headers {
		lines += header + "\r\n"
	}
	return c.do(route, body, lines)
}

// do sends a request and returns the body of a 2xx reply, which is valid until the next request. Any
// other status is a StatusError.
func (c *Conn) do(route string, body []byte, headers ...string) ([]byte, error) {
	if err := c.send(route, body, headers...); err != nil {
		return nil, err
	}
	if err := c.reply.Read(c.reader); err != nil {
		return nil, fmt.Errorf("%s: %w", route, err)
	}
	if status := c.reply.StatusCode(); status/100 != 2 {
		return nil, fmt.Errorf("%s: %w", route, newStatusError(status, c.reply.Body(), string(c.reply.Header.Peek("Retry-After"))))
	}
	return c.reply.Body(), nil
}
