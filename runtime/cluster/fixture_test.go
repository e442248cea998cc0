package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/cluster/replica"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// testShard is the only shard that a testCluster's nodes are assigned.
const testShard ident.Shard = 0

// fakeLog is a replicated log in memory, whose leader the test chooses.
type fakeLog struct {
	mu      sync.Mutex
	records [][]byte
	trimmed uint64 // How many records are hidden from Read.
	leader  string
	refuses bool // Every append is refused.
}

// logView is the shardLog of one node.
type logView struct {
	*fakeLog
	node     string
	assigned bool
}

func (v logView) Leads() bool              { return v.assigned && v.currentLeader() == v.node }
func (v logView) Assigned() bool           { return v.assigned }
func (logView) Current() bool              { return true }
func (logView) Scrub(uint64) (bool, error) { return true, nil }

func (v logView) Append(_ context.Context, after uint64, record []byte) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.refuses || v.leader != v.node || after != uint64(len(v.records)) {
		return bus.ErrRefused
	}
	v.records = append(v.records, bytes.Clone(record))
	return nil
}

func (l *fakeLog) Read(_ context.Context, from uint64, use func([]byte) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := max(from-1, l.trimmed); at < uint64(len(l.records)) {
		return use(bytes.Clone(l.records[at]))
	}
	return nil
}

func (l *fakeLog) Extent(context.Context) (bus.Extent, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bus.Extent{First: l.trimmed + 1, Last: uint64(len(l.records))}, nil
}

func (l *fakeLog) Trim(_ context.Context, before uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trimmed = before - 1
	return nil
}

func (l *fakeLog) StepDown(_ context.Context, preferred string) error {
	l.elect(preferred)
	return nil
}

func (l *fakeLog) elect(node string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leader = node
}

func (l *fakeLog) currentLeader() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.leader
}

func (l *fakeLog) refuseAppends(refuses bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refuses = refuses
}

// testCluster is three nodes with real stores and actors, on a fake log and a fake clock.
// No loop runs: the test makes each step of a shard manager and each round of reports.
// It is also the nodes' endpoint.
type testCluster struct {
	*testing.T
	log     *fakeLog
	a, b, c *Node
	nodes   []*Node
	reports uint64 // How many rounds have been sent.
}

// withCluster runs a test on a cluster in which a owns the shard, and b and c follow it.
func withCluster(t *testing.T, test func(*testCluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &testCluster{T: t, log: &fakeLog{leader: "a"}}
		c.a, c.b, c.c = c.addNode("a"), c.addNode("b"), c.addNode("c")
		c.step(c.a, c.b, c.c)
		c.wantOwner(c.a)
		test(c)
	})
}

func (c *testCluster) addNode(name string) *Node {
	store, err := persistence.OpenInMemory()
	c.must(err)
	n := newNode(Config{Config: bus.Config{Name: name, Log: discardLog}, Store: store, Open: openService, CallTimeout: 10 * time.Second})
	n.self, n.endpoint = bus.Address(len(c.nodes)+1), c
	for shard := range ident.Shard(ident.Shards) {
		n.shards[shard], err = n.newShardManager(c.Context(), shard, logView{c.log, name, shard == testShard})
		c.must(err)
	}
	c.nodes = append(c.nodes, n)
	c.Cleanup(func() {
		n.cancel()
		n.shards[testShard].run() // It only ends the term, if there is one.
		n.transfers.closeAll()
		c.must(store.Close())
	})
	return n
}

var discardLog = slog.New(slog.DiscardHandler)

// openService starts a shard's actors with two tools: "sleep" takes a second, and "nothing" no time.
func openService(store *persistence.Store, shard ident.Shard, streams dispatch.StreamSender) (Service, error) {
	sleep := tools.Define(tools.Tool{Name: "sleep", Scopes: directory.ReadTraces}, func(ctx context.Context, _ tools.Call, _ struct{}) (string, error) {
		time.Sleep(time.Second)
		return "slept", ctx.Err()
	})
	nothing := tools.Define(tools.Tool{Name: "nothing"}, func(context.Context, tools.Call, struct{}) (string, error) { return "", nil })
	catalog, catalogErr := tools.NewCatalog([]*tools.Tool{sleep, nothing}, "all")
	tenants, err := directory.OpenShards(store, []ident.Shard{shard})
	if err = errors.Join(err, catalogErr); err != nil {
		return Service{}, err
	}
	services := workspace.NewServices(workspace.Config{Store: store, Directory: tenants})
	dispatcher, err := dispatch.New(dispatch.Config{Streams: streams, Actors: actors.Config{Catalog: catalog, Services: services, Part: []ident.Shard{shard}, Log: discardLog}})
	return Service{
		Dispatcher: dispatcher,
		Admin:      admin.New(admin.Config{Directory: tenants, Log: discardLog}),
		Close:      func(ctx context.Context) error { return errors.Join(dispatcher.Tree.Stop(ctx), tenants.Close()) },
	}, err
}

func (c *testCluster) Call(node bus.Address, request []byte) *bus.Call {
	call := &bus.Call{Done: make(chan struct{})}
	go func() {
		call.Reply = c.nodes[node-1].servePeer(context.Background(), request)
		close(call.Done)
	}()
	return call
}

func (*testCluster) CloseCall(*bus.Call) {}

func (c *testCluster) Broadcast(message []byte) error {
	for _, n := range c.nodes {
		n.peers.receive(message)
	}
	return nil
}

// exchangeReports gives every node the present report of every node.
func (c *testCluster) exchangeReports() {
	c.reports++
	for _, n := range c.nodes {
		c.must(c.Broadcast(encode(new(n.ownReport(c.reports)))))
	}
}

// tryStep makes one step of a node's shard manager, between two rounds of reports.
func (c *testCluster) tryStep(n *Node) error {
	c.exchangeReports()
	defer c.exchangeReports()
	return n.shards[testShard].step()
}

// step makes one step on each of the nodes in turn, which must succeed.
func (c *testCluster) step(nodes ...*Node) {
	c.Helper()
	for _, n := range nodes {
		c.must(c.tryStep(n))
	}
}

// takeOver has a node that leads the log wait out the last owner's lease, and claim the shard.
func (c *testCluster) takeOver(n *Node) {
	c.Helper()
	c.step(n)
	time.Sleep(replica.LeaseWait)
	c.step(n)
}

// appends returns how many records the log has had.
func (c *testCluster) appends() int {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return len(c.log.records)
}

// wantOwner checks that only the owner, which may be nil, has a term.
func (c *testCluster) wantOwner(owner *Node) {
	c.Helper()
	for _, n := range c.nodes {
		if owns := n.shards[testShard].term.Load() != nil; owns != (n == owner) {
			c.Fatalf("node %s owns the shard: %t", n.config.Name, owns)
		}
	}
}

func (c *testCluster) wantLeader(n *Node) {
	c.Helper()
	if leader := c.log.currentLeader(); leader != n.config.Name {
		c.Fatalf("node %s leads the log, want %s", leader, n.config.Name)
	}
}

// wantEqualReplicas checks that every node has the same data at the same position.
func (c *testCluster) wantEqualReplicas() {
	c.Helper()
	distinct := map[Digest]bool{}
	for _, n := range c.nodes {
		digests, err := n.digests(c.Context())
		c.must(err)
		distinct[digests[testShard]] = true
	}
	if len(distinct) != 1 {
		c.Fatalf("the replicas differ: %v", distinct)
	}
}

func adminRequest(method, collection, body string) *request {
	return &request{Op: opAdmin, Shard: testShard, Admin: &admin.Request{Method: method, Path: "/admin/" + collection, Body: []byte(body)}}
}

// create makes a record with the admin API, through any node.
func (c *testCluster) create(through *Node, collection, format string, arguments ...any) gjson.Result {
	c.Helper()
	out, err := through.forward(c.Context(), adminRequest(http.MethodPost, collection, fmt.Sprintf(format, arguments...)))
	if err != nil || out.Admin.Status != http.StatusCreated {
		c.Fatalf("creating in %s: %s, %v", collection, out.Admin.Body, err)
	}
	return gjson.ParseBytes(out.Admin.Body)
}

// wantOrgs checks the names of the shard's organizations, as a sorted list with commas.
func (c *testCluster) wantOrgs(through *Node, want string) {
	c.Helper()
	out, err := through.forward(c.Context(), adminRequest(http.MethodGet, "orgs", ""))
	c.must(err)
	var names []string
	for _, name := range gjson.GetBytes(out.Admin.Body, "items.#.name").Array() {
		names = append(names, name.Str)
	}
	slices.Sort(names)
	if got := strings.Join(names, ","); got != want {
		c.Fatalf("the organizations are %q, want %q", got, want)
	}
}

func (c *testCluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}
