package clustered

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func TestTheOfficialClientWorksThroughARoundRobinProxy(t *testing.T) {
	r := threeNodes(t)
	proxy := process.StartBalancer(r.Nodes...)
	defer proxy.Close()

	url := "http://" + proxy.Addr + "/mcp"
	streamable := func(keyed *http.Client) mcp.Transport {
		return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: keyed}
	}
	for _, way := range []struct {
		name, revision string
		transport      func(*http.Client) mcp.Transport
	}{
		{"streamable", "2025-11-25", streamable},
		{"latest", "", streamable},
		{"sse", "", func(keyed *http.Client) mcp.Transport {
			return &mcp.SSEClientTransport{Endpoint: url + "/sse", HTTPClient: keyed}
		}},
	} {
		t.Run(way.name, func(t *testing.T) {
			var project client.Project
			eventually(t, func() error { // The client does not ride out a stalled node, so it starts afresh.
				project = newProject(t, r.Nodes[0].Server)
				if err := export(client.Endpoint{Addr: proxy.Addr, Key: project.Key}, 1, "moor the trawler"); err != nil {
					return err
				}
				return searchOfficially(t.Context(), way.transport(&http.Client{Transport: bearer(project.Key)}), way.revision, 2*len(r.Nodes))
			})
			eventually(t, func() error { return client.Field("sessions", "0")(statusOfProject(t, r.Nodes[1], project)) })
		})
	}
}

func searchOfficially(ctx context.Context, transport mcp.Transport, revision string, times int) (err error) {
	official := mcp.NewClient(&mcp.Implementation{Name: "pilot", Version: "1"}, nil)
	session, err := official.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	_, err = session.ListTools(ctx, nil)
	if err == nil {
		_, err = session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "triage"})
	}
	for ; times > 0 && err == nil; times-- {
		var result *mcp.CallToolResult
		if result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "search_traces", Arguments: client.Params{"query": "trawler"}}); err == nil {
			err = client.Field("results.0.trace_id", fmt.Sprintf("%032x", 1))(gjson.Parse(result.Content[0].(*mcp.TextContent).Text))
		}
	}
	return err
}

func statusOfProject(t *testing.T, node *process.Node, project client.Project) gjson.Result {
	t.Helper()
	return gjson.Get(administer(t, node.Server, "GET /admin/status", ""), fmt.Sprintf(`organizations.#.projects|@flatten|#(id==%q)`, project.ID))
}

// call returns a tool's answer, on a connection of its own.
func call(t *testing.T, to client.Endpoint, tool string, arguments client.Params) (answer gjson.Result) {
	t.Helper()
	session, err := client.OpenStateless(to)
	must(t, err)
	defer session.Close()
	must(t, retryWhileUnavailable(func() error {
		return session.Call(tool, arguments, func(got gjson.Result) error {
			answer = gjson.Parse(strings.Clone(got.Raw))
			return nil
		})
	}))
	return answer
}

// A sampleData is one of each thing that a project stores.
type sampleData struct {
	project        client.Project
	detection, fix string
}

// A randomName differs each time that it is sent, since an attempt that got 503 may have taken the last.
type randomName struct{}

func (randomName) MarshalText() ([]byte, error) { return []byte(rand.Text()), nil }

// storeSampleData makes a detection between two traces, so that one hit is a backfill's and one is ingest's.
func storeSampleData(t *testing.T, server *process.Server, project client.Project) sampleData {
	t.Helper()
	administer(t, server, "PATCH /admin/projects/"+project.ID, `{"limits":{"calls_per_minute":100000}}`)
	administer(t, server, "POST /admin/members", fmt.Sprintf(`{"org_id":%q,"email":"pilot@example.com"}`,
		gjson.Get(administer(t, server, "GET /admin/projects/"+project.ID, ""), "org_id").Str))
	to := client.Endpoint{Addr: server.Addr, Key: project.Key}
	must(t, retryWhileUnavailable(func() error { return export(to, 1, "the trawler ran aground") }))
	detection := call(t, to, "create_detection", client.Params{
		"display_name": randomName{}, "group_id": call(t, to, "list_detection_groups", nil).Get("groups.0.id").Str,
		"type": "regex", "config": client.Params{"output_pattern": "ran aground"},
	})
	must(t, retryWhileUnavailable(func() error { return export(to, 2, "the ferry ran aground") }))
	fix := call(t, to, "triage_create", client.Params{"title": "Dredge", "root_cause": "Sand", "user_email": "pilot@example.com"}).Get("triage_id").Str
	call(t, to, "triage_update", client.Params{"triage_id": fix, "root_cause": "Silt", "user_email": "pilot@example.com"})
	return sampleData{project, detection.Get("id").Str, fix}
}

func (c sampleData) checkServedBy(t *testing.T, server *process.Server) {
	t.Helper()
	to := client.Endpoint{Addr: server.Addr, Key: c.project.Key}
	must(t, client.Field("root_cause", "Silt")(call(t, to, "triage_get", client.Params{"triage_id": c.fix})))
	eventually(t, func() error {
		return errors.Join(
			client.Field("total", "1")(call(t, to, "search_traces", client.Params{"query": "ferry"})),
			client.Field("total_occurrences", "2")(call(t, to, "get_detection_trend", client.Params{"detection_id": c.detection})))
	})
}

func TestDetectionsFixesAndSearchWorkThroughANodeThatIsNotTheOwner(t *testing.T) {
	r := threeNodes(t)
	project := newProject(t, r.Nodes[0].Server)
	_, others := r.owner(project)
	storeSampleData(t, others[0].Server, project).checkServedBy(t, others[1].Server)
}

func metric(t *testing.T, node *process.Node, name string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(administer(t, node.Server, "GET /metrics", "")) {
		if fields := strings.Fields(line); fields[0] == "callboard_"+name {
			value, err := strconv.ParseFloat(fields[1], 64)
			must(t, err)
			sum += value
		}
	}
	return sum
}

func TestTheNodesMetricsAddUpToTheClusters(t *testing.T) {
	r := threeNodes(t)
	project := newProject(t, r.Nodes[0].Server)
	_, others := r.owner(project)
	growth := map[string]float64{"sessions": 1, "ingest_spans_total": 1, `tool_calls_total{outcome="ok",tool="whoami"}`: 1}
	total := func(name string) (sum float64) {
		for _, node := range r.Nodes {
			sum += metric(t, node, name)
		}
		return sum
	}
	eventually(t, func() error { // A request that a stalled node fails may count, so it starts afresh.
		want := map[string]float64{}
		for name := range growth {
			want[name] = total(name) + growth[name]
		}
		session, err := client.OpenStreamable(via(others[1], project))
		if err != nil {
			return err
		}
		defer session.Close()
		err = errors.Join(export(via(others[0], project), 1, "counted"), session.Call("whoami", nil, client.AnyResult))
		for name := range want {
			if got := total(name); got != want[name] {
				err = errors.Join(err, fmt.Errorf("%s adds up to %v, want %v", name, got, want[name]))
			}
		}
		return err
	})
}

func TestAFullProjectIsRefusedOnEveryNode(t *testing.T) {
	r := threeNodes(t)
	project := newProject(t, r.Nodes[0].Server)
	_, others := r.owner(project)
	must(t, retryWhileUnavailable(func() error { return export(via(others[0], project), 1, "the first") }))
	stored := statusOfProject(t, others[1], project).Get("stored_bytes").Int()
	if stored == 0 {
		t.Fatal("the status shows no stored bytes")
	}
	administer(t, others[1].Server, "PATCH /admin/projects/"+project.ID, fmt.Sprintf(`{"limits":{"storage_bytes":%d}}`, stored+20))
	for _, node := range r.Nodes {
		hasStatus(t, "an export to "+node.Name, retryWhileUnavailable(func() error { return export(via(node, project), 2, "the second") }), http.StatusInsufficientStorage)
		if metric(t, node, `refusals_total{reason="storage_full"}`) == 0 {
			t.Errorf("%s did not count its refusal", node.Name)
		}
	}
	administer(t, others[0].Server, "DELETE /admin/projects/"+project.ID+fmt.Sprintf("/traces?trace_id=%032x", 1), "")
	must(t, retryWhileUnavailable(func() error { return export(via(others[1], project), 2, "the second") }))
}

func TestANodeWithAnotherSecretIsRefusedAndSaysWhy(t *testing.T) {
	r := threeNodes(t)
	strangers := process.Cluster{Spec: r.Spec, Join: []string{r.Nodes[0].PeerAddr}}
	defer strangers.Close()
	stranger, err := strangers.Add()
	must(t, err)
	must(t, stranger.Launch())
	for _, node := range []*process.Node{stranger, r.Nodes[0]} {
		eventually(t, func() error {
			if !strings.Contains(node.Log(), "every node needs the same --cluster-secret") {
				return node.WithLogTail(errors.New("the log does not name the secret"))
			}
			return nil
		})
		if log := node.Log(); strings.Contains(log, r.Secret) || strings.Contains(log, strangers.Secret) {
			t.Error("a log holds a secret")
		}
	}
	status, err := withConn(adminAt(r.Nodes[0].Server), (*client.Conn).ClusterStatus)
	must(t, err)
	if stranger.Ready() || len(status.Nodes) != len(r.Nodes) {
		t.Errorf("the stranger has joined: %+v", status.Nodes)
	}
}
