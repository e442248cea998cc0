package admin

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
)

// api has one organization and one project. In requests, $org and $project are their ids.
type api struct {
	*testing.T
	handler http.Handler
	log     strings.Builder
	ids     []string
}

func newAPI(t *testing.T) *api {
	store, err := persistence.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	dir, err := directory.Open(store)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Close() })
	a := &api{T: t}
	a.handler = Handler(New(Config{Directory: dir, Status: func() any { return map[string]int{"sessions": 4} }, Log: slog.New(slog.NewTextHandler(&a.log, nil))}), nil, slog.New(slog.DiscardHandler))
	a.create("$org", `orgs {"name":"acme"}`)
	a.create("$project", `projects {"org_id":"$org","name":"shop"}`)
	return a
}

// do sends "METHOD path body", which must be answered with the status.
func (a *api) do(status int, request string) gjson.Result {
	a.Helper()
	parts := strings.SplitN(strings.NewReplacer(a.ids...).Replace(request)+" ", " ", 3)
	response := httptest.NewRecorder()
	a.handler.ServeHTTP(response, httptest.NewRequest(parts[0], "/admin/"+parts[1], strings.NewReader(parts[2])))
	if response.Code != status {
		a.Errorf("%.200s: got %d %s, want %d", request, response.Code, response.Body, status)
	}
	return gjson.Parse(response.Body.String())
}

func (a *api) create(alias, request string) gjson.Result {
	a.Helper()
	made := a.do(201, "POST "+request)
	a.ids = append(a.ids, alias, made.Get("id").Str)
	return made
}

func (a *api) shows(request, path, want string) {
	a.Helper()
	if got := a.do(200, request).Get(path).Raw; got != want {
		a.Errorf("%s: %s is %s, want %s", request, path, got, want)
	}
}

func TestPatchMergesLimitsAndNullClears(t *testing.T) {
	a := newAPI(t)
	a.shows(`PATCH projects/$project {"limits":{"sessions":2,"storage_bytes":5},"retention":"720h"}`, "[name,tier,retention]", `["shop","free","30d"]`)
	a.shows(`PATCH projects/$project {"limits":{"calls_per_minute":9,"sessions":null},"retention":null}`, "[limits,retention]", `[{"calls_per_minute":9,"storage_bytes":5}]`)
	a.shows("PATCH projects/$project \ufeff{\"limits\":null}", "limits", `{}`)
}

func TestOnlyAnOmittedGrantMeansAll(t *testing.T) {
	a := newAPI(t)
	a.create("$all", `service-accounts {"org_id":"$org","name":"all"}`)
	a.create("$none", `service-accounts {"org_id":"$org","name":"none","scopes":[],"project_ids":[]}`)
	a.shows("GET service-accounts/$all", "[scopes.#,project_ids]", `[4,null]`)
	a.shows(`PATCH service-accounts/$none {"name":"still"}`, "[scopes,project_ids]", `[[],[]]`)
	a.shows("GET service-accounts?project_id=$project", "items.#.name", `["all"]`)
	a.shows(`PATCH service-accounts/$all {"scopes":["traces:read"]}`, "scopes", `["traces:read"]`)
}

func TestASecretIsShownOnceAndEachChangeIsLogged(t *testing.T) {
	a := newAPI(t)
	secret := a.create("$key", `keys {"project_id":"$project"}`).Get("key").Str
	a.shows("GET keys/$key", "@keys", `["id","org_id","name","created_at","last_used_at","project_id","access","member_id"]`)
	a.do(404, "DELETE service-accounts/$key")
	a.do(204, "DELETE keys/$key")
	a.do(404, "GET keys/$key")
	if log := a.log.String(); !strings.HasPrefix(secret, "cbk_") || strings.Contains(log, secret) || strings.Count(log, "kind=key") != 2 {
		t.Errorf("secret %q, log:\n%s", secret, log)
	}
}

func TestListsAreFilteredAndPaged(t *testing.T) {
	a := newAPI(t)
	a.create("$other", `orgs {"name":"other"}`)
	for i := range 5 {
		a.do(201, fmt.Sprintf(`POST projects {"org_id":"$other","name":"p%d"}`, i))
	}
	a.shows("GET projects", "total", "6")
	last := a.do(200, "GET projects?org_id=$other").Get("items.4.id").Raw
	a.shows("GET projects?org_id=$other&limit=2&offset=3", "[total,items.#,items.1.id]", "[5,2,"+last+"]")
	a.shows("GET projects?offset=99", "items", "[]")
	a.shows("GET status", "sessions", "4")
}

func TestRefusalsNameTheCause(t *testing.T) {
	a := newAPI(t)
	a.create("$other", `orgs {"name":"other"}`)
	a.create("$ann", `members {"org_id":"$org","email":"ann@example.com"}`)
	for _, refusal := range []struct {
		status         int
		request, cause string
	}{
		{400, `POST orgs`, "JSON object"},
		{400, `POST orgs {"name":" "}`, "name is required"},
		{400, `POST orgs {"name":7}`, "name must be a string"},
		{400, `POST orgs {"name":"a\u001b[2J"}`, "control characters"},
		{400, `POST orgs {"name":"a","id":"$org"}`, `"id" cannot be set`},
		{400, `POST orgs {"name":"a","limits":{"calls_per_minute":1}}`, "only limits.sessions"},
		{413, `POST orgs ` + strings.Repeat(" ", maxBodyBytes), "1 MiB"},
		{400, `POST projects {"name":"a"}`, "org_id is required"},
		{400, `POST projects {"name":"a","org_id":"acme"}`, "org_id must be a UUID"},
		{404, `POST projects {"name":"a","org_id":"$project"}`, "no organization"},
		{400, `PATCH projects/$project {"org_id":"$other"}`, "cannot be set"},
		{400, `PATCH projects/$project {"limits":{"session":1}}`, "limits.session"},
		{400, `PATCH projects/$project {"limits":{"sessions":0}}`, "at least 1"},
		{400, `PATCH projects/$project {"limits":{"sessions":1.5}}`, "limits.sessions must be a whole number"},
		{400, `PATCH projects/$project {"limits":3}`, "must be an object"},
		{400, `PATCH projects/$project {"retention":"soon"}`, "such as 30d"},
		{400, `PATCH projects/$project {"retention":30}`, `such as "30d"`},
		{400, `POST keys {"project_id":"$project","access":"account"}`, "access is"},
		{400, `POST members {"org_id":"$org","email":"Ann <ann@example.com>"}`, "must be an address"},
		{409, `POST members {"org_id":"$org","email":"ANN@example.com"}`, "already"},
		{400, `POST service-accounts {"org_id":"$org","name":"a","scopes":["root"]}`, "traces:read"},
		{400, `POST service-accounts {"org_id":"$org","name":"a","project_ids":null}`, "cannot be null"},
		{400, `POST service-accounts {"org_id":"$org","name":"a","project_ids":"all"}`, "list of UUIDs"},
		{400, `POST service-accounts {"org_id":"$other","name":"a","project_ids":["$project"]}`, "has no project"},
		{400, `GET keys?limit=-1`, "limit must be"},
		{400, `GET keys?project=$project`, "no parameter"},
		{404, `GET orgs/acme`, "UUID"},
		{404, `GET nothing`, "no such path"},
		{405, `POST members/$ann {}`, "DELETE, GET, PATCH"},
	} {
		if got := a.do(refusal.status, refusal.request).Get("error").Str; !strings.Contains(got, refusal.cause) {
			t.Errorf("%.100s: %q does not say %q", refusal.request, got, refusal.cause)
		}
	}
}
