// Package durability runs the actors, workers and tools on a store that a test has chosen. The tests
// beneath it break that store's disk, or open one that an earlier release wrote. It imports
// runtime/dispatch, runtime/auth, actors and the packages below them.
package durability

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
	"github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Node is a server that runs in the test's process, without HTTP.
type Node struct {
	*dispatch.Dispatcher
	*workspace.Services
	t testing.TB
}

// An Option changes the actors' configuration before Start uses it.
type Option func(*actors.Config)

// WithoutWorkers is an Option that starts no background workers, so their work stays queued.
func WithoutWorkers(config *actors.Config) { config.Workers = nil }

// Start opens the store in dir and starts a Node on it. The caller must Close the node, unless its
// store halts.
func Start(t testing.TB, dir string, disk persistence.Options, options ...Option) *Node {
	t.Helper()
	store, err := persistence.Open(dir, disk)
	Must(t, err)
	tenants, err := directory.Open(store)
	Must(t, err)
	offered, err := tools.NewCatalog(catalog.All(), "all")
	Must(t, err)
	config := actors.Config{Catalog: offered, Workers: catalog.Workers, Services: workspace.NewServices(workspace.Config{Store: store, Directory: tenants})}
	for _, option := range options {
		option(&config)
	}
	dispatcher, err := dispatch.New(dispatch.Config{Actors: config})
	Must(t, err)
	return &Node{dispatcher, config.Services, t}
}

// Close shuts the node down cleanly.
func (n *Node) Close() {
	n.t.Helper()
	Must(n.t, errors.Join(n.Tree.Stop(context.Background()), n.Directory.Close(), n.Store.Close()))
}

// NewKey makes an organization and a project of that name, and returns a key's secret.
func (n *Node) NewKey(name string) string {
	n.t.Helper()
	org, err := n.Directory.CreateOrg(n.t.Context(), directory.Org{Name: name})
	Must(n.t, err)
	project, err := n.Directory.CreateProject(n.t.Context(), directory.Project{Org: org.ID, Name: name})
	Must(n.t, err)
	_, secret, err := n.Directory.CreateKey(n.t.Context(), directory.Credential{Project: project.ID})
	Must(n.t, err)
	return secret
}

// Client ingests and calls tools with one project's key. It is safe for concurrent use.
type Client struct {
	Caller  auth.Caller
	Project ident.ID
	node    *Node
}

// ClientFor returns the Client of a key's secret. It ends the test unless the node knows the key.
func (n *Node) ClientFor(secret string) Client {
	n.t.Helper()
	digest, _ := directory.DigestOf([]byte(secret))
	caller := auth.Caller{Digest: digest}
	who, err := n.Authenticate(caller, auth.ForIngest)
	Must(n.t, err)
	return Client{caller, who.Project, n}
}

// Send ingests records as one request.
func (c Client) Send(batches ...[]trace.Record) error {
	_, err := c.node.Ingest(c.node.t.Context(), c.Caller, otlp.Pack(slices.Concat(batches...)))
	return err
}

// Try calls any tool, outside the budget, and returns its result or error.
func (c Client) Try(tool string, arguments toolstest.Args) (gjson.Result, error) {
	encoded, err := wire.Marshal(arguments)
	if err != nil {
		return gjson.Result{}, err
	}
	result, err := c.node.CallToolWithKey(c.node.t.Context(), c.Caller, dispatch.ToolRequest{Tool: tool, Arguments: encoded})
	return gjson.ParseBytes(result), err
}

// Call calls a tool that must succeed.
func (c Client) Call(tool string, arguments toolstest.Args) gjson.Result {
	c.node.t.Helper()
	result, err := c.Try(tool, arguments)
	if err != nil {
		c.node.t.Fatalf("%s %v: %v", tool, arguments, err)
	}
	return result
}

// Detection returns the arguments that create a detection of a pattern in outputs.
func (c Client) Detection(name, pattern string) toolstest.Args {
	group := c.Call("list_detection_groups", nil).Get(`groups.#(name=="Neutral").id`).Str
	return toolstest.Args{"display_name": name, "group_id": group, "type": "regex", "config": toolstest.Args{"output_pattern": pattern}}
}
