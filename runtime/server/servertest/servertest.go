// Package servertest runs a whole server inside a test, on a loopback port, and
// talks to it as a client would. Any failure ends the test. Only tests import it.
package servertest

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/server"
)

// AdminToken is the admin token of every server started here.
const AdminToken = "servertest-admin-token-0123456789abcdef"

// The OAuth library logs its routes to the default logger, which `callboard serve` discards too.
func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

// Server is a running server. It stops when the test ends.
type Server struct {
	*server.Server
	Config server.Config
	// Client trusts the server's certificate, if it has one.
	Client *http.Client

	t testing.TB
}

// Start runs a server on an empty directory, with any flags of `callboard serve`.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := &Server{t: t}
	own := []string{"--data", filepath.Join(t.TempDir(), "data"), "--listen", "127.0.0.1:0", "--admin-token", AdminToken}
	_, err := kong.Must(&s.Config).Parse(append(own, flags...))
	must(t, err)

	transport := &http.Transport{}
	if s.Config.TLSCert != "" {
		certificate, err := os.ReadFile(s.Config.TLSCert)
		must(t, err)
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificate)
	}
	s.Client = &http.Client{Transport: transport}
	s.start()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) start() {
	s.t.Helper()
	log := slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	started, err := server.Start(s.t.Context(), s.Config, log)
	must(s.t, err)
	s.Server = started
}

// Stop drains the server, as SIGTERM does. It may be called more than once.
func (s *Server) Stop() {
	s.t.Helper()
	s.Client.CloseIdleConnections()
	must(s.t, s.Shutdown(context.Background()))
}

// Restart stops the server and starts it on the same data and port.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Config.Listen = s.Addr().String()
	s.start()
}

// Response is an HTTP response that has been read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request and returns the response, whatever its status. Headers are
// names and values in turn.
func (s *Server) Do(method, path string, body io.Reader, headers ...string) Response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, body)
	must(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.Client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	must(s.t, err)
	return Response{response.StatusCode, response.Header, read}
}

// Object is a JSON object.
type Object = map[string]any

// Admin calls the admin API, which must succeed, and returns its answer if it has one.
func (s *Server) Admin(method, path string, body Object) (answer Object) {
	s.t.Helper()
	response := s.Do(method, path, s.encode(body), "Authorization", "Bearer "+AdminToken, "Content-Type", "application/json")
	s.mustSucceed(response)
	if len(response.Body) > 0 {
		must(s.t, wire.Unmarshal(response.Body, &answer))
	}
	return answer
}

func (s *Server) encode(body Object) io.Reader {
	s.t.Helper()
	if body == nil {
		return nil
	}
	encoded, err := wire.Marshal(body)
	must(s.t, err)
	return bytes.NewReader(encoded)
}

func (s *Server) mustSucceed(response Response) {
	s.t.Helper()
	if response.Status/100 != 2 {
		s.t.Fatalf("HTTP %d: %s", response.Status, response.Body)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
