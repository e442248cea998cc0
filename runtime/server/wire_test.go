package server_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/runtime/server/servertest"
)

const (
	opening    = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
	listing    = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	callWhoami = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami","arguments":{}}}`
)

// A rawConn is one bare connection to a server. It allocates nothing for an exchange.
type rawConn struct {
	*testing.T
	*net.TCPConn
	key     string
	replies *bufio.Reader
	reply   fasthttp.Response
}

func newRawConn(t *testing.T, s *servertest.Server) *rawConn {
	conn, err := net.DialTCP("tcp", nil, s.Addr().(*net.TCPAddr))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &rawConn{T: t, TCPConn: conn, key: s.FirstProject().Key, replies: bufio.NewReader(conn)}
}

// head is a request's first lines. More headers, or the blank line, follow.
func (l *rawConn) head(method string) string {
	return method + " /mcp HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer " + l.key + "\r\n"
}

func (l *rawConn) request(method, headers, body string) []byte {
	return fmt.Appendf(nil, "%s%sContent-Length: %d\r\n\r\n%s", l.head(method), headers, len(body), body)
}

// exchange sends any bytes, and returns the session id in the next final reply.
func (l *rawConn) exchange(request []byte, status int) (session []byte) {
	if _, err := l.Write(request); err != nil {
		l.Fatal(err)
	}
	if err := l.reply.Read(l.replies); err != nil || l.reply.StatusCode() != status {
		l.Fatalf("got %v and %s, want status %d", err, &l.reply, status)
	}
	return l.reply.Header.Peek("Mcp-Session-Id")
}

func (l *rawConn) open() (sessionHeader string) {
	return "Mcp-Session-Id: " + string(l.exchange(l.request("POST", "", opening), http.StatusOK)) + "\r\n"
}

func TestEveryFramingOfARequestGetsTheSameReply(t *testing.T) {
	l := newRawConn(t, servertest.Start(t))
	session := l.open()
	plain := l.request("POST", session, callWhoami)
	l.exchange(plain, http.StatusOK)
	want := string(l.reply.Body())
	chunks := fmt.Sprintf("a;note=1\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", callWhoami[:10], len(callWhoami)-10, callWhoami[10:])
	for _, framing := range [][2]string{
		{"chunked", l.head("POST") + session + "Transfer-Encoding: chunked\r\n\r\n" + chunks},
		{"expecting 100", string(l.request("POST", session+"Expect: 100-continue\r\n", callWhoami))},
		{"past the prefetch", string(l.request("POST", session, callWhoami+strings.Repeat(" ", 100<<10)))},
		{"HTTP/1.0", strings.Replace(string(l.request("POST", session+"Connection: keep-alive\r\n", callWhoami)), "HTTP/1.1", "HTTP/1.0", 1)},
		{"the first of two", string(plain) + string(plain)},
		{"the second of two", ""},
	} {
		l.exchange([]byte(framing[1]), http.StatusOK)
		equal(t, "the reply when "+framing[0], string(l.reply.Body()), want)
	}
}

func TestABodyThatIsCutShortIsNotServed(t *testing.T) {
	s := servertest.Start(t)
	padded := opening + strings.Repeat(" ", 16<<10)
	for _, rest := range []string{
		fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(padded)+1, padded),
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s", len(opening), opening),
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(opening), opening),
	} {
		l := newRawConn(t, s)
		_, err := io.WriteString(l.TCPConn, l.head("POST")+rest)
		must(t, err)
		must(t, l.CloseWrite())
		must(t, l.reply.Read(l.replies))
		equal(t, "the status", l.reply.StatusCode(), http.StatusBadRequest)
	}
}

func TestEveryMethodRefusesAnUnknownRevision(t *testing.T) {
	l := newRawConn(t, servertest.Start(t))
	session := l.open()
	for method, body := range map[string]string{"POST": listing, "GET": "", "DELETE": ""} {
		l.exchange(l.request(method, session+"MCP-Protocol-Version: 1999-01-01\r\n", body), http.StatusBadRequest)
	}
	l.exchange(l.request("DELETE", session, ""), http.StatusOK)
}

// The limits leave room for the race detector, which makes pools forget.
func TestHotPathsAllocateLittleFromSocketToSocket(t *testing.T) {
	l := newRawConn(t, servertest.Start(t, "--calls-per-minute=1000000"))
	session := l.open()
	call, list := l.request("POST", session, callWhoami), l.request("POST", session, listing)
	open, end := l.request("POST", "", opening), l.request("DELETE", session, "")
	id := end[strings.Index(string(end), session)+len("Mcp-Session-Id: "):]
	for _, path := range []struct {
		name  string
		limit float64
		run   func()
	}{
		{"call", 54, func() { l.exchange(call, http.StatusOK) }},
		{"list", 10, func() { l.exchange(list, http.StatusOK) }},
		{"open and close", 69, func() {
			copy(id, l.exchange(open, http.StatusOK))
			l.exchange(end, http.StatusOK)
		}},
	} {
		got := math.Inf(1)
		for tries := 0; tries < 5 && got > path.limit; tries++ { // The count includes background work, which passes.
			got = testing.AllocsPerRun(200, path.run)
		}
		if got > path.limit {
			t.Errorf("%s: %v allocations, over the limit of %v", path.name, got, path.limit)
		}
	}
}
