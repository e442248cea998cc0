package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestTheAuditLogSaysWhoChangedWhatAndHoldsNoTraceText(t *testing.T) {
	s := servertest.Start(t, "--tools=all")
	project := s.NewProject()
	dana := project.NewMember("dana@example.com", "editor")
	trace := dana.Call("log_trace", servertest.Object{"workflow_name": "chat", "input": "a private remark"}).Get("trace_id").Str
	fix := dana.Call("triage_create", servertest.Object{
		"title": "Slow", "root_cause": "It said a private remark.", "recommended_action_md": "Hurry.", "linked_trace_ids": []string{trace},
	}).Get("id").Str
	accept := servertest.Object{"triage_id": fix, "user_email": "cto@example.com"}
	if code := dana.Call("triage_accept", accept).Get("errorCode").Str; code != "permission_denied" {
		t.Errorf("signing as someone else gave %q", code)
	}
	project.Call("triage_dismiss", servertest.Object{"triage_id": fix, "user_email": "dana@example.com"})
	s.Restart()

	log := s.Do(http.MethodGet, "/admin/audit?org_id="+project.OrgID, nil, "Authorization", "Bearer "+servertest.AdminToken).Body
	for path, want := range map[string]string{
		"items.#.action": `["triage_dismiss","triage_create","log_trace","key.create","member.create","key.create","project.create","org.create"]`,
		"items.0.[actor.id,actor.email,actor.claimed_email,target]": fmt.Sprintf(`[%q,"dana@example.com",%q]`, project.KeyID, fix),
		"items.1.[actor.id,actor.email,project_id]":                 fmt.Sprintf(`[%q,"dana@example.com",%q]`, dana.MemberID, project.ID),
		"items.0.actor.email":                                       "",
	} {
		if got := gjson.GetBytes(log, path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	if bytes.Contains(log, []byte("private")) {
		t.Errorf("the log holds a trace's text: %s", log)
	}
}
