package strainsuite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// stallLimit is a little longer than the server puts up with a stalled peer.
const stallLimit = 35 * time.Second

// beginRawRequest writes the start of a request on a bare connection.
func (t *trial) beginRawRequest(route, rest string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(t.ctx, "tcp", t.project.Addr)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s", route, t.project.Addr, t.project.Key, rest)
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(waitTimeout))); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// openSSE opens an HTTP+SSE session, and reads no further than the path for its messages.
func (t *trial) openSSE() (_ net.Conn, path string, err error) {
	conn, err := t.beginRawRequest("GET /mcp/sse", "Accept: text/event-stream\r\n\r\n")
	if err != nil {
		return nil, "", err
	}
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if path, found := strings.CutPrefix(lines.Text(), "data: "); found {
			return conn, path, nil
		}
	}
	return nil, "", errors.Join(errors.New("the event stream named no endpoint"), conn.Close())
}

// awaitClose fails unless the server hangs up.
func awaitClose(conn net.Conn) error {
	if err := conn.SetDeadline(time.Now().Add(stallLimit)); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the server kept a stalled connection open")
	}
	return nil
}

// stalledReaders checks that the server disconnects clients that request large replies and read none
// of them.
func stalledReaders(t *trial) error {
	if err := errors.Join(t.store(textTrace(1, 1, prose(1<<20))), t.checkSearchTotal("", 1)); err != nil {
		return err
	}
	return t.aloneThenConcurrently(func() error {
		conn, path, err := t.openSSE()
		if err != nil {
			return err
		}
		defer conn.Close()
		for n := range 100 {
			call := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"get_trace_context","arguments":{"trace_id":"%s","max_bytes":900000}}}`, n, traceID(1))
			for status := http.StatusTooManyRequests; status == http.StatusTooManyRequests; time.Sleep(10 * searchInterval) {
				if status, _, err = t.send(postRequest{path, "application/json", "", call}); err != nil {
					return err
				}
			}
		}
		return awaitClose(conn)
	})
}

// tricklingSenders checks that the server disconnects clients that announce the largest body and stop
// after its start.
func tricklingSenders(t *trial) error {
	return errors.Join(t.concurrently(func(int) error {
		conn, err := t.beginRawRequest("POST /v1/traces", fmt.Sprintf("Content-Length: %d\r\n\r\n%s", maxBody, prose(10<<10)))
		if err != nil {
			return err
		}
		defer conn.Close()
		return awaitClose(conn)
	}), t.checkSearchTotal("", 0))
}
