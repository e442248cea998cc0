// Package receiver is a webhook receiver on loopback that is slow, failing or down on demand. It
// verifies each request with the Standard Webhooks library. It imports checks and process.
package receiver

import (
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// Host is where a receiver listens. A server needs it in --allow-outbound.
const Host = "127.0.0.1"

// A Mode is how a receiver answers: at once, after slowDelay, with status 500, or by refusing
// connections.
type Mode int

// The modes of a receiver.
const (
	Healthy Mode = iota
	Slow
	Failing
	Down
)

const slowDelay = 1500 * time.Millisecond

// A Receiver records the webhooks of one alert. It is safe for concurrent use.
type Receiver struct {
	addr string

	mu   sync.Mutex
	mode Mode
	// server is nil while the mode is Down.
	server   *http.Server
	verifier *standardwebhooks.Webhook
	webhooks []checks.Webhook
}

// Start starts a healthy receiver. The caller must Close it.
func Start() (*Receiver, error) {
	addr, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	r := &Receiver{addr: addr}
	return r, r.SetMode(Healthy)
}

// URL is the URL to give an alert.
func (r *Receiver) URL() string { return "http://" + r.addr + "/events" }

// SetSecret sets the alert's secret. Until then, no request counts as signed.
func (r *Receiver) SetSecret(secret string) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verifier, err = standardwebhooks.NewWebhook(secret)
	return err
}

// SetMode changes how the receiver answers. Going down also cuts the requests that are in progress.
func (r *Receiver) SetMode(mode Mode) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mode = mode
	switch server := r.server; {
	case mode == Down && server != nil:
		r.server = nil
		return server.Close()
	case mode != Down && server == nil:
		listener, err := net.Listen("tcp", r.addr)
		if err != nil {
			return err
		}
		server = &http.Server{Handler: http.HandlerFunc(r.receive), ReadHeaderTimeout: time.Minute}
		r.server = server
		go func() { _ = server.Serve(listener) }() // It returns when the server is closed.
	}
	return nil
}

// Close stops listening.
func (r *Receiver) Close() error { return r.SetMode(Down) }

// Webhooks returns every request so far, including those that the receiver did not accept.
func (r *Receiver) Webhooks() []checks.Webhook {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.webhooks)
}

// receive records a request, and answers it as the mode says.
func (r *Receiver) receive(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // The sender was killed.
	}
	r.mu.Lock()
	mode, verifier := r.mode, r.verifier
	r.mu.Unlock()
	if mode == Slow {
		select {
		case <-time.After(slowDelay):
		case <-request.Context().Done():
		}
	}
	webhook := checks.Webhook{
		Event: checks.Event{Type: gjson.GetBytes(body, "type").Str, Fix: gjson.GetBytes(body, "data.triage_id").Str},
		ID:    request.Header.Get(standardwebhooks.HeaderWebhookID), Body: string(body),
		Signed: verifier != nil && verifier.Verify(body, request.Header) == nil,
		// A sender that has gone does not hear the answer, and so must send the event again.
		Accepted: (mode == Healthy || mode == Slow) && request.Context().Err() == nil,
	}
	r.mu.Lock()
	r.webhooks = append(r.webhooks, webhook)
	r.mu.Unlock()
	if !webhook.Accepted {
		w.WriteHeader(http.StatusInternalServerError)
	}
}
