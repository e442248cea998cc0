package sweepsuite

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// One member in so many has granted access to an OAuth client.
	grantEvery = 5
	// scriptUser is who the tool script acts as. An organization that has members must have this one.
	scriptUser = "sweep@example.com"
)

func newEmail() string { return strings.ToLower(rand.Text()) + "@example.com" }

// addMembers gives a project's organization members with personal keys, and some of them a grant.
// Each of those records is also an entry of the audit log.
func (s *fixture) addMembers(p *project, count int) error {
	for n := range count {
		email := newEmail()
		if n == 0 {
			email = scriptUser
		}
		member, err := s.adminConn.CreateMember(p.OrgID, p.ID, email, "editor")
		if err == nil && n%grantEvery == 0 {
			_, _, err = member.Authorize(p.ID, client.FullAccess)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// timeJSON times a request whose body is JSON, or empty if body is nil. A route is a method and a
// path. The reply is valid until the connection's next request.
func (s *fixture) timeJSON(conn *client.Conn, op operation, route string, body any) (reply []byte, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = wire.Marshal(body); err != nil {
			return nil, err
		}
	}
	err = s.time(op, "http", func() (err error) {
		reply, err = conn.Do(route, encoded, "Content-Type: "+client.JSON)
		return err
	})
	return reply, err
}

// An adminStep is one request of the admin API. In its route, {id} stands for the id that an
// earlier step found.
type adminStep struct {
	route, variant, query string
	body                  any
	// idPath, if set, is where the reply has the id for the next steps.
	idPath string
	// wantPath, if set, is a gjson path that the reply must have.
	wantPath string
}

// adminSteps returns requests that create, read, change and delete a member and an alert, that
// read and delete the project's oldest grant, and that read the audit log.
func (s *fixture) adminSteps(p *project) []adminStep {
	email, inOrg, inProject := newEmail(), "?org_id="+p.OrgID, "?project_id="+p.ID
	monitor := client.Params{"measure": "error_rate", "window": "1d", "above": 0.99}
	return []adminStep{
		{route: "POST /admin/members", body: client.Params{"org_id": p.OrgID, "email": email}, idPath: "id"},
		{route: "GET /admin/members", query: inOrg, wantPath: "items.0"},
		{route: "GET /admin/members", variant: "by email", query: inOrg + "&email=" + email, wantPath: "items.0"},
		{route: "GET /admin/members/{id}"},
		{route: "PATCH /admin/members/{id}", body: client.Params{"role": "admin", "expected": client.Params{"role": "editor"}}},
		{route: "DELETE /admin/members/{id}"},

		{route: "POST /admin/alerts", body: client.Params{"project_id": p.ID, "url": s.receiver.URL, "monitor": monitor}, idPath: "id"},
		{route: "GET /admin/alerts", query: inProject, wantPath: "items.0"},
		{route: "GET /admin/alerts/{id}"},
		{route: "PATCH /admin/alerts/{id}", body: client.Params{"min_severity": "high"}},
		{route: "POST /admin/alerts/{id}/test", wantPath: `[@this].#(outcome=="delivered")`},
		{route: "GET /admin/alerts/{id}/deliveries", wantPath: "items.0"},
		{route: "DELETE /admin/alerts/{id}"},

		{route: "GET /admin/grants", query: inProject, idPath: "items.0.id"},
		{route: "GET /admin/grants/{id}"},
		{route: "DELETE /admin/grants/{id}"},

		{route: "GET /admin/audit", query: inOrg, wantPath: "items.0"},
		{route: "GET /admin/audit", variant: "a rare action", query: inOrg + "&action=org.create", wantPath: "items.0"},
		{route: "GET /admin/status"},
	}
}

// timeAdminRoutes times the admin API's routes for members, alerts, grants and the audit log.
func (s *fixture) timeAdminRoutes(context.Context) error {
	p := s.nextProject()
	if _, _, err := p.Authorize(p.ID, client.FullAccess); err != nil { // It makes up for the grant that is deleted.
		return err
	}
	var id string
	for _, step := range s.adminSteps(p) {
		reply, err := s.timeJSON(s.adminConn, operation{step.route, step.variant}, strings.Replace(step.route, "{id}", id, 1)+step.query, step.body)
		if err != nil {
			return err
		}
		if step.idPath != "" {
			id = gjson.GetBytes(reply, step.idPath).Str
		}
		if step.wantPath != "" && !gjson.GetBytes(reply, step.wantPath).Exists() {
			return fmt.Errorf("%s has nothing at %s: %.300s", step.route, step.wantPath, reply)
		}
	}
	return nil
}
