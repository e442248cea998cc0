package edge

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/runtime/dispatch"
)

// fakeCore admits everyone, and reports on ended when a call is cancelled or a stream hangs up.
type fakeCore struct {
	ended chan struct{}
}

// Do loses the answer to every message of a stream, and lets any other request succeed.
func (c fakeCore) Do(ctx context.Context, request dispatch.Request) (dispatch.Response, error) {
	switch request.Op {
	case dispatch.OpPost:
		return c.post(ctx, &request, request.ReplyBuffer)
	case dispatch.OpDeliver:
		return dispatch.Response{}, dispatch.ErrAnswerLost
	case dispatch.OpHangup:
		close(c.ended)
	}
	return dispatch.Response{}, nil
}

// post takes a minute, unless the body says to panic.
func (c fakeCore) post(ctx context.Context, request *dispatch.Request, dst []byte) (dispatch.Response, error) {
	if string(request.Body) == "panic" {
		panic("secret cause")
	}
	select {
	case <-ctx.Done():
		close(c.ended)
	case <-time.After(time.Minute):
	}
	return dispatch.Response{Status: http.StatusOK, Body: append(dst, "{}"...)}, nil
}

// A client is one connection to an edge, under a fake clock.
type client struct {
	net.Conn
	*testing.T
	replies *bufio.Reader
	streams *Streams
	ended   chan struct{}
	started time.Time
}

func withClient(t *testing.T, test func(*client)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := &client{near, t, bufio.NewReader(near), &Streams{}, make(chan struct{}), time.Now()}
		e := New(Config{Core: fakeCore{ended: c.ended}, Streams: c.streams, Admin: http.NotFoundHandler(), Log: slog.New(slog.DiscardHandler)})
		go func() { _ = e.http.ServeConn(far) }()
		defer near.Close()
		test(c)
	})
}

func (c *client) send(method string, length int, body string) {
	_, err := fmt.Fprintf(c, "%s /mcp HTTP/1.1\r\nHost: test\r\nx-api-key: cbk_%044d\r\nMcp-Session-Id: any\r\nContent-Length: %d\r\n\r\n%s",
		method, 0, length, body)
	if err != nil {
		c.Fatal(err)
	}
}

// expect returns the body of the next response.
func (c *client) expect(status int) io.Reader {
	c.Helper()
	response, err := http.ReadResponse(c.replies, nil) //nolint:bodyclose // Closing would wait for the end of a stream.
	if err != nil || response.StatusCode != status {
		c.Fatalf("got %v and %v, want status %d", response, err, status)
	}
	return response.Body
}

func (c *client) expectElapsed(least, most time.Duration) {
	c.Helper()
	if elapsed := time.Since(c.started); elapsed < least || elapsed > most {
		c.Errorf("%v passed, want from %v to %v", elapsed, least, most)
	}
}

func TestASenderThatTricklesIsRefusedHoweverFastItStarted(t *testing.T) {
	withClient(t, func(c *client) {
		c.send("POST", 4<<20, strings.Repeat(" ", 3<<20))
		for range 3 {
			time.Sleep(6 * time.Second)
			_, _ = c.Write([]byte(" "))
		}
		c.expect(http.StatusServiceUnavailable)
		c.expectElapsed(stallTimeout, stallTimeout+time.Second)
	})
}

func TestAQuietStreamGetsACommentEvery15Seconds(t *testing.T) {
	withClient(t, func(c *client) {
		c.send("GET", 0, "")
		got := make([]byte, 3*len(heartbeatComment))
		if _, err := io.ReadFull(c.expect(http.StatusOK), got); err != nil || string(got) != strings.Repeat(string(heartbeatComment), 3) {
			c.Errorf("got %q and %v", got, err)
		}
		c.expectElapsed(30*time.Second, 30*time.Second)
	})
}

func TestAReaderThatStallsIsClosed(t *testing.T) {
	withClient(t, func(c *client) {
		c.send("GET", 0, "")
		_, _ = io.ReadFull(c.expect(http.StatusOK), make([]byte, len(heartbeatComment)))
		c.streams.Send(1, []byte("{}"))
		<-c.ended
		c.expectElapsed(stallTimeout, stallTimeout)
	})
}

func TestABacklogEndsItsStream(t *testing.T) {
	s := stream{memory: reservation{pool: newMemoryPool(backlogMemory)}}
	message := make([]byte, maxBacklog/4)
	for range 6 {
		s.send(message)
	}
	if !s.closing || s.queue != nil {
		t.Errorf("ending is %v, with %d messages held", s.closing, len(s.queue))
	}
}

func TestOneTenantsStalledStreamsShareABacklog(t *testing.T) {
	backlogs, message := newMemoryPool(backlogMemory), make([]byte, 1<<20)
	queued := 0
	for range 32 {
		s := stream{memory: reservation{pool: backlogs}}
		for range maxBacklog / len(message) {
			s.send(message)
		}
		queued += len(s.queue) * len(message)
	}
	if queued == 0 || queued > backlogMemory {
		t.Errorf("%d MiB are queued", queued>>20)
	}
}

func TestADisconnectEndsTheContextOfACall(t *testing.T) {
	withClient(t, func(c *client) {
		c.send("POST", 2, "{}")
		time.Sleep(45 * time.Second)
		_ = c.Close()
		<-c.ended
		c.expectElapsed(45*time.Second, 45*time.Second)
	})
}

func TestAConnectionOutlivesAWatchedCallAndAPanic(t *testing.T) {
	withClient(t, func(c *client) {
		for _, step := range []struct {
			body   string
			status int
		}{{"{}", 200}, {"panic", 500}, {"{}", 200}} {
			c.send("POST", len(step.body), step.body)
			if reply, _ := io.ReadAll(c.expect(step.status)); strings.Contains(string(reply), "secret") {
				c.Errorf("the reply shows the cause: %s", reply)
			}
		}
	})
}
