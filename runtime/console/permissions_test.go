package console_test

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/runtime/console"
	"github.com/callboard/callboard/runtime/oauth"
	"github.com/callboard/callboard/runtime/server/servertest"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
)

// right is how much a credential may do through one interface. Each includes those before it.
type right int

const (
	nothing right = iota
	read
	write
	manage
	operate
)

// A holder is one credential, with its rights over tools, the admin API and the console.
type holder struct {
	name string
	*servertest.Project
	tools, admin, console right
}

// adminRoutes has the right that each request to the admin API needs.
var adminRoutes = map[string]right{
	`GET status`: operate, `GET backup`: operate, `GET audit?org_id=$org`: manage,
	`GET orgs/$org`: manage, `PATCH orgs/$org {"name":"$unique"}`: manage, `POST orgs {"name":"$unique"}`: operate,
	`PATCH orgs/$org {"limits":{"sessions":900}}`: operate, `PATCH projects/$spare {"limits":{"sessions":900}}`: operate,
	`GET projects/$spare`: manage, `PATCH projects/$spare {"repo":"a/b"}`: manage, `DELETE projects/$spare`: manage,
	`POST projects {"org_id":"$org","name":"$unique"}`: manage, `DELETE projects/$project/traces?user_id=nobody`: manage,
	`GET keys/$key`: manage, `DELETE keys/$key`: manage, `POST keys {"project_id":"$project"}`: manage,
	`POST keys {"project_id":"$project","member_id":"$member"}`: manage,
	`GET members/$member`: manage, `PATCH members/$member {"role":"admin"}`: manage, `DELETE members/$member`: manage,
	`POST members {"org_id":"$org","email":"$unique@example.com"}`: manage,
	`GET service-accounts/$account`:                                manage, `PATCH service-accounts/$account {"name":"b"}`: manage, `DELETE service-accounts/$account`: manage,
	`POST service-accounts {"org_id":"$org","name":"a","scopes":["traces:read"]}`: manage,
	`GET alerts/$alert`: manage, `PATCH alerts/$alert {"min_severity":"low"}`: manage, `DELETE alerts/$alert`: manage,
	`POST alerts {"project_id":"$project","url":"$receiver"}`: manage, `POST alerts/$alert/test`: manage, `GET alerts/$alert/deliveries`: manage,
	`GET grants/$grant`: manage, `DELETE grants/$grant`: manage,
}

// A consoleAction is a page, or a form of it with its fields.
type consoleAction struct {
	needs right
	// id fills in the path's {id}.
	id, query, fields string
}

const projectPages = "/console/p/{project}"

// consoleActions has every page and form, as console.Actions names them.
var consoleActions = map[string]consoleAction{
	"/console/projects": {needs: read}, "/console/projects#": {needs: manage, fields: "name=$unique&org_id=$org"},
	"/console/grants": {needs: read}, "/console/grants#": {needs: manage, fields: "id=$grant"},
	"/console/audit": {needs: manage}, "/console/runtime": {needs: operate}, "/console/o/{org}": {needs: manage},
	"/console/o/{org}#organization": {needs: manage, fields: "id=$org&name=$unique&shown.name=$orgname"},
	"/console/o/{org}#member":       {needs: manage, fields: "id=$member&action=delete"},
	"/console/o/{org}#account":      {needs: manage, fields: "id=$account&action=delete"},

	projectPages + "/{$}": {needs: read}, projectPages + "/settings": {needs: read},
	projectPages + "/settings#key":     {needs: manage, fields: "name=laptop"},
	projectPages + "/settings#project": {needs: manage, fields: "id=$spare&repo=a/b"},
	projectPages + "/traces":           {needs: read}, projectPages + "/traces/{id}": {needs: read, id: "$trace"},
	projectPages + "/detections": {needs: read}, projectPages + "/detections/{id}": {needs: read, id: "$detection"},
	projectPages + "/incidents": {needs: read}, projectPages + "/incidents/{id}": {needs: read, id: "$incident"},
	projectPages + "/fixes": {needs: read}, projectPages + "/fixes/{id}": {needs: read, id: "$fix"},
	projectPages + "/fixes/{id}#":         {needs: write, id: "$fix", fields: "action=archived&user_email=" + email},
	projectPages + "/traces/{id}#rating":  {needs: write, id: "$trace", fields: "id=$trace&rating=good&comment=$unique"},
	projectPages + "/conversation":        {needs: read, query: "session_id=chat&after=$trace"},
	projectPages + "/conversation#rating": {needs: write, fields: "id=$trace&rating=bad&comment=$unique"},
	projectPages + "/compare":             {needs: read, query: "trace=$trace&trace=$trace"},
	projectPages + "/conversations":       {needs: read}, projectPages + "/users": {needs: read}, projectPages + "/suggestions": {needs: read},
	projectPages + "/explore": {needs: read}, projectPages + "/explore.csv": {needs: read}, projectPages + "/explain": {needs: read},
	projectPages + "/detections/new":            {needs: read},
	projectPages + "/detections/new#detection":  {needs: write, fields: "display_name=$unique&group_id=$group&type=pii"},
	projectPages + "/detections/{id}#detection": {needs: write, id: "$detection", fields: "description=$unique"},
	projectPages + "/detections/{id}#state":     {needs: write, id: "$detection", fields: "action=delete"},
	projectPages + "/alerts":                    {needs: manage}, projectPages + "/alerts#alert": {needs: manage, fields: "url=$receiver"},
	projectPages + "/alerts/{id}":       {needs: manage, id: "$alert"},
	projectPages + "/alerts/{id}#alert": {needs: manage, id: "$alert", fields: "id=$alert&action=delete"},
	projectPages + "/alerts/{id}#test":  {needs: manage, id: "$alert"},
}

// Every tool, admin route and console action is tried with every credential, on the credential's
// own organization and on another.
func TestEachCredentialDoesWhatItsRoleAllowsAndNoMore(t *testing.T) {
	v := start(t, "--calls-per-minute=1000000", "--allow-outbound=127.0.0.1")
	own, other := newTenant(v, "ours"), newTenant(v, "confidential")
	editor := own.NewMember(email, "editor")
	other.NewMember(email, "admin") // An address has a role in each organization.
	admin, viewer := own.NewMember("admin@example.com", "admin"), own.NewMember("viewer@example.com", "viewer")
	granted := func(by *servertest.Project, access client.Access) *servertest.Project {
		return own.WithKey(authorize(v, by.Key, own.ID, access))
	}
	for _, h := range []holder{
		{"the admin token", own.WithKey(servertest.AdminToken), nothing, operate, operate},
		{"an admin's key", admin, write, manage, manage},
		{"an editor's key", editor, write, nothing, write},
		{"a viewer's key", viewer, read, nothing, read},
		{"a project key", own.Project, write, nothing, write},
		{"an ingest key", own.NewKey("ingest"), nothing, nothing, nothing},
		{"a service account", own.NewAccount("traces:read", "analytics:read", "detections:read", "incidents:read"), read, nothing, nothing},
		{"an admin's token", granted(admin, client.FullAccess), write, nothing, nothing},
		{"an editor's read-only token", granted(editor, client.ReadAccess), read, nothing, nothing},
		{"a viewer's token", granted(viewer, client.FullAccess), read, nothing, nothing},
		{"a project key's token", granted(own.Project, client.FullAccess), write, nothing, nothing},
		{"no credential", own.WithKey(""), nothing, nothing, nothing},
	} {
		h.tryTools(t, other)
		h.tryAdminRoutes(t, own, other)
		h.tryConsole(t, own, other)
	}
}

// tryTools calls each tool with the ids of another organization's records.
func (h holder) tryTools(t *testing.T, other *tenant) {
	arguments := object{"session_id": "chat", "version_no": 1, "status": "archived", "question": "Good?", "response": object{"value": true}, "enabled": false}
	for name, id := range map[string]string{"trace_id": "$trace", "other_trace_id": "$trace", "triage_id": "$fix", "detection_id": "$detection", "incident_id": "$incident", "project_id": "$project"} {
		arguments[name] = other.expand(id)
	}
	before := other.changes()
	for _, tool := range catalog.All() {
		allowed := h.tools >= write || h.tools == read && tool.Effect == tools.Reads
		if tool.Set == tools.Operations || h.name == "a service account" && tool.Scopes == 0 && !tool.Open {
			allowed = false
		}
		body := h.PostCall(tool.Name, arguments).Body
		result := gjson.GetBytes(body, "result.content.0.text")
		ran := result.Exists() && gjson.Get(result.Str, "errorCode").Str != "permission_denied"
		if ran != allowed || bytes.Contains(body, []byte(other.secret)) {
			t.Errorf("%s, which is allowed %s: %t, got %.300s", h.name, tool.Name, allowed, body)
		}
	}
	equal(t, "the other organization's changes after the tools of "+h.name, other.changes(), before)
}

// try makes a request about the holder's own organization and about another, and checks that it
// succeeds only if the holder has the right.
func (h holder) try(t *testing.T, request string, has, needs right, own, other *tenant, send func(request string) (succeeded bool, body []byte)) {
	for _, about := range []*tenant{own, other} {
		allowed := has >= needs && (about == own || has == operate)
		if about == other && !strings.Contains(strings.ReplaceAll(request, "$unique", ""), "$") {
			continue
		}
		expanded := about.expand(request)
		before := about.changes()
		succeeded, body := send(expanded)
		if succeeded != allowed || has != operate && bytes.Contains(body, []byte(other.secret)) {
			t.Errorf("%s, which is allowed %q on %s: %t, got %.200q", h.name, expanded, about.secret, allowed, body[max(0, bytes.Index(body, []byte("<main"))):])
		}
		if allowed {
			about.forget(request)
		} else if about.changes() != before {
			t.Errorf("%s changed %s with %q", h.name, about.secret, request)
		}
	}
}

func (h holder) tryAdminRoutes(t *testing.T, own, other *tenant) {
	for request, needs := range adminRoutes {
		h.try(t, request, h.admin, needs, own, other, func(request string) (bool, []byte) {
			parts := append(strings.SplitN(request, " ", 3), "")
			response := h.Do(parts[0], "/admin/"+parts[1], strings.NewReader(parts[2]))
			return response.Status/100 == 2, response.Body
		})
	}
	for _, list := range strings.Fields("orgs projects keys members service-accounts grants alerts audit") {
		for _, query := range []string{"", "?org_id=" + other.OrgID} {
			if body := h.Do(http.MethodGet, "/admin/"+list+query, nil).Body; h.admin != operate && bytes.Contains(body, []byte(`"`+other.OrgID)) {
				t.Errorf("%s lists another organization's %s: %.300s", h.name, list, body)
			}
		}
	}
}

func (h holder) tryConsole(t *testing.T, own, other *tenant) {
	v := own.browser
	if h.console > nothing {
		v = v.signedInAs(h.Key)
	} else {
		v.expectPage(v.post("/console/login", url.Values{"secret": {h.Key}}), http.StatusUnauthorized)
	}
	for _, name := range console.Actions() {
		action, listed := consoleActions[name]
		if !listed {
			if !slices.Contains([]string{"/console/", "/console/{$}", oauth.AuthorizePath, oauth.AuthorizePath + "#"}, name) {
				t.Errorf("%s is not tried", name)
			}
			continue
		}
		request := strings.NewReplacer("{project}", "$project", "{org}", "$org", "{$}", "", "{id}", action.id).Replace(name)
		if action.query != "" {
			request += "?" + action.query
		}
		request += " " + action.fields
		h.try(t, request, h.console, action.needs, own, other, func(request string) (bool, []byte) {
			target, fields, _ := strings.Cut(request, " ")
			path, formName, isForm := strings.Cut(target, "#")
			if !isForm {
				response := v.get(path)
				return response.Status == http.StatusOK, response.Body
			}
			form, _ := url.ParseQuery(fields + "&form=" + formName)
			if h.MemberID != "" {
				form.Del("user_email")
			}
			response := v.post(path, form)
			return response.Status == http.StatusSeeOther, response.Body
		})
	}
}
