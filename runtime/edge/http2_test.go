package edge

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/dispatch"
)

// slowCore takes a minute to store, which is longer than any deadline for reading.
type slowCore struct{ fakeCore }

func (c slowCore) Do(ctx context.Context, request dispatch.Request) (dispatch.Response, error) {
	if request.Op != dispatch.OpIngest {
		return c.fakeCore.Do(ctx, request)
	}
	time.Sleep(time.Minute)
	return dispatch.Response{}, nil
}

// A pipeListener is an in-memory listener, which works under a fake clock.
type pipeListener struct {
	net.Listener
	conns chan net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l.conns; open {
		return conn, nil
	}
	return nil, io.EOF
}

func (l pipeListener) Close() error {
	close(l.conns)
	return nil
}

func (l pipeListener) dial() net.Conn {
	near, far := net.Pipe()
	l.conns <- far
	return near
}

// withMainPort serves an edge that takes at most maxConns connections, under a fake clock.
func withMainPort(t *testing.T, maxConns int, test func(*testing.T, *Edge, pipeListener)) {
	synctest.Test(t, func(t *testing.T) {
		atOnce := func(_ context.Context, _, _ ident.ID, work func() error) error { return work() }
		e := New(Config{Core: slowCore{}, RunFair: atOnce, Streams: &Streams{}, Admin: http.NotFoundHandler(), Log: slog.New(slog.DiscardHandler)})
		e.http.Concurrency = maxConns
		port, served := pipeListener{conns: make(chan net.Conn)}, make(chan error)
		go func() { served <- e.Serve(port) }()
		test(t, e, port)
		if err := errors.Join(e.Shutdown(t.Context()), <-served); err != nil {
			t.Error(err)
		}
		time.Sleep(time.Minute) // fasthttp's idle workers end.
	})
}

// startExport starts a gRPC call, and returns where its result arrives.
func startExport(t *testing.T, port pipeListener) <-chan error {
	conn, err := grpc.NewClient("passthrough:///test", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return port.dial(), nil }))
	if err != nil {
		t.Fatal(err)
	}
	result := make(chan error, 1)
	go func() {
		_, err := collector.NewTraceServiceClient(conn).Export(metadata.AppendToOutgoingContext(t.Context(), "x-api-key", "cbk_"+strings.Repeat("0", 44)), nil)
		result <- errors.Join(err, conn.Close())
	}()
	synctest.Wait()
	return result
}

// statusOf sends a request a byte at a time, and returns the status of the response.
func statusOf(t *testing.T, conn net.Conn, request string) int {
	t.Helper()
	defer conn.Close()
	go func() {
		for i := range len(request) {
			_, _ = conn.Write([]byte{request[i]}) // The server may answer before the end.
		}
	}()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

const healthRequest = "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n"

func TestAStalledConnectionDelaysNoOtherAndIsClosed(t *testing.T) {
	for _, sent := range []string{"", "P", http2Preface[:20], http2Preface} {
		withMainPort(t, 10, func(t *testing.T, _ *Edge, port pipeListener) {
			stalled, began := port.dial(), time.Now()
			if sent != "" {
				_, _ = io.WriteString(stalled, sent)
			}
			if got := statusOf(t, port.dial(), healthRequest); got != http.StatusOK || time.Since(began) > 0 {
				t.Errorf("after %q, another client got %d in %v", sent, got, time.Since(began))
			}
			if _, err := io.ReadAll(stalled); err != nil || time.Since(began) > stallTimeout {
				t.Errorf("after %q, the connection ended in %v with %v", sent, time.Since(began), err)
			}
		})
	}
}

func TestTheProtocolIsFoundInBytesThatArriveOneByOne(t *testing.T) {
	withMainPort(t, 10, func(t *testing.T, _ *Edge, port pipeListener) {
		if got := statusOf(t, port.dial(), "PROPFIND /healthz HTTP/1.1\r\nHost: test\r\n\r\n"); got != http.StatusMethodNotAllowed {
			t.Errorf("a request that starts like the preface got %d", got)
		}
		conn := port.dial()
		defer conn.Close()
		for i := range len(http2Preface) {
			_, _ = conn.Write([]byte{http2Preface[i]})
		}
		const settingsFrame = 4
		frameHeader := make([]byte, 9)
		if _, err := io.ReadFull(conn, frameHeader); err != nil || frameHeader[3] != settingsFrame {
			t.Errorf("the preface got %q and %v", frameHeader, err)
		}
	})
}

func TestAGRPCConnectionCountsAgainstTheConnectionLimit(t *testing.T) {
	withMainPort(t, 1, func(t *testing.T, _ *Edge, port pipeListener) {
		result := startExport(t, port)
		if got := statusOf(t, port.dial(), healthRequest); got != http.StatusServiceUnavailable {
			t.Errorf("at the limit, got %d", got)
		}
		if err := <-result; err != nil {
			t.Error(err)
		}
		synctest.Wait()
		if got := statusOf(t, port.dial(), healthRequest); got != http.StatusOK {
			t.Errorf("once the gRPC client has left, got %d", got)
		}
	})
}

func TestShutdownWaitsForAGRPCCallUntilItsDeadline(t *testing.T) {
	for patience, finishes := range map[time.Duration]bool{time.Hour: true, 2 * time.Second: false} {
		withMainPort(t, 10, func(t *testing.T, e *Edge, port pipeListener) {
			result := startExport(t, port)
			time.Sleep(30 * time.Second)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			shutdownErr := e.Shutdown(ctx)
			if err := <-result; (err == nil) != finishes || (shutdownErr == nil) != finishes {
				t.Errorf("given %v, the call ended with %v and the shutdown with %v", patience, err, shutdownErr)
			}
		})
	}
}
