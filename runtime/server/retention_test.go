package server_test

import (
	"bytes"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/runtime/server"
	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestAnExpiredTraceStaysExpiredWithoutTheFlag(t *testing.T) {
	s := servertest.Start(t, "--retention", "100ms", "--calls-per-minute", "100000")
	project := s.NewProject()
	a := newAgent(t, s, project)
	expired := object{"trace_id": a.call("log_trace", object{"workflow_name": "brief"}).Get("trace_id").Str}
	a.await("get_trace_context", expired, func(r gjson.Result) bool { return r.Get("errorCode").Str == "not_found" })
	equal(t, "the shown expiry", s.Admin(http.MethodGet, "/admin/projects/"+project.ID, nil)["expiry"], nil)

	restored := filepath.Join(t.TempDir(), "restored")
	backup := s.Do(http.MethodGet, "/admin/backup", nil, "Authorization", "Bearer "+servertest.AdminToken)
	must(t, server.Restore(t.Context(), bytes.NewReader(backup.Body), restored))

	for _, data := range []string{s.Config.Data, restored} {
		s.Config.Data, s.Config.Retention = data, 0
		s.Restart()
		a = newAgent(t, s, project)
		_, code := a.try("get_trace_context", expired)
		equal(t, "the expired trace", code, "not_found")
		a.call("log_trace", object{"workflow_name": "kept"})
		equal(t, "the traces found", a.call("search_traces", nil).Get("total").Int(), 1)
	}
}
