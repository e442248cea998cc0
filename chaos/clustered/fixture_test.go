package clustered

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/receiver"
	"github.com/callboard/callboard/protocol/ident"
)

const (
	adminToken = "an-admin-token-for-this-test-alone"
	patience   = 3 * time.Minute
)

var (
	binary string
	// shared is started by the first test that asks for it. Tests take turns with it.
	shared      process.Cluster
	startShared = sync.OnceValue(func() error { return shared.Grow(context.Background(), 3) })
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "callboard-clustered-")
	if err == nil {
		// The nodes are built as they are shipped: the race detector makes them several times slower.
		shipped := "GOFLAGS=" + os.Getenv("GOFLAGS") + " -race=false"
		if binary, err = process.Build(context.Background(), "../../cmd/callboard", dir, shipped, "CGO_ENABLED=0"); err == nil {
			shared.Spec = process.CallboardSpec(binary, adminToken, "--tools=all", "--idle-timeout=1h", "--allow-outbound="+receiver.Host)
			m.Run()
		}
	}
	if err = errors.Join(err, shared.Close(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

// A testCluster is a cluster of server processes, and the test that is using it.
type testCluster struct {
	*process.Cluster
	t *testing.T
}

// threeNodes returns the shared cluster, once all its nodes run and no shard is changing
// owner.
func threeNodes(t *testing.T) testCluster {
	must(t, startShared())
	for _, node := range shared.Nodes {
		if node.ExitError() != nil {
			must(t, node.Launch())
		}
	}
	return settled(t, &shared)
}

func settled(t *testing.T, cluster *process.Cluster) testCluster {
	r := testCluster{cluster, t}
	t.Cleanup(func() {
		for _, node := range r.Nodes {
			if t.Failed() {
				t.Log(node.WithLogTail(errors.New(node.Name)))
			}
		}
	})
	for _, node := range r.Nodes {
		must(t, node.AwaitReady(t.Context()))
		eventually(t, func() error {
			status, err := withConn(adminAt(node.Server), (*client.Conn).ClusterStatus)
			if err == nil && !status.Balanced() {
				err = fmt.Errorf("the cluster is not at rest: %+v", status)
			}
			return err
		})
	}
	return r
}

// owner returns the node that runs a project, and the others.
func (r testCluster) owner(project client.Project) (owner *process.Node, others []*process.Node) {
	id, _ := ident.Parse(project.ID)
	eventually(r.t, func() error {
		status, err := withConn(adminAt(r.Nodes[0].Server), (*client.Conn).ClusterStatus)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(r.Nodes, func(node *process.Node) bool { return node.Name == status.Shards[id.Slot().Shard()].Owner })
		if at < 0 {
			return errors.New("the project has no owner")
		}
		owner, others = r.Nodes[at], slices.Delete(slices.Clone(r.Nodes), at, at+1)
		return nil
	})
	return owner, others
}

func adminAt(server *process.Server) client.Endpoint {
	return client.Endpoint{Addr: server.Addr, Key: adminToken}
}

func via(node *process.Node, project client.Project) client.Endpoint {
	return client.Endpoint{Addr: node.Addr, Key: project.Key}
}

// withConn makes requests on a connection of their own.
func withConn[T any](to client.Endpoint, ask func(*client.Conn) (T, error)) (answer T, err error) {
	conn, err := to.Dial()
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	return ask(conn)
}

func request(to client.Endpoint, route, body string, headers ...string) (string, error) {
	return withConn(to, func(conn *client.Conn) (string, error) {
		reply, err := conn.Do(route, []byte(body), append(headers, "Content-Type: application/json")...)
		return string(reply), err
	})
}

func administer(t *testing.T, server *process.Server, route, body string) (reply string) {
	t.Helper()
	attempts := 0
	must(t, retryWhileUnavailable(func() (err error) {
		reply, err = request(adminAt(server), route, body)
		if attempts++; attempts > 1 && statusOf(err) == http.StatusConflict {
			return nil // An attempt that got 503 was applied.
		}
		return err
	}))
	return reply
}

// newProjects makes an organization with some projects.
func newProjects(t *testing.T, server *process.Server, count int) (projects []client.Project) {
	t.Helper()
	must(t, retryWhileUnavailable(func() (err error) {
		projects, err = withConn(adminAt(server), func(conn *client.Conn) ([]client.Project, error) {
			made := make([]client.Project, count)
			org, err := conn.CreateOrg(ident.New(0).String())
			for n := 0; n < count && err == nil; n++ {
				made[n], err = conn.CreateProject(org, fmt.Sprint("quay-", n))
			}
			return made, err
		})
		return err
	}))
	return projects
}

func newProject(t *testing.T, server *process.Server) client.Project {
	t.Helper()
	return newProjects(t, server, 1)[0]
}

// export sends the one-span trace with a number, whose output is the text.
func export(to client.Endpoint, number int, text string) error {
	began := time.Now().Add(-time.Minute).UnixNano()
	_, err := request(to, "POST /v1/traces", fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[
		{"traceId":"%032x","spanId":"b7ad6b7169203331","name":"berth","startTimeUnixNano":"%d","endTimeUnixNano":"%d",
		"attributes":[{"key":"output.value","value":{"stringValue":%q}}]}]}]}]}`, number, began, began+1e6, text))
	return err
}

// statusOf is 200 for any success, and 0 if there was no HTTP status.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*client.StatusError](err); ok {
		return refusal.Status
	} else if err != nil {
		return 0
	}
	return http.StatusOK
}

// openSession opens a Streamable HTTP session, which lasts as long as the test.
func openSession(t *testing.T, to client.Endpoint) (session *client.Session) {
	t.Helper()
	must(t, retryWhileUnavailable(func() (err error) {
		session, err = client.OpenStreamable(to)
		return err
	}))
	t.Cleanup(func() { _ = session.Close() }) // Its node may have been killed.
	return session
}

// retryWhileUnavailable repeats a request for as long as the cluster says that it is failing over.
func retryWhileUnavailable(attempt func() error) error {
	return retry(attempt, func(err error) bool { return statusOf(err) == http.StatusServiceUnavailable })
}

func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	must(t, retry(attempt, func(err error) bool { return err != nil }))
}

func retry(attempt func() error, again func(error) bool) error {
	for end := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if err := attempt(); !again(err) || time.Now().After(end) {
			return err
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hasStatus(t *testing.T, what string, err error, want ...int) {
	t.Helper()
	if !slices.Contains(want, statusOf(err)) {
		t.Errorf("%s got %d (%v), want %v", what, statusOf(err), err, want)
	}
}
