package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/goleak"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		// fasthttp's clock for the Date header runs for the life of the process,
		// and its reaper of idle workers finishes its sleep before it stops.
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*workerPool).Start.func2"),
	)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// overHTTPAndHTTPS runs the test against a plain server and one with TLS.
func overHTTPAndHTTPS(t *testing.T, test func(*testing.T, *servertest.Server)) {
	t.Run("http", func(t *testing.T) { test(t, servertest.Start(t)) })
	t.Run("https", func(t *testing.T) { test(t, servertest.Start(t, tlsFlags(t)...)) })
}

func tlsFlags(t *testing.T) []string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return []string{"--tls-cert", save("CERTIFICATE", certificate), "--tls-key", save("PRIVATE KEY", key)}
}

func connect(t *testing.T, transport mcp.Transport, version string) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func whoami(t *testing.T, session *mcp.ClientSession) (projectID string) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"})
	must(t, err)
	return gjson.Get(result.Content[0].(*mcp.TextContent).Text, "project_id").Str
}

// checkPrompts lists the prompts and gets one, with and without its required argument.
func checkPrompts(t *testing.T, session *mcp.ClientSession) {
	t.Helper()
	equal(t, "declaring prompts", session.InitializeResult().Capabilities.Prompts != nil, true)
	listed, err := session.ListPrompts(t.Context(), nil)
	must(t, err)
	equal(t, "the number of prompts", len(listed.Prompts), 3)
	got, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "verify_fix", Arguments: map[string]string{"triage_id": "f1"}})
	must(t, err)
	equal(t, "the argument's presence", strings.HasSuffix(got.Messages[0].Content.(*mcp.TextContent).Text, `triage_id: "f1"`), true)
	_, err = session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "verify_fix"})
	equal(t, "naming the missing argument", err != nil && strings.Contains(err.Error(), "triage_id"), true)
}

func TestPromptsSpendNoBudget(t *testing.T) {
	s := servertest.Start(t, "--calls-per-minute", "1")
	project := s.NewProject()
	session := connect(t, &mcp.StreamableClientTransport{Endpoint: s.URL() + "/mcp", HTTPClient: project.Client()}, "2025-11-25")
	checkPrompts(t, session)
	equal(t, "the project", whoami(t, session), project.ID)
	checkPrompts(t, session)
}

func TestTheOfficialClientWorksOnEveryTransportAndRevision(t *testing.T) {
	overHTTPAndHTTPS(t, func(t *testing.T, s *servertest.Server) {
		project := s.NewProject()
		check := func(transport mcp.Transport, version string) *mcp.ClientSession {
			session := connect(t, transport, version)
			equal(t, "the revision", session.InitializeResult().ProtocolVersion, version)
			listed, err := session.ListTools(t.Context(), nil)
			must(t, err)
			equal(t, "whoami's presence", slices.ContainsFunc(listed.Tools, func(tool *mcp.Tool) bool { return tool.Name == "whoami" }), true)
			equal(t, "the project", whoami(t, session), project.ID)
			checkPrompts(t, session)
			return session
		}
		for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
			session := check(&mcp.StreamableClientTransport{Endpoint: s.URL() + "/mcp", HTTPClient: project.Client()}, version)
			equal(t, "having no session in "+version, session.ID() == "", version == "2026-07-28")
			must(t, session.Close())
		}
		check(&mcp.SSEClientTransport{Endpoint: s.URL() + "/mcp/sse", HTTPClient: project.Client()}, "2024-11-05")
	})
}

func dial(t *testing.T, s *servertest.Server, project *servertest.Project) *websocket.Conn {
	t.Helper()
	options := &websocket.DialOptions{HTTPClient: project.Client(), Subprotocols: []string{"mcp"}}
	socket, _, err := websocket.Dial(t.Context(), s.URL()+"/mcp/ws", options) //nolint:bodyclose // Dial owns the body.
	must(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func TestWebSocket(t *testing.T) {
	overHTTPAndHTTPS(t, func(t *testing.T, s *servertest.Server) {
		project := s.NewProject()
		socket := dial(t, s, project)
		equal(t, "the subprotocol", socket.Subprotocol(), "mcp")
		exchange := func(message string) (gjson.Result, error) {
			err := socket.Write(t.Context(), websocket.MessageText, []byte(message))
			_, reply, readErr := socket.Read(t.Context())
			return gjson.ParseBytes(reply), errors.Join(readErr, err)
		}

		reply, err := exchange(`{"jsonrpc":`)
		must(t, err)
		equal(t, "the code for broken JSON", reply.Get("error.code").Int(), -32700)

		reply, err = exchange(whoamiRequest)
		must(t, err)
		equal(t, "the project", gjson.Get(reply.Get("result.content.0.text").Str, "project_id").Str, project.ID)

		reply, err = exchange(`{"jsonrpc":"2.0","id":2,"method":"prompts/get","params":{"name":"triage"}}`)
		must(t, err)
		equal(t, "the prompt's role", reply.Get("result.messages.0.role").Str, "user")

		_, err = exchange(strings.Repeat(" ", 4<<20) + whoamiRequest)
		equal(t, "the close code past 4 MiB", websocket.CloseStatus(err), websocket.StatusMessageTooBig)
	})
}

func TestATraceFromTheOpenTelemetrySDKIsSearchedAndRead(t *testing.T) {
	for name, compression := range map[string]otlptracehttp.Compression{"plain": otlptracehttp.NoCompression, "gzip": otlptracehttp.GzipCompression} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t)
			project := s.NewProject()
			exporter, err := otlptracehttp.New(t.Context(),
				otlptracehttp.WithEndpointURL(s.URL()+"/v1/traces"),
				otlptracehttp.WithHeaders(map[string]string{"x-api-key": project.NewKey("ingest").Key}),
				otlptracehttp.WithCompression(compression),
				otlptracehttp.WithHTTPClient(s.Client))
			must(t, err)
			provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
			tracer := provider.Tracer("test")
			ctx, root := tracer.Start(t.Context(), "refund")
			_, chat := tracer.Start(ctx, "chat")
			chat.SetAttributes(
				attribute.String("openinference.span.kind", "LLM"),
				attribute.String("input.value", "Where is my trombone?"),
				attribute.Int("llm.token_count.prompt", 12),
				attribute.Int("llm.token_count.completion", 3))
			chat.End()
			root.End()
			must(t, provider.Shutdown(t.Context()))

			id := root.SpanContext().TraceID().String()
			search := servertest.Object{"query": "trombone"}
			equal(t, "the results", project.Call("search_traces", search).Get("results.#.trace_id").Raw, `["`+id+`"]`)
			equal(t, "another project's results", s.NewProject().Call("search_traces", search).Get("results").Raw, `[]`)
			read := project.Call("get_trace_context", servertest.Object{"trace_id": id})
			equal(t, "the spans", read.Get("spans.#.name").Raw, `["refund","chat"]`)
			equal(t, "the tokens", read.Get("total_tokens").Int(), 15)
		})
	}
}

func TestShutdownEndsStreamsAndKeepsSessions(t *testing.T) {
	s := servertest.Start(t)
	project := s.NewProject()
	session := initialize(t, project)
	socket := dial(t, s, project)
	closed := socket.CloseRead(t.Context())
	events := connect(t, &mcp.SSEClientTransport{Endpoint: s.URL() + "/mcp/sse", HTTPClient: project.Client()}, "2024-11-05")

	s.Restart()

	<-closed.Done()
	_ = events.Wait() // Only that it returns matters.
	equal(t, "the status in the old session", post(project, session, whoamiRequest).Status, http.StatusOK)
}
