//go:build browser

// Package browser_test uses the console of a real server process in headless Chromium.
// Run it with `go test -tags browser ./chaos/browser`. It may import the other chaos packages.
package browser_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

const (
	adminToken  = "browser-tests-admin-token-0123456789abcdef"
	email       = "dana@example.com"
	waitTimeout = time.Minute
)

var (
	binary = flag.String("binary", "", "The callboard to test, instead of one built from the source.")
	axe    = flag.String("axe", "", "The file axe.min.js of axe-core, without which the pages' accessibility is not checked.")
	server *process.Server
)

type (
	css  = chromedp.CSS
	step = chromedp.Action[chromedp.Void]
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := serve(m); err != nil {
		log.Fatal(err)
	}
}

// serve runs the tests against one server, which holds the demo.
func serve(m *testing.M) (err error) {
	if *binary == "" {
		dir, err := os.MkdirTemp("", "callboard-browser-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if *binary, err = process.Build(context.Background(), "../../cmd/callboard", dir); err != nil {
			return err
		}
	}
	spec := process.CallboardSpec(*binary, adminToken, "--demo", "--tools=all", "--allow-outbound=127.0.0.1", "--calls-per-minute=100000")
	if server, err = process.Start(context.Background(), spec); err != nil {
		return err
	}
	m.Run()
	return server.Close()
}

// A tab is a browser of its own. Its test fails if a page throws, breaks the content
// security policy, or asks for anything from another origin.
type tab struct {
	t   *testing.T
	ctx context.Context
	// origin is that of the server which it uses.
	origin string

	mu     sync.Mutex
	faults []error
}

func newTab(t *testing.T) *tab {
	t.Helper()
	return newTabAt(t, origin())
}

func newTabAt(t *testing.T, origin string) *tab {
	t.Helper()
	b := &tab{t: t, origin: origin}
	ctx, cancel := chromedp.NewContext(context.Background(), chromedp.WithListener(b.watch), chromedp.WithAllocatorOptions(
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("allow-insecure-localhost", true)))
	t.Cleanup(func() {
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		must(t, errors.Join(b.faults...))
	})
	b.ctx = ctx
	must(t, chromedp.Do(ctx)) // The browser lives as long as the context of its first use.
	return b
}

func (b *tab) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, fmt.Errorf("a script threw: %s", e.ExceptionDetails.Text))
	case *cdplog.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.faults = append(b.faults, errors.New(e.Entry.Text))
		}
	case *network.EventRequestWillBeSent:
		// The browser's own controls, such as a date picker, draw with data: addresses.
		if address := e.Request.URL; !strings.HasPrefix(address, b.origin+"/") && !strings.HasPrefix(address, "data:") {
			b.faults = append(b.faults, fmt.Errorf("a page asked for %s", address))
		}
	}
}

func origin() string { return "http://" + server.Addr }

// load takes steps that lead to another page, which must have the status.
func (b *tab) load(status int, steps ...step) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, steps...)
	must(b.t, err)
	if response == nil {
		b.t.Fatal("no page was loaded")
	}
	b.await("document.readyState === 'complete'")
	if int(response.Status) != status {
		b.t.Fatalf("%s: HTTP %v, want %d: %s", response.URL, response.Status, status, b.text("body"))
	}
}

func visit(path string) step         { return chromedp.Navigate(origin() + path) }
func click(selector css) step        { return chromedp.Click(selector) }
func press(field css, s string) step { return chromedp.SendKeys(field, s) }
func signInWith(secret string) step  { return press("[name=secret]", secret+"\r") }
func base(p client.Project) string   { return "/console/p/" + p.ID }

func (b *tab) text(of css) string {
	b.t.Helper()
	b.await(fmt.Sprintf("document.readyState === 'complete' && $(%q) !== null", of))
	return b.eval("$(%q).textContent", of)
}

func read[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	must(b.t, err)
	return value
}

func (b *tab) shows(selector css, texts ...string) {
	b.t.Helper()
	shown := b.text(selector)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Fatalf("%s lacks %q: %s", selector, text, shown)
		}
	}
}

// lacks fails if an element has any of the texts.
func (b *tab) lacks(selector css, texts ...string) {
	b.t.Helper()
	shown := b.text(selector)
	for _, text := range texts {
		if strings.Contains(shown, text) {
			b.t.Fatalf("%s has %q: %s", selector, text, shown)
		}
	}
}

// eval returns the value of a JavaScript expression as text. $ finds an element, $$ finds all, and each %q is filled in.
func (b *tab) eval(expression string, arguments ...any) string {
	b.t.Helper()
	const scope = "(($, $$) => String(%s))(s => document.querySelector(s), s => [...document.querySelectorAll(s)])"
	return read(b, chromedp.Evaluate[string](fmt.Sprintf(scope, fmt.Sprintf(expression, arguments...))))
}

// await waits until a JavaScript expression is true.
func (b *tab) await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(waitTimeout); b.eval("%s", expression) != "true"; <-time.After(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s", expression)
		}
	}
}

// fill replaces the value of a field.
func (b *tab) fill(field css, value string) {
	b.t.Helper()
	b.eval("$(%q).value = %q", field, value)
}

// holds fails unless a field has a value.
func (b *tab) holds(field css, want string) {
	b.t.Helper()
	equal(b.t, string(field), b.eval("$(%q).value", field), want)
}

// signedIn opens a path, which asks for the secret first.
func signedIn(t *testing.T, secret, path string) *tab {
	t.Helper()
	b := newTab(t)
	b.load(200, visit(path))
	b.load(200, signInWith(secret))
	return b
}

func dial(t *testing.T, key string) *client.Conn {
	t.Helper()
	conn, err := client.Endpoint{Addr: server.Addr, Key: key}.Dial()
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// newProject gives the project and its organization the same name.
func newProject(t *testing.T, name string) client.Project {
	t.Helper()
	admin := dial(t, adminToken)
	org, err := admin.CreateOrg(name)
	must(t, err)
	project, err := admin.CreateProject(org, name)
	must(t, err)
	return project
}

func call(t *testing.T, key, tool string, arguments client.Params) (result gjson.Result) {
	t.Helper()
	session, err := client.OpenStateless(client.Endpoint{Addr: server.Addr, Key: key})
	must(t, err)
	defer session.Close()
	must(t, session.Call(tool, arguments, func(answer gjson.Result) error {
		result = gjson.Parse(strings.Clone(answer.Raw))
		return nil
	}))
	return result
}

// awaitDraft returns the id of a draft whose title matches a pattern, once it has been written.
func awaitDraft(t *testing.T, key, pattern string) string {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); <-time.After(50 * time.Millisecond) {
		if id := call(t, key, "triage_list", client.Params{"status": "draft"}).Get(`triage_cards.#(title%"` + pattern + `").triage_id`); id.Exists() {
			return id.Str
		}
	}
	t.Fatalf("no draft matches %s", pattern)
	return ""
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
