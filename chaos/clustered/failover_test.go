package clustered

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

// A statusCounts counts the HTTP statuses that attempts end with, and under inDoubt the 503s on
// the way that may have taken a place. Only a machine that stalls a node causes those.
type statusCounts map[int]int

const inDoubt = -1

// runConcurrently makes all the attempts at once, spread over the nodes, and adds up how they end.
func (counts statusCounts) runConcurrently(attempts int, nodes []*process.Node, attempt func(*process.Node) error) {
	var mu sync.Mutex
	var all sync.WaitGroup
	for n := range attempts {
		all.Go(func() {
			doubts := 0
			status := statusOf(retryWhileUnavailable(func() error {
				err := attempt(nodes[n%len(nodes)])
				if statusOf(err) == http.StatusServiceUnavailable && !strings.Contains(err.Error(), "Nothing was done") {
					doubts++
				}
				return err
			}))
			mu.Lock()
			defer mu.Unlock()
			counts[status]++
			counts[inDoubt] += doubts
		})
	}
	all.Wait()
}

func (counts statusCounts) check(t *testing.T, what string, admitted, refused int) {
	t.Helper()
	got := counts[http.StatusOK]
	if got > admitted || got < admitted-counts[inDoubt] || got+counts[http.StatusTooManyRequests] != admitted+refused {
		t.Errorf("%s got %v, want %d admitted and %d refused", what, counts, admitted, refused)
	}
}

func opening(project client.Project) func(*process.Node) error {
	return func(node *process.Node) error {
		_, err := request(via(node, project), "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":
			{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"pilot","version":"1"}}}`, "Accept: application/json, text/event-stream")
		return err
	}
}

func calling(project client.Project) func(*process.Node) error {
	return func(node *process.Node) error {
		session, err := client.OpenStateless(via(node, project))
		if err != nil {
			return err
		}
		defer session.Close()
		return session.Call("whoami", nil, client.Field("project_id", project.ID))
	}
}

// Nothing is in flight at the kill: a request that is may count, though it gets a 503.
func TestLimitsStayExactAndSessionsLiveOnWhenTheOwnerIsKilled(t *testing.T) {
	r := threeNodes(t)
	projects := newProjects(t, r.Nodes[0].Server, 4)
	first, second, third, spender := projects[0], projects[1], projects[2], projects[3]
	owner, others := r.owner(first)
	stowed := storeSampleData(t, owner.Server, third)
	veteran := openSession(t, via(owner, third))

	inProject, inOrg, calls := statusCounts{}, statusCounts{}, statusCounts{}
	inProject.runConcurrently(90, r.Nodes, opening(first))
	inOrg.runConcurrently(60, r.Nodes, opening(second))
	began := time.Now()
	calls.runConcurrently(36, r.Nodes, calling(spender))

	owner.Kill()
	calls.runConcurrently(64, others, calling(spender))
	if time.Since(began) < time.Minute { // After that, the budget has rightly come back.
		calls.check(t, "100 calls", 60, 40)
	}
	inProject.runConcurrently(60, others, opening(first))
	inProject.check(t, "150 sessions of one project", 128, 22)
	inOrg.runConcurrently(90, others, opening(second))
	inOrg[inDoubt] += inProject[inDoubt]
	inOrg.check(t, "150 more in an organization that has 129", 256-129, 23)

	for _, node := range others {
		_, err := veteran.Reconnect(via(node, third))
		must(t, err)
		must(t, retryWhileUnavailable(func() error { return veteran.Call("whoami", nil, client.Field("project_id", third.ID)) }))
		stowed.checkServedBy(t, node.Server)
	}
}

// The owner is frozen while the others replace it and delete a key. Then they are
// frozen and it wakes, alone, with its old actors and its old idea of who leads.
func TestAMinorityAcknowledgesNothingAndDoesNotAcceptADeletedKey(t *testing.T) {
	r := threeNodes(t)
	projects := newProjects(t, r.Nodes[0].Server, 2)
	revoked, valid := projects[0], projects[1]
	deposed, majority := r.owner(revoked)
	session := openSession(t, via(deposed, revoked))
	key := gjson.Get(administer(t, deposed.Server, "GET /admin/keys?project_id="+revoked.ID, ""), "items.0.id").Str
	resumeAll := func() {
		for _, node := range r.Nodes {
			must(t, node.Resume())
		}
	}
	defer resumeAll()

	must(t, deposed.Pause())
	hasStatus(t, "the deletion", retryWhileUnavailable(func() error {
		_, err := request(adminAt(majority[0].Server), "DELETE /admin/keys/"+key, "")
		return err
	}), http.StatusOK, http.StatusNotFound) // An attempt that got 503 may have been applied.
	must(t, errors.Join(majority[0].Pause(), majority[1].Pause(), deposed.Resume()))

	var all sync.WaitGroup
	for what, attempt := range map[string]func() error{
		"a ping with the deleted key": func() error { return session.Request("ping", nil, client.AnyResult) },
		"a call with the deleted key": func() error { return calling(revoked)(deposed) },
		"a call":                      func() error { return calling(valid)(deposed) },
		"a new session":               func() error { return opening(valid)(deposed) },
		"an export":                   func() error { return export(via(deposed, valid), 1, "adrift") },
		"a new organization": func() error {
			_, err := request(adminAt(deposed.Server), "POST /admin/orgs", `{"name":"mutineers"}`)
			return err
		},
	} {
		all.Go(func() { hasStatus(t, what, attempt(), http.StatusServiceUnavailable) })
	}
	all.Wait()
	eventually(t, func() error {
		_, err := request(adminAt(deposed.Server), "GET /readyz", "")
		if statusOf(err) != http.StatusServiceUnavailable {
			return errors.Join(errors.New("the minority does not fail /readyz"), err)
		}
		return nil
	})

	resumeAll()
	for _, node := range r.Nodes {
		hasStatus(t, "the deleted key at "+node.Name, retryWhileUnavailable(func() error { return calling(revoked)(node) }), http.StatusUnauthorized)
		must(t, retryWhileUnavailable(func() error { return calling(valid)(node) }))
	}
}
