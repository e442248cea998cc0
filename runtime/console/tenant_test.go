package console_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/server/servertest"
)

// A tenant is an organization with one project, which makes records for requests to name.
type tenant struct {
	*servertest.Project
	browser browser
	// secret is in all that the project stores, and must reach nobody else.
	secret   string
	receiver string
	made     map[string]string
}

func newTenant(v browser, secret string) *tenant {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	v.t.Cleanup(receiver.Close)
	project := v.server.NewProject()
	return &tenant{project, v, secret, receiver.URL, map[string]string{"org": project.OrgID, "project": project.ID, "receiver": receiver.URL}}
}

// expand replaces each $name in a text with the id of a record, which it makes if there is none.
// $unique is new each time.
func (n *tenant) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if name == "unique" {
			return strings.ToLower(rand.Text())
		}
		if n.made[name] == "" {
			n.made[name] = n.create(name)
		}
		if n.made[name] == "" {
			n.browser.t.Fatalf("no $%s was made", name)
		}
		return n.made[name]
	})
}

// forget drops the records that a request may have changed or deleted, so that the next gets new ones.
func (n *tenant) forget(request string) {
	for name := range n.made {
		if strings.Contains(request, "$"+name) && !slices.Contains([]string{"org", "project", "receiver", "trace", "incident"}, name) {
			delete(n.made, name)
		}
	}
}

func (n *tenant) create(kind string) string {
	server, name := n.browser.server, n.expand(n.secret+"$unique")
	record := func(collection string, fields object) string {
		return server.Admin(http.MethodPost, "/admin/"+collection, fields)["id"].(string)
	}
	switch kind {
	case "orgname":
		return url.QueryEscape(server.Admin(http.MethodGet, "/admin/orgs/"+n.OrgID, nil)["name"].(string))
	case "spare":
		return record("projects", object{"org_id": n.OrgID, "name": n.secret})
	case "key":
		return record("keys", object{"project_id": n.ID, "name": name})
	case "member":
		return record("members", object{"org_id": n.OrgID, "email": name + "@example.com"})
	case "account":
		return record("service-accounts", object{"org_id": n.OrgID, "name": name, "scopes": []string{"traces:read"}})
	case "alert":
		return record("alerts", object{"project_id": n.ID, "name": name, "url": n.receiver})
	case "grant":
		authorize(n.browser, servertest.AdminToken, n.ID, client.FullAccess)
		grants := server.Admin(http.MethodGet, "/admin/grants?project_id="+n.ID, nil)["items"].([]any)
		return slices.MaxFunc(grants, func(a, b any) int {
			return strings.Compare(a.(object)["created_at"].(string), b.(object)["created_at"].(string))
		}).(object)["id"].(string)
	case "trace":
		failed := object{"name": name, "status_code": "ERROR", "start_time": wire.Now()}
		return n.Call("log_trace", object{"workflow_name": n.secret, "input": name, "session_id": "chat", "spans": []object{failed}}).Get("trace_id").Str
	case "incident":
		n.expand("$trace")
		return n.Call("list_incidents", nil).Get("incidents.0.incident_id").Str
	case "group":
		return n.Call("list_detection_groups", nil).Get("groups.0.id").Str
	case "detection":
		return n.Call("create_detection", object{"display_name": name, "group_id": n.expand("$group"), "type": "regex", "config": object{"output_pattern": name}}).Get("id").Str
	case "fix":
		return n.Call("triage_create", object{
			"title": name, "root_cause": name, "recommended_action_md": name, "linked_trace_ids": []string{n.expand("$trace")}, "user_email": email,
		}).Get("id").Str
	}
	n.browser.t.Fatalf("no record is called $%s", kind)
	return ""
}

// changes counts the entries of the organization's audit log.
func (n *tenant) changes() any {
	return n.browser.server.Admin(http.MethodGet, "/admin/audit?limit=1&org_id="+n.OrgID, nil)["total"]
}

// authorize returns an OAuth access token, which the holder of a secret has consented to.
func authorize(v browser, secret, project string, access client.Access) string {
	v.t.Helper()
	_, tokens, err := client.Endpoint{Addr: v.server.Addr().String(), Key: secret}.Authorize(project, access)
	if err != nil {
		v.t.Fatal(err)
	}
	return tokens.Access
}
