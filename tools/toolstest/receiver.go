package toolstest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/tools/outbound"
)

// Receiver is a destination for alerts, on loopback. It is safe for concurrent use.
type Receiver struct {
	URL string
	// Client is allowed to call it.
	Client *outbound.Client

	mu       sync.Mutex
	status   int
	requests []Request
}

// Request is one that a Receiver got.
type Request struct {
	Header http.Header
	Body   gjson.Result
}

// NewReceiver starts a receiver that answers 200, until the test ends. It must be called outside
// OnFakeClock, whose clock stands still while a goroutine of the bubble waits for the network.
func NewReceiver(t T) *Receiver {
	client, err := outbound.New([]string{"127.0.0.1"})
	must(t, err)
	r := &Receiver{Client: client, status: http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			t.Errorf("reading a webhook: %v", err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests = append(r.requests, Request{request.Header, gjson.ParseBytes(body)})
		w.Header().Set("Location", "/elsewhere") // It counts only with a status of 3xx.
		w.WriteHeader(r.status)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL + "/secret-path"
	return r
}

// Answer sets the status of the receiver's answers.
func (r *Receiver) Answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// Requests returns all the requests so far.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// AddAlert gives the project an alert that goes to a receiver. It reopens the project.
func (p *Project) AddAlert(to *Receiver, alert directory.Alert) *directory.Alert {
	alert.Project, alert.URL = p.ID, to.URL
	created, err := p.Directory.CreateAlert(context.Background(), alert)
	must(p.t, err)
	p.Reopen(func() { p.Services.Outbound = to.Client })
	return created
}
