package server_test

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	"google.golang.org/protobuf/proto"

	"github.com/callboard/callboard/runtime/server/servertest"
)

// A grpcCompressor is one that the Collector adds to gRPC. Replies are never compressed.
type grpcCompressor struct {
	encoding.Compressor
	name string
}

func (c grpcCompressor) Name() string { return c.name }

func (c grpcCompressor) Compress(w io.Writer) (io.WriteCloser, error) {
	if c.name == "zstd" {
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	}
	return snappy.NewBufferedWriter(w), nil
}

func init() {
	encoding.RegisterCompressor(grpcCompressor{name: "zstd"})
	encoding.RegisterCompressor(grpcCompressor{name: "snappy"})
}

// exportsOverGRPC sends a span with an exporter set up as the README says, and reads it back.
func exportsOverGRPC(t *testing.T, s *servertest.Server, options ...otlptracegrpc.Option) {
	t.Helper()
	project := s.NewProject()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", s.URL())
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key="+project.Key)
	exporter, err := otlptracegrpc.New(t.Context(), options...)
	must(t, err)
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	_, span := provider.Tracer("test").Start(t.Context(), "checkout")
	span.End()
	must(t, provider.Shutdown(t.Context()))
	got := project.Call("get_trace_context", servertest.Object{"trace_id": span.SpanContext().TraceID().String()})
	equal(t, "the name in "+got.Raw, got.Get("name").Str, "checkout")
}

func TestTheMainPortTakesGRPCInEachCompression(t *testing.T) {
	s := servertest.Start(t)
	exportsOverGRPC(t, s)
	for _, compressor := range []string{"gzip", "zstd", "snappy"} {
		exportsOverGRPC(t, s, otlptracegrpc.WithDialOption(grpc.WithDefaultCallOptions(grpc.UseCompressor(compressor))))
	}
}

func TestWithTLSTheMainPortServesClientsThatOfferEitherOrBothProtocols(t *testing.T) {
	s := servertest.Start(t, tlsFlags(t)...)
	roots := s.Client.Transport.(*http.Transport).TLSClientConfig.RootCAs
	for _, offered := range [][]string{{"h2"}, {"h2", "http/1.1"}} {
		exportsOverGRPC(t, s, otlptracegrpc.WithTLSCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, NextProtos: offered})))
	}

	s.Client.CloseIdleConnections()
	s.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	project := s.NewProject()
	equal(t, "the project", project.Call("whoami", servertest.Object{}).Get("project_id").Str, project.ID)
	equal(t, "the console's status", s.Do(http.MethodGet, "/console", nil).Status, http.StatusOK)
	socket, _, err := websocket.Dial(t.Context(), s.URL()+"/mcp/ws", &websocket.DialOptions{HTTPClient: project.Client()}) //nolint:bodyclose // The library closes it.
	must(t, err)
	must(t, socket.CloseNow())
}

func TestGRPCWorksOverHTTP1(t *testing.T) {
	const path = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
	s := servertest.Start(t, tlsFlags(t)...)
	project := s.NewProject()
	for _, size := range []int{1, 1 << 20} {
		message, err := proto.Marshal(logsOf(&logspb.LogRecord{TraceId: []byte("too short"), Body: textValue(strings.Repeat("x", size))}))
		must(t, err)
		call := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
		for _, body := range []io.Reader{bytes.NewReader(call), io.MultiReader(bytes.NewReader(call))} { // With a length, and chunked.
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+path, body)
			must(t, err)
			request.Header.Set("Content-Type", "application/grpc")
			response, err := project.Client().Do(request)
			must(t, err)
			framed, err := io.ReadAll(response.Body)
			must(t, err)
			must(t, response.Body.Close())
			equal(t, "the status in the trailers", response.Trailer.Get("Grpc-Status"), "0")
			var reply collector.ExportLogsServiceResponse
			must(t, proto.Unmarshal(framed[5:], &reply))
			equal(t, "the count of rejected logs", reply.GetPartialSuccess().GetRejectedLogRecords(), 1)
		}
		refused := s.Do(http.MethodPost, path, bytes.NewReader(call), "Content-Type", "application/grpc")
		equal(t, "the status without a key", refused.Header.Get("Grpc-Status"), "16")
	}
}
