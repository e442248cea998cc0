package clustered

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/receiver"
)

// A person is a member with one of each kind of credential.
type person struct {
	client.Member
	email  string
	signIn client.SignIn
	app    client.OAuthClient
	tokens client.Tokens
}

// whenAvailable returns the result of a request, which it repeats while the cluster is failing over.
func whenAvailable[T any](t *testing.T, ask func() (T, error)) (answer T) {
	t.Helper()
	must(t, retryWhileUnavailable(func() (err error) {
		answer, err = ask()
		return err
	}))
	return answer
}

// newPerson makes an editor who signs in and connects an OAuth client. Each step goes to the next
// node, starting with the one at first.
func (r testCluster) newPerson(project client.Project, first int) *person {
	t, p, step := r.t, new(person), first-1
	next := func() *process.Node {
		step++
		return r.Nodes[step%len(r.Nodes)]
	}
	p.Member = whenAvailable(t, func() (client.Member, error) {
		admin := adminAt(next().Server)
		p.email = fmt.Sprintf("person-%d-%d@example.com", first, step) // An attempt that got 503 may have taken the last.
		return withConn(admin, func(conn *client.Conn) (client.Member, error) {
			return conn.CreateMember(project.OrgID, project.ID, p.email, "editor")
		})
	})
	p.signIn = whenAvailable(t, client.Endpoint{Addr: next().Addr, Key: p.Key}.SignInToConsole)
	p.app = whenAvailable(t, func() (client.OAuthClient, error) { return client.RegisterOAuthClient(next().Addr, "Editor") })
	p.tokens = whenAvailable(t, func() (client.Tokens, error) {
		code, err := p.app.Consent(next().Addr, next().Addr, p.signIn, project.ID, client.FullAccess)
		if err != nil {
			return client.Tokens{}, err
		}
		tokens, err := p.app.Redeem(next().Addr, code)
		if err != nil {
			return tokens, err
		}
		return p.app.Refresh(next().Addr, tokens.Refresh)
	})
	return p
}

// access says which of a person's credentials a server accepts.
type access struct{ key, token, signIn bool }

var fullAccess = access{key: true, token: true, signIn: true}

// hasAccess checks each of the person's credentials at each server. It retries nothing but a 503, so
// a change must have applied everywhere by the time of its reply.
func (p *person) hasAccess(t *testing.T, want access, servers ...*process.Server) {
	t.Helper()
	accepts := func(refusal int, attempt func() error) bool {
		err := retryWhileUnavailable(attempt)
		hasStatus(t, p.email, err, http.StatusOK, refusal)
		return err == nil
	}
	for n, server := range servers {
		whoami := func(secret string) bool {
			session, err := client.OpenStateless(client.Endpoint{Addr: server.Addr, Key: secret})
			must(t, err)
			defer session.Close()
			return accepts(http.StatusUnauthorized, func() error { return session.Call("whoami", nil, client.Field("user_email", p.email)) })
		}
		got := access{whoami(p.Key), whoami(p.tokens.Access), accepts(http.StatusSeeOther, func() error {
			_, err := p.signIn.Page(server.Addr, "/console/grants")
			return err
		})}
		if got != want {
			t.Errorf("at server %d, %s has %+v, want %+v", n, p.email, got, want)
		}
	}
}

func (p *person) cannotRefresh(t *testing.T, server *process.Server) {
	t.Helper()
	hasStatus(t, "a refresh of an ended grant", retryWhileUnavailable(func() error {
		_, err := p.app.Refresh(server.Addr, p.tokens.Refresh)
		return err
	}), http.StatusBadRequest)
}

func (r testCluster) servers() (servers []*process.Server) {
	for _, node := range r.Nodes {
		servers = append(servers, node.Server)
	}
	return servers
}

func TestDeletingAMemberEndsTheirAccessOnEveryNodeBeforeTheReply(t *testing.T) {
	r := threeNodes(t)
	project := newProject(t, r.Nodes[0].Server)
	for n, node := range r.Nodes {
		p := r.newPerson(project, n)
		p.hasAccess(t, fullAccess, r.servers()...)
		var sessions []*client.Session
		for _, at := range r.Nodes {
			for _, secret := range []string{p.Key, p.tokens.Access} {
				sessions = append(sessions, openSession(t, client.Endpoint{Addr: at.Addr, Key: secret}))
			}
		}

		administer(t, node.Server, "DELETE /admin/members/"+p.ID, "")
		must(t, client.Field("sessions", "0")(statusOfProject(t, node, project)))
		p.hasAccess(t, access{}, r.servers()...)
		p.cannotRefresh(t, node.Server)
		for _, session := range sessions {
			hasStatus(t, "a call in a deleted member's session", retryWhileUnavailable(func() error { return session.Call("whoami", nil, client.AnyResult) }), http.StatusUnauthorized)
		}
	}
}

func TestPeopleGrantsAndAlertsSurviveARestartAndARestore(t *testing.T) {
	r := threeNodes(t)
	project := newProject(t, r.Nodes[0].Server)
	owner, others := r.owner(project)

	// One person keeps everything, one signs out and revokes their grant, and one is deleted.
	stays, leaves, deleted := r.newPerson(project, 0), r.newPerson(project, 1), r.newPerson(project, 2)
	must(t, retryWhileUnavailable(func() error { return leaves.signIn.SignOut(others[0].Addr) }))
	must(t, retryWhileUnavailable(func() error { return leaves.app.Revoke(others[1].Addr, leaves.tokens.Refresh) }))
	administer(t, others[0].Server, "DELETE /admin/members/"+deleted.ID, "")
	checkPeople := func(servers ...*process.Server) {
		t.Helper()
		stays.hasAccess(t, fullAccess, servers...)
		leaves.hasAccess(t, access{key: true}, servers...)
		deleted.hasAccess(t, access{}, servers...)
		leaves.cannotRefresh(t, servers[0])
		deleted.cannotRefresh(t, servers[0])
	}
	checkPeople(r.servers()...)

	hooks, err := receiver.Start()
	must(t, err)
	defer hooks.Close()
	alert := gjson.Parse(administer(t, others[0].Server, "POST /admin/alerts", fmt.Sprintf(`{"project_id":%q,"url":%q}`, project.ID, hooks.URL())))
	must(t, hooks.SetSecret(alert.Get("secret").Str))
	var events []checks.Event
	draftFix := func(server *process.Server) {
		fix := call(t, client.Endpoint{Addr: server.Addr, Key: stays.tokens.Access}, "triage_create", client.Params{"title": "Slow tool", "root_cause": "No timeout"})
		events = append(events, checks.Event{Type: "fix.drafted", Fix: fix.Get("triage_id").Str})
	}
	awaitEvents := func() {
		t.Helper()
		eventually(t, func() error { return checks.Alerts(events, hooks.Webhooks()) })
	}
	for _, server := range r.servers() {
		draftFix(server)
	}
	awaitEvents()

	// This event is still waiting when the backup is taken, and when the nodes are killed.
	must(t, hooks.SetMode(receiver.Down))
	draftFix(others[1].Server)
	auditLog := func(server *process.Server) string {
		return administer(t, server, "GET /admin/audit?limit=100&org_id="+project.OrgID, "")
	}
	logged := auditLog(owner.Server)
	for _, want := range [][2]string{
		{"sign_in", stays.email}, {"grant.create", stays.email}, {"triage_create", stays.email}, {"sign_out", leaves.email},
		{"grant.revoke", ""}, {"member.delete", ""}, {"alert.create", ""},
	} {
		if !slices.ContainsFunc(gjson.Get(logged, "items").Array(), func(entry gjson.Result) bool {
			return entry.Get("action").Str == want[0] && (want[1] == "" || entry.Get("actor.email").Str == want[1])
		}) {
			t.Errorf("the audit log has no %v: %s", want, logged)
		}
	}
	checkAuditLog := func(servers ...*process.Server) {
		t.Helper()
		for n, server := range servers {
			if got := auditLog(server); got != logged {
				t.Errorf("the audit log at server %d is\n%s\nwant\n%s", n, got, logged)
			}
		}
	}
	checkAuditLog(r.servers()...)
	restored, err := process.New(shared.Spec)
	must(t, err)
	defer restored.Close()
	backUpAndRestore(t, others[0].Server, restored)

	for _, node := range r.Nodes {
		node.Kill()
	}
	must(t, hooks.SetMode(receiver.Healthy))
	must(t, process.StartNodes(t.Context(), r.Nodes...))
	awaitEvents() // No request has touched the project since the restart.
	checkPeople(r.servers()...)
	checkAuditLog(r.servers()...)
	whenAvailable(t, func() (client.Tokens, error) { return stays.app.Refresh(others[1].Addr, stays.tokens.Refresh) })

	// The restored server has the waiting event too, and sends it again with the same id.
	administer(t, owner.Server, "DELETE /admin/alerts/"+alert.Get("id").Str, "")
	before := len(hooks.Webhooks())
	must(t, restored.Restart(t.Context()))
	eventually(t, func() error {
		resent := slices.DeleteFunc(hooks.Webhooks()[before:], func(w checks.Webhook) bool { return w.Event != events[len(events)-1] })
		return checks.Alerts(events[len(events)-1:], resent)
	})
	checkPeople(restored)
	checkAuditLog(restored)
	stays.tokens = whenAvailable(t, func() (client.Tokens, error) { return stays.app.Refresh(restored.Addr, stays.tokens.Refresh) })
	draftFix(restored)
	awaitEvents()
}
