package process

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"
	"time"
)

const healthCheckInterval = 100 * time.Millisecond

// A Balancer is a plain round-robin HTTP proxy on loopback. It streams, passes WebSockets
// on, and skips nodes whose /readyz failed when last asked. It never retries: a node that
// cannot be reached gives 502, and having none that is ready gives 503. It is safe for concurrent use.
type Balancer struct {
	Addr string

	server    *httptest.Server
	transport *http.Transport
	ctx       context.Context
	cancel    context.CancelFunc
	checkers  sync.WaitGroup

	mu       sync.Mutex
	ready    []string
	requests int
}

// StartBalancer starts a Balancer in front of the nodes. The caller must Close it.
func StartBalancer(nodes ...*Node) *Balancer {
	// A node that has restarted has dropped its connections, so none is kept.
	b := &Balancer{transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	for _, node := range nodes {
		b.Add(node)
	}
	b.server = httptest.NewServer(http.HandlerFunc(b.forward))
	b.Addr = b.server.Listener.Addr().String()
	return b
}

// Add puts one more node in the rotation, and starts to poll its /readyz.
func (b *Balancer) Add(node *Node) {
	b.check(node)
	b.checkers.Go(func() {
		for {
			select {
			case <-b.ctx.Done():
				return
			case <-time.After(healthCheckInterval):
				b.check(node)
			}
		}
	})
}

// Close drops the connections. It does not fail.
func (b *Balancer) Close() error {
	b.cancel()
	b.server.CloseClientConnections()
	b.server.Close()
	b.checkers.Wait()
	return nil
}

// check polls a node once, and adds it to the rotation or removes it.
func (b *Balancer) check(node *Node) {
	ready := node.Ready()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch at := slices.Index(b.ready, node.Addr); {
	case ready && at < 0:
		b.ready = append(b.ready, node.Addr)
	case !ready && at >= 0:
		b.ready = slices.Delete(b.ready, at, at+1)
	}
}

func (b *Balancer) next() (addr string, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.ready) == 0 {
		return "", false
	}
	b.requests++
	return b.ready[b.requests%len(b.ready)], true
}

var discardLogger = log.New(io.Discard, "", 0)

func (b *Balancer) forward(w http.ResponseWriter, r *http.Request) {
	addr, ok := b.next()
	if !ok {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "No node is ready.", http.StatusServiceUnavailable)
		return
	}
	proxy := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", addr },
		Transport: b.transport, FlushInterval: -1, ErrorLog: discardLogger,
	}
	proxy.ServeHTTP(w, r)
}
