//go:build browser

package browser_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

func TestTheRuntimePageStaysLiveWithTheKeyboardInIt(t *testing.T) {
	b := signedIn(t, adminToken, "/console/runtime")
	focused := b.eval("($('#live a').focus(), document.activeElement.href)")
	newProject(t, "newcomer")
	b.await("$('#live').textContent.includes('newcomer')")
	b.shows("#live-state", "Live")
	equal(t, "the focused link", b.eval("document.activeElement.href"), focused)
}

func TestTheRuntimePageShowsAClusterAndAnOpenBreaker(t *testing.T) {
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	defer failing.Close()
	cluster := process.Cluster{Spec: process.CallboardSpec(*binary, adminToken, "--calls-per-minute=100000", "--embeddings-url="+failing.URL, "--embeddings-name=any")}
	defer cluster.Close()
	must(t, cluster.Grow(t.Context(), 3))
	node := client.Endpoint{Addr: cluster.Nodes[0].Addr, Key: adminToken}
	admin, err := node.Dial()
	must(t, err)
	defer admin.Close()
	org, err := admin.CreateOrg("clustered")
	must(t, err)
	p, err := admin.CreateProject(org, "clustered")
	must(t, err)
	node.Key = p.Key
	session, err := client.OpenStateless(node)
	must(t, err)
	defer session.Close()

	b := newTabAt(t, "http://"+node.Addr)
	b.load(200, chromedp.Navigate(b.origin+"/console/runtime"))
	b.load(200, signInWith(adminToken))
	b.shows("#live", "Cluster", "n1", "n2", "n3")
	for n := range 10 {
		_ = session.Call("search_traces", client.Params{"query": fmt.Sprint("refunds ", n), "mode": "semantic"}, nil) // Each fails.
	}
	b.await("$('#live').textContent.includes('embeddings open')")
	cluster.Nodes[0].Kill()
	b.await("$('#live-state').textContent.startsWith('Not updating')")
}

func TestSignInAndFormsWorkBehindATLSProxy(t *testing.T) {
	proxy := httptest.NewUnstartedServer(nil)
	public := "https://localhost:" + strconv.Itoa(proxy.Listener.Addr().(*net.TCPAddr).Port)
	behind, err := process.Start(t.Context(), process.CallboardSpec(*binary, adminToken, "--public-url="+public))
	must(t, err)
	defer behind.Close()
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: behind.Addr}) }}
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()

	b := newTabAt(t, public)
	b.load(200, chromedp.Navigate(public+"/"))
	b.load(200, signInWith(adminToken))
	b.load(200, click(".tabs [href$=settings]"))
	b.load(200, press("#keys [name=name]", "laptop\r"))
	b.shows(".two", public+"/mcp", b.text("#secret"))
}
