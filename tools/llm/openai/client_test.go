package openai_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/llm/openai"
)

func serve(t *testing.T, handler http.HandlerFunc) (*openai.Client, *httptest.Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := openai.New("model", server.URL+"/v1/?token=secret", "secret-key\n")
	if err != nil {
		t.Fatal(err)
	}
	return client, server
}

func TestPostSendsJSONWithTheKey(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `"%s %s %s"`, r.URL, r.Header.Get("Authorization"), body)
	})
	var got string
	err := client.Post(t.Context(), "chat/completions", []int{1}, &got)
	if want := "/v1/chat/completions?token=secret Bearer secret-key [1]"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestFailuresNameTheCauseAndNoSecret(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"401 Unauthorized":       answer(401, "bad key secret-key"),
		"400 Bad Request":        answer(400, "cannot read secret text"),
		"307 Temporary Redirect": answer(307, ""),
		"not the JSON":           answer(200, "<html>secret"),
		"over 32 MiB":            answer(200, strings.Repeat(" ", 33<<20)),
		"broke the connection":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"refused the connection": nil,
	} {
		client, server := serve(t, handler)
		if handler == nil {
			server.Close()
		}
		err := client.Post(t.Context(), "embeddings", "secret text", new(any))
		if err == nil || fault.Public(err).Code != fault.Unavailable || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "secret") || openai.IsInputRejected(err) != strings.HasPrefix(want, "400") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRetryAfterIsPassedOnInEachForm(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"Retry-After: 7": 7 * time.Second, "Retry-After: 2.5": 2500 * time.Millisecond, "retry-after-ms: 4000": 4 * time.Second,
		"Retry-After: Fri, 01 Jan 2100 00:00:00 GMT": time.Minute, "Retry-After: 1e300": time.Minute, "Retry-After: NaN": time.Second, "Retry-After: -3": time.Second,
	} {
		client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Set(name, value)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		if got := fault.Public(client.Post(t.Context(), "embeddings", 1, new(any))); got.RetryAfter != want {
			t.Errorf("%s: got %v, want %v", header, got.RetryAfter, want)
		}
	}
}

func TestAnErrorIsReadWhateverItsStatus(t *testing.T) {
	for _, c := range []struct {
		sent    int
		body    string
		status  int
		ofInput bool
	}{
		{200, `{"error":{"code":429,"message":"secret"}}`, 429, false},
		{200, `{"error":{"code":"400"}}`, 400, true},
		{200, `{"error":"secret"}`, 500, false},
		{200, `{"choices":[{"message":{"content":"Yes."},"error":{"code":502}}]}`, 502, false},
		{200, `{"choices":[{"message":{"content":"Yes."},"finish_reason":"error"}]}`, 500, false},
		{200, `{"error":null,"data":[]}`, 0, false},
		{500, `{"error":{"code":500,"message":"input is too large to process. increase the physical batch size"}}`, 500, true},
		{500, `{"error":{"message":"out of memory"}}`, 500, false},
	} {
		client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.sent)
			_, _ = io.WriteString(w, c.body)
		})
		err := client.Post(t.Context(), "embeddings", 1, new(any))
		if openai.Status(err) != c.status || openai.IsInputRejected(err) != c.ofInput || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: got %v", c.body, err)
		}
	}
}

func TestAnAzureDeploymentIsAskedAsItsPortalShowsIt(t *testing.T) {
	const target = "/openai/deployments/d/embeddings?api-version=2024-10-21"
	_, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `"%s %s"`, r.URL, r.Header.Get("api-key"))
	})
	client, _ := openai.New("model", server.URL+target, "key")
	var got string
	if err := client.Post(t.Context(), "embeddings", 1, &got); err != nil || got != target+" key" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCancellingClosesTheConnection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	closed := make(chan struct{})
	client, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
		close(closed)
	})
	if err := client.Post(ctx, "embeddings", 1, new(any)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-closed
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, settings := range [][2]string{{"", ""}, {"localhost:1/secret", ""}, {"ftp://secret", ""}, {"http://a b/secret", ""}, {"http://localhost", "secret\nkey"}} {
		if _, err := openai.New("model", settings[0], settings[1]); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", settings, err)
		}
	}
}
