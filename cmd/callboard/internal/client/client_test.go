package client

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/bootstrap"
)

// Making a client sends nothing, so no address here is contacted.
func TestALocalSecretIsUsedOnlyForLoopback(t *testing.T) {
	data := t.TempDir()
	if err := bootstrap.WriteFile(data, bootstrap.AdminTokenFile, "local"); err != nil {
		t.Fatal(err)
	}
	for address, allowed := range map[string]bool{
		"": true, "localhost:1": true, "http://127.0.0.1:1/mcp/": true, "https://[::1]:1": true,
		"http://callboard.invalid": false, "http://localhost.invalid": false, "http://127.0.0.1.invalid": false,
		"http://127.0.0.1@callboard.invalid": false, "ftp://127.0.0.1": false,
	} {
		if _, err := NewAdmin(Target{URL: address, Data: data}); (err == nil) != allowed {
			t.Errorf("%q: %v", address, err)
		}
	}
	if _, err := NewAdmin(Target{URL: "https://callboard.invalid", Secret: "given", Data: data}); err != nil {
		t.Errorf("a given secret was refused: %v", err)
	}
}

func TestAFoundAddressIsUsedOnlyIfItIsLoopback(t *testing.T) {
	data := t.TempDir()
	for found, allowed := range map[string]bool{"http://127.0.0.1:1": true, "https://callboard.invalid": false} {
		if err := bootstrap.WriteFile(data, URLFile, found); err != nil {
			t.Fatal(err)
		}
		if _, err := NewTools(Target{Secret: "given", Data: data}, ""); (err == nil) != allowed {
			t.Errorf("%q: %v", found, err)
		}
	}
}

func TestTheURLOfAnyRouteNamesTheServer(t *testing.T) {
	for _, route := range []string{"", "/", "/mcp", "/mcp/sse", "/v1/traces", "/console/p/1/traces"} {
		for _, want := range []string{"http://mcp", "https://callboard.invalid/prefix"} {
			if base, err := (Target{URL: want + route}).address(); err != nil || base.String() != want {
				t.Errorf("%s gave %v: %v", want+route, base, err)
			}
		}
	}
}

func TestAnswersThatAreNotCallboardsAreExplained(t *testing.T) {
	for advice, handler := range map[string]http.HandlerFunc{
		"redirects are not followed": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				t.Error("the redirect was followed")
			}
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		},
		"check --url": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
	} {
		server := httptest.NewServer(handler)
		defer server.Close()
		admin, err := NewAdmin(Target{URL: server.URL, Secret: "token", Data: t.TempDir()})
		if err == nil {
			_, err = admin.Status(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want %q", err, advice)
		}
	}
}

func TestAnExportIsStoredOnlyIfTheServerSaysSo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/logs" {
			w.Header().Set("Retry-After", "9")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	ingest, err := NewIngest(Target{URL: server.URL, Secret: "key"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ingest.Export(t.Context(), otlp.Traces, otlp.Protobuf, nil); err == nil {
		t.Error("a bare 200 passed for a receipt")
	}
	_, err = ingest.Export(t.Context(), otlp.Logs, otlp.JSON, nil)
	if busy, ok := errors.AsType[*BusyError](err); !ok || busy.Wait != 9*time.Second {
		t.Errorf("a 503 gave %#v", err)
	}
}
