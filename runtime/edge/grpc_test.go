package edge

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/dispatch"
)

type overloadedCore struct{ fakeCore }

func (c overloadedCore) Do(ctx context.Context, request dispatch.Request) (dispatch.Response, error) {
	if request.Op != dispatch.OpIngest {
		return c.fakeCore.Do(ctx, request)
	}
	return dispatch.Response{}, fault.Retry(3*time.Second, "100%% busy…")
}

func TestOverloadTellsAGRPCClientWhenToRetry(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	atOnce := func(_ context.Context, _, _ ident.ID, work func() error) error { return work() }
	e := New(Config{Core: overloadedCore{}, RunFair: atOnce, Streams: &Streams{}, Admin: http.NotFoundHandler(), Log: slog.New(slog.DiscardHandler)})
	served := make(chan error)
	go func() { served <- e.ServeGRPC(listener) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}

	_, err = collector.NewTraceServiceClient(conn).Export(metadata.AppendToOutgoingContext(t.Context(), "x-api-key", "cbk_"+strings.Repeat("0", 44)), nil)
	got := status.Convert(err)
	if got.Code() != codes.Unavailable || got.Message() != "100% busy…" || len(got.Details()) != 1 ||
		got.Details()[0].(*errdetails.RetryInfo).GetRetryDelay().AsDuration() != 3*time.Second {
		t.Errorf("got %v", got.Proto())
	}
	if err := errors.Join(conn.Close(), e.Shutdown(t.Context()), <-served); err != nil {
		t.Error(err)
	}
}
