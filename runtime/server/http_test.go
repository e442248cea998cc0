package server_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/callboard/callboard/runtime/server/servertest"
)

const (
	initializeRequest = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`
	whoamiRequest     = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"whoami"}}`
)

func post(project *servertest.Project, session, message string) servertest.Response {
	return project.Do(http.MethodPost, "/mcp", strings.NewReader(message), "Mcp-Session-Id", session)
}

func initialize(t *testing.T, project *servertest.Project) (session string) {
	t.Helper()
	response := post(project, "", initializeRequest)
	equal(t, "the status of initialize", response.Status, http.StatusOK)
	return response.Header.Get("Mcp-Session-Id")
}

// otlpTrace is a request with one span, whose trace id is made from n.
func otlpTrace(n int) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"00000000000000a1","name":"step",`+
		`"startTimeUnixNano":"1790000000000000000","endTimeUnixNano":"1790000001000000000"}]}]}]}`, n)
}

func compress(t *testing.T, encoding, text string) []byte {
	var packed bytes.Buffer
	var writer io.WriteCloser
	var err error
	switch encoding {
	case "gzip":
		writer, err = gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	case "zstd":
		writer, err = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(16<<20))
	default:
		return []byte(text)
	}
	must(t, err)
	_, err = io.WriteString(writer, text)
	must(t, err)
	must(t, writer.Close())
	return packed.Bytes()
}

func TestRefusalsArePlainJSON(t *testing.T) {
	s := servertest.Start(t, "--project-sessions", "1", "--calls-per-minute", "1")
	project := s.NewProject()
	session := initialize(t, project)
	equal(t, "RateLimit-Remaining", post(project, session, whoamiRequest).Header.Get("RateLimit-Remaining"), "0")

	for _, test := range []struct {
		response servertest.Response
		status   int
		message  string
	}{
		{s.Do("GET", "/mcp/health?api_key="+project.Key, nil), 401, "API key required"},
		{s.Do("GET", "/mcp/health", nil, "x-api-key", "nonsense"), 401, "Invalid API key"},
		{project.Do("GET", "/mcp/health", nil, "Origin", "https://localhost.example"), 403, "Origin not allowed"},
		{post(project.NewKey("full"), session, whoamiRequest), 403, "Session belongs to a different project"},
		{post(project, "gone", whoamiRequest), 404, "Session not found"},
		{project.Do("POST", "/mcp/messages?sessionId=gone", strings.NewReader(whoamiRequest)), 404, "Unknown sessionId"},
		{post(project, "", initializeRequest), 429, "Too many sessions"},
		{post(project, session, whoamiRequest), 429, "Too many requests"},
		{project.Do("GET", "/debug/pprof/", nil), 401, "Admin token required"},
		{s.Do("GET", "/.well-known/openid-configuration", nil), 404, "Not found"},
	} {
		body := gjson.ParseBytes(test.response.Body)
		equal(t, "the status for "+test.message, test.response.Status, test.status)
		equal(t, "the error", body.Get("error").Str, test.message)
		equal(t, "Retry-After", test.response.Header.Get("Retry-After"), body.Get("retryAfterSeconds").Raw)
	}
}

func TestARefusalReachesAClientThatSendsItsWholeBodyFirst(t *testing.T) {
	s := servertest.Start(t)
	body := bytes.Repeat([]byte(" "), 16<<20)
	for key, want := range map[string]int{"nonsense": 401, s.NewProject().Key: 413} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Addr().String())
		must(t, err)
		_, err = fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: test\r\nx-api-key: %s\r\nContent-Length: %d\r\n\r\n%s", key, len(body), body)
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		equal(t, "the status", response.StatusCode, want)
		must(t, response.Body.Close())
		must(t, conn.Close())
	}
}

func TestIngestTakesEachEncodingChunkedOrNot(t *testing.T) {
	project, sent := servertest.Start(t).NewProject(), 0
	for _, encoding := range []string{"identity", "gzip", "zstd"} {
		for _, padding := range []int{0, 300_000} {
			for _, chunked := range []bool{false, true} {
				sent++
				var body io.Reader = bytes.NewReader(compress(t, encoding, otlpTrace(sent)+strings.Repeat(" ", padding)))
				if chunked {
					body = io.MultiReader(body) // Hides the length.
				}
				response := project.Do("POST", "/v1/traces", body, "Content-Type", "application/json; charset=utf-8", "Content-Encoding", encoding)
				equal(t, "the reply to "+encoding, string(response.Body), "{}")
			}
		}
	}
	equal(t, "the traces stored", project.Call("search_traces", nil).Get("total").Int(), int64(sent))
}

func TestIngestFailuresAreAStatusInTheRequestsEncoding(t *testing.T) {
	s := servertest.Start(t)
	project := s.NewProject()
	whole := compress(t, "gzip", otlpTrace(1))
	for _, test := range []struct {
		body    []byte
		headers []string
		status  int
		says    string
	}{
		{whole, []string{"Authorization", ""}, 401, "API key required"},
		{whole, []string{"Origin", "https://shop.example"}, 403, "ingest"},
		{whole, []string{"Content-Encoding", "br"}, 415, "gzip"},
		{whole, []string{"Content-Encoding", "zstd"}, 400, "not zstd"},
		{whole[:len(whole)-5], []string{"Content-Encoding", "gzip"}, 400, "cannot be read"},
		{bytes.Repeat(compress(t, "gzip", strings.Repeat(" ", 1<<20)), 65), []string{"Content-Encoding", "gzip"}, 413, "64 MiB"},
	} {
		response := project.Do("POST", "/v1/traces", bytes.NewReader(test.body), append(test.headers, "Content-Type", "application/x-protobuf")...)
		var failure status.Status
		must(t, proto.Unmarshal(response.Body, &failure))
		if response.Status != test.status || !strings.Contains(failure.GetMessage(), test.says) {
			t.Errorf("%v: got %d %q, want %d with %q", test.headers, response.Status, failure.GetMessage(), test.status, test.says)
		}
	}
	response := s.Do("POST", "/v1/traces", strings.NewReader("{}"), "Content-Type", "application/json")
	equal(t, "the message in JSON", gjson.GetBytes(response.Body, "message").Str, "API key required")
}

func TestAnyPageMayIngestWithAnIngestKey(t *testing.T) {
	s := servertest.Start(t)
	const origin = "https://shop.example"
	for _, response := range []servertest.Response{
		s.Do("OPTIONS", "/v1/traces", nil, "Origin", origin, "Access-Control-Request-Method", "POST"),
		s.NewProject().NewKey("ingest").Do("POST", "/v1/traces", strings.NewReader(otlpTrace(1)), "Origin", origin, "Content-Type", "application/json"),
	} {
		equal(t, "the class of the status", response.Status/100, 2)
		equal(t, "the origin allowed", response.Header.Get("Access-Control-Allow-Origin"), origin)
	}
}

func TestTheDataDirectoryIsPrivateAndTheDemoLoadsOnce(t *testing.T) {
	s := servertest.Start(t, "--demo")
	info, err := os.Stat(s.Config.Data)
	must(t, err)
	equal(t, "the mode", info.Mode().Perm(), 0o700)

	first := s.FirstProject()
	loaded := first.Call("search_traces", nil).Get("total").Int()
	equal(t, "having traces", loaded > 0, true)
	s.Restart()
	equal(t, "the traces after a restart", first.Call("search_traces", nil).Get("total").Int(), loaded)
}
