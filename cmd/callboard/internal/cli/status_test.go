package cli

import (
	"testing"
	"time"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestStatusNamesTheUnpricedModels(t *testing.T) {
	s := servertest.Start(t)
	t.Setenv("CALLBOARD_URL", s.URL())
	t.Setenv("CALLBOARD_ADMIN_TOKEN", servertest.AdminToken)
	project := s.NewProject()
	call := servertest.Object{"name": "chat", "kind": "LLM", "start_time": time.Now(), "attributes": servertest.Object{"model": "house-7", "llm.token_count.prompt": 500}}
	project.Call("log_trace", servertest.Object{"workflow_name": "support", "spans": []servertest.Object{call}})
	project.Call("search_traces", nil) // It waits for the index.
	user{T: t}.expectOutput("status", "house-7", "--prices FILE")
}
