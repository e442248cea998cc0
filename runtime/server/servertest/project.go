package servertest

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// Project is a client of one project, which authenticates with one key or service account.
type Project struct {
	ID, OrgID  string
	Key, KeyID string
	// MemberID is set if the key is a personal one.
	MemberID string

	server  *Server
	account bool
}

// NewProject makes an organization, a project in it and a full key. The project
// has the server's own limits.
func (s *Server) NewProject() *Project {
	s.t.Helper()
	return s.NewProjectIn(s.create("orgs", Object{"name": "test-" + rand.Text()})("id"))
}

// NewProjectIn makes a project and a full key in an existing organization.
func (s *Server) NewProjectIn(org string) *Project {
	s.t.Helper()
	project := s.create("projects", Object{"org_id": org, "name": "test-" + rand.Text()})("id")
	return (&Project{ID: project, OrgID: org, server: s}).NewKey("full")
}

// FirstProject returns the project that the first start made. Only its Key is set.
func (s *Server) FirstProject() *Project {
	s.t.Helper()
	key, err := os.ReadFile(filepath.Join(s.Config.Data, "first-key"))
	must(s.t, err)
	return &Project{Key: string(bytes.TrimSpace(key)), server: s}
}

// NewKey makes a key, and returns a client that uses it. Access is full or ingest.
func (p *Project) NewKey(access string) *Project {
	p.server.t.Helper()
	key := p.server.create("keys", Object{"project_id": p.ID, "access": access})
	return &Project{ID: p.ID, OrgID: p.OrgID, Key: key("key"), KeyID: key("id"), server: p.server}
}

// NewMember makes a member of the project's organization, and returns a client that uses their
// personal key.
func (p *Project) NewMember(email, role string) *Project {
	p.server.t.Helper()
	member := p.server.create("members", Object{"org_id": p.OrgID, "email": email, "role": role})("id")
	key := p.server.create("keys", Object{"project_id": p.ID, "member_id": member})
	return &Project{ID: p.ID, OrgID: p.OrgID, Key: key("key"), KeyID: key("id"), MemberID: member, server: p.server}
}

// WithKey returns a client of the same project that uses another secret, such as an access token.
func (p *Project) WithKey(secret string) *Project {
	return &Project{ID: p.ID, OrgID: p.OrgID, Key: secret, server: p.server}
}

// NewAccount makes a service account in the project's organization, and returns a client that
// uses it.
func (p *Project) NewAccount(scopes ...string) *Project {
	p.server.t.Helper()
	account := p.server.create("service-accounts", Object{"org_id": p.OrgID, "name": "test", "scopes": scopes})
	return &Project{ID: p.ID, OrgID: p.OrgID, Key: account("token"), KeyID: account("id"), server: p.server, account: true}
}

// create creates a record through the admin API, and returns a function that reads its text
// fields.
func (s *Server) create(collection string, fields Object) func(name string) string {
	s.t.Helper()
	made := s.Admin(http.MethodPost, "/admin/"+collection, fields)
	return func(name string) string {
		text, _ := made[name].(string)
		return text
	}
}

// Do sends a request with the project's key, as [Server.Do] does.
func (p *Project) Do(method, path string, body io.Reader, headers ...string) Response {
	p.server.t.Helper()
	if p.account {
		headers = append([]string{"x-project-id", p.ID}, headers...)
	}
	return p.server.Do(method, path, body, append([]string{"Authorization", "Bearer " + p.Key}, headers...)...)
}

// Client returns an HTTP client that adds the key to each request.
func (p *Project) Client() *http.Client { return &http.Client{Transport: p} }

// RoundTrip sends the request with the key.
func (p *Project) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+p.Key)
	if p.account {
		request.Header.Set("x-project-id", p.ID)
	}
	return p.server.Client.Transport.RoundTrip(request)
}

// Send ingests an OTLP trace request, in JSON or protobuf, which must succeed.
func (p *Project) Send(otlp []byte) {
	p.server.t.Helper()
	contentType := "application/x-protobuf"
	if bytes.HasPrefix(otlp, []byte("{")) {
		contentType = "application/json"
	}
	p.server.mustSucceed(p.Do(http.MethodPost, "/v1/traces", bytes.NewReader(otlp), "Content-Type", contentType))
}

// Call calls a tool, without a session, and returns the JSON in its result. A
// tool's own failure is returned like any result: it has an errorCode.
func (p *Project) Call(tool string, arguments Object) gjson.Result {
	p.server.t.Helper()
	response := p.PostCall(tool, arguments)
	text := gjson.GetBytes(response.Body, "result.content.0.text")
	if !text.Exists() {
		p.server.t.Fatalf("%s: HTTP %d: %s", tool, response.Status, response.Body)
	}
	return gjson.Parse(text.Str)
}

// PostCall calls a tool, without a session, and returns the response, whatever it is.
func (p *Project) PostCall(tool string, arguments Object) Response {
	p.server.t.Helper()
	const version = "2026-07-28"
	request := Object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": Object{
		"name":      tool,
		"arguments": arguments,
		"_meta":     Object{"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": Object{}},
	}}
	return p.Do(http.MethodPost, "/mcp", p.server.encode(request), "MCP-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", tool)
}
