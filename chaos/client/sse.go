package client

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const (
	eventStream = "text/event-stream"
	maxMessage  = 16 << 20
)

// OpenSSE opens an HTTP+SSE session: one connection for events and one for posts.
func OpenSSE(endpoint Endpoint) (*Session, error) {
	events, err := openStream(endpoint, "GET /mcp/sse", "")
	if err != nil {
		return nil, err
	}
	path, err := events.next()
	if err != nil {
		return nil, errors.Join(err, events.Close())
	}
	posts, err := endpoint.Dial()
	if err != nil {
		return nil, errors.Join(err, events.Close())
	}
	return handshake(&sseLink{events: events, posts: posts, route: "POST " + string(path)})
}

type sseLink struct {
	events *stream
	posts  *Conn
	route  string
	// uncertainIDs are the ids of requests that got a 503, whose replies may come all the same.
	uncertainIDs []string
}

func (l *sseLink) exchange(request *Request) ([]byte, error) {
	if err := l.notify(request.body); err != nil {
		if statusErr, ok := errors.AsType[*StatusError](err); ok && statusErr.Status == http.StatusServiceUnavailable {
			l.uncertainIDs = append(l.uncertainIDs, string(request.id()))
		}
		return nil, err
	}
	for {
		reply, err := l.events.next()
		if err != nil || len(l.uncertainIDs) == 0 || !slices.Contains(l.uncertainIDs, gjson.GetBytes(reply, "id").Raw) {
			return reply, err
		}
	}
}

func (l *sseLink) notify(message []byte) error {
	_, err := l.posts.do(l.route, message, jsonHeader)
	return err
}

func (l *sseLink) close() error { return errors.Join(l.events.Close(), l.posts.Close()) }

// A stream is a reply of server-sent events, each with one line of data.
type stream struct {
	*Conn
	lines *bufio.Scanner
}

func openStream(endpoint Endpoint, route, headers string) (*stream, error) {
	conn, err := endpoint.Dial()
	if err != nil {
		return nil, err
	}
	body, err := conn.subscribe(route, headers)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", route, err), conn.Close())
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessage)
	// Drop a line that is unfinished when the connection breaks.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	return &stream{conn, lines}, nil
}

// subscribe requests an event stream and returns its body.
func (c *Conn) subscribe(route, headers string) (io.Reader, error) {
	if err := c.send(route, nil, "Accept: "+eventStream+"\r\n", headers); err != nil {
		return nil, err
	}
	reply, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // Closing an endless body would drain it; the socket is closed instead.
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		return nil, statusErrorFrom(reply)
	}
	return reply.Body, nil
}

// next returns the next event's data, which is valid until it is called again.
func (s *stream) next() ([]byte, error) {
	if err := s.socket.SetReadDeadline(time.Now().Add(ioTimeout)); err != nil {
		return nil, err
	}
	for s.lines.Scan() {
		if data := eventData(s.lines.Bytes()); len(data) > 0 {
			return data, nil
		}
	}
	return nil, fmt.Errorf("read the event stream: %w", cmp.Or(s.lines.Err(), io.EOF))
}

// eventData returns the value of a data line, and nil for any other line.
func eventData(line []byte) []byte {
	if data, found := bytes.CutPrefix(line, []byte("data:")); found {
		return bytes.TrimSpace(data)
	}
	return nil
}
