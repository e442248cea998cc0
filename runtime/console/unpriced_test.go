package console_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestAnUnknownCostIsNotShownAsZero(t *testing.T) {
	admin := start(t).signedInAs(servertest.AdminToken)
	project := admin.server.NewProject()
	call := object{"name": "chat", "kind": "LLM", "start_time": time.Now(), "attributes": object{"model": "house-7", "llm.token_count.prompt": 500}}
	id := project.Call("log_trace", object{"workflow_name": "support", "spans": []object{call}}).Get("trace_id").Str
	for _, path := range []string{"/", "/traces", "/traces/" + id} {
		page := admin.get(base(project) + path)
		admin.expectPage(page, http.StatusOK, ">1 unpriced<")
		equal(t, path+" showing a bare zero", strings.Contains(string(page.Body), ">$0.00<"), false)
	}

	admin.server.Restart() // Status names the models of a project that is not running.
	admin = admin.signedInAs(servertest.AdminToken)
	admin.expectPage(admin.get("/console/runtime"), http.StatusOK, "house-7", "--prices")

	path := filepath.Join(t.TempDir(), "prices.json")
	equal(t, "the error", os.WriteFile(path, []byte(`{"house-7": {"input": 1, "output": 1}}`), 0o600), nil)
	admin.server.Config.Prices = []string{path}
	admin.server.Restart()
	equal(t, "status naming a model that now has a price", strings.Contains(string(admin.signedInAs(servertest.AdminToken).get("/console/runtime").Body), "house-7"), false)
}
