package strainsuite

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

// waitTimeout bounds each wait for a server that is busy or still indexing.
const waitTimeout = 3 * time.Minute

// A trial is one tenant of a server. Its requests may be made concurrently.
type trial struct {
	ctx     context.Context
	server  *process.Server
	admin   client.Endpoint
	project client.Project
	clients int
}

// newTenant returns a trial of the same server in a new organization.
func (t trial) newTenant() (*trial, error) {
	conn, err := t.admin.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	org, err := conn.CreateOrg(rand.Text())
	if err == nil {
		t.project, err = conn.CreateProject(org, "strain")
	}
	return &t, err
}

// concurrently runs one client's work for each of the clients at once.
func (t *trial) concurrently(work func(n int) error) error {
	var group errgroup.Group
	for n := range t.clients {
		group.Go(func() error { return work(n) })
	}
	return group.Wait()
}

// aloneThenConcurrently runs each attempt as one client, and then as all the clients at once.
func (t *trial) aloneThenConcurrently(attempts ...func() error) error {
	for n, attempt := range attempts {
		if err := attempt(); err != nil {
			return fmt.Errorf("attempt %d, alone: %w", n+1, err)
		}
		if err := t.concurrently(func(int) error { return attempt() }); err != nil {
			return fmt.Errorf("attempt %d, concurrently: %w", n+1, err)
		}
	}
	return nil
}

// A postRequest is an HTTP request. Clients share its body, which package client would copy.
type postRequest struct {
	path, mediaType, encoding string
	body                      []byte
}

func export(body []byte) postRequest { return postRequest{"/v1/traces", client.Protobuf, "", body} }

// send posts a request. A 503 with Retry-After is returned as errBusy.
func (t *trial) send(p postRequest) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(t.ctx, waitTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+t.project.Addr+p.path, bytes.NewReader(p.body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + t.project.Key}, "Content-Type": {p.mediaType}, "Content-Encoding": {p.encoding}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "" {
		return 0, nil, errBusy
	}
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

var errBusy = errors.New("the server stayed busy")

// expectStatus returns an attempt that posts a request, and fails unless the reply has the status and
// contains words.
func (t *trial) expectStatus(p postRequest, status int, words string) func() error {
	return func() error {
		got, reply, err := t.send(p)
		if err == nil && (got != status || !bytes.Contains(reply, []byte(words))) {
			return fmt.Errorf("POST %s of %d bytes got %d %.300q, not %d with %q", p.path, len(p.body), got, reply, status, words)
		}
		return err
	}
}

// retryWhileBusy repeats an attempt while the server is busy.
func (t *trial) retryWhileBusy(attempt func() error) error {
	for end := time.Now().Add(waitTimeout); ; time.Sleep(200 * time.Millisecond) {
		if err := attempt(); !errors.Is(err, errBusy) || time.Now().After(end) {
			return err
		}
	}
}

// allowBusy wraps an attempt so that errBusy counts as success.
func allowBusy(attempt func() error) func() error {
	return func() error {
		if err := attempt(); !errors.Is(err, errBusy) {
			return err
		}
		return nil
	}
}

// store ingests an export, and retries while the server is busy.
func (t *trial) store(p postRequest) error {
	return t.retryWhileBusy(t.expectStatus(p, http.StatusOK, ""))
}

func (t *trial) request(over client.Transport, method string, params client.Params, check client.Check) error {
	session, err := over(t.project.Endpoint)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Request(method, params, check)
}

// expectSuccess returns an attempt at a tool call whose result must pass a check.
func (t *trial) expectSuccess(tool string, arguments client.Params, check client.Check) func() error {
	return func() error {
		return t.request(client.OpenStateless, "tools/call", client.Params{"name": tool, "arguments": arguments}, client.ToolResult(check))
	}
}

// expectInvalid returns an attempt at a tool call that must be refused, in words that name the limit.
func (t *trial) expectInvalid(tool string, arguments client.Params, limit string) func() error {
	return func() error {
		return t.request(client.OpenStateless, "tools/call", client.Params{"name": tool, "arguments": arguments}, func(result gjson.Result) error {
			if !strings.Contains(result.Raw, "invalid_argument") || !strings.Contains(result.Raw, limit) {
				return fmt.Errorf("%s was not refused for the limit of %s", tool, limit)
			}
			return nil
		})
	}
}

// checkSearchTotal waits for the index, and checks how many traces match a query.
func (t *trial) checkSearchTotal(query string, total int) error {
	return t.retryWhileBusy(t.expectSuccess("search_traces", client.Params{"query": query, "limit": 1}, func(answer gjson.Result) error {
		if !answer.Get("index_complete").Bool() {
			return errBusy
		}
		return client.Field("total", strconv.Itoa(total))(answer)
	}))
}
