package format_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/durability"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/server"
	. "github.com/callboard/callboard/tools/toolstest"
)

// unpackers put a sample's store into a data directory.
var unpackers = map[string]func(t *testing.T, file, data string){
	"store.zip": func(t *testing.T, file, data string) {
		archive, err := zip.OpenReader(file)
		durability.Must(t, err)
		defer archive.Close()
		durability.Must(t, os.CopyFS(filepath.Join(data, "store"), archive))
	},
	"store.backup": func(t *testing.T, file, data string) {
		from, err := os.Open(file)
		durability.Must(t, err)
		defer from.Close()
		durability.Must(t, server.Restore(t.Context(), from, data))
	},
}

func TestTheSampleOfEveryFormatVersionOpensWhole(t *testing.T) {
	for version := 1; version <= persistence.FormatVersion; version++ {
		folder := filepath.Join("testdata", fmt.Sprint("v", version))
		var h sampleIDs
		encoded, err := os.ReadFile(filepath.Join(folder, "handles.json"))
		durability.Must(t, err)
		durability.Must(t, wire.Unmarshal(encoded, &h))
		for name, unpack := range unpackers {
			t.Run(fmt.Sprint("v", version, " ", name), func(t *testing.T) {
				OnFakeClock(t, func(t *testing.T, _ *Project) {
					time.Sleep(30 * time.Second) // The sample was written in the clock's first 22.
					data := t.TempDir()
					unpack(t, filepath.Join(folder, name), data)
					node := durability.Start(t, filepath.Join(data, "store"), persistence.Options{})
					defer node.Close()
					time.Sleep(10 * time.Second)
					checkTenants(t, node, h)
					checkTraces(t, node.ClientFor(h.Key))
					checkQueries(t, node.ClientFor(h.Key))
					checkFindings(t, node.ClientFor(h.Key))
				})
			})
		}
	}
}

func checkTenants(t *testing.T, node *durability.Node, h sampleIDs) {
	shop, other := node.ClientFor(h.Key), node.ClientFor(h.OtherKey)
	digest, _ := directory.DigestOf([]byte(h.Account))
	account, _ := node.Directory.Authenticate(digest)
	_, err := node.Authenticate(auth.Caller{Digest: digest, Project: shop.Project.String()}, auth.ForMCP)
	durability.Must(t, err)
	first, _ := node.Directory.First()
	limited, _ := node.Directory.Project(other.Project)
	encoded, err := wire.Marshal(Args{
		"orgs": node.Directory.AllOrgs(), "members": node.Directory.AllMembers(), "account": account, "other": limited, "first": first,
		"calls_left": whoami(t, node, shop, h.Session).Quota.Remaining,
	})
	durability.Must(t, err)
	Has(t, gjson.ParseBytes(encoded), Args{
		"orgs.#": 2, "members.#.email": []string{ann}, "account.name": "robot", "account.scopes": directory.ReadTraces, "first": shop.Project,
		"other.name": "other", "other.retention": directory.Duration(30 * 24 * time.Hour), "other.limits.calls_per_minute": 7, "calls_left": 58,
	})
	Has(t, other.Call("search_traces", nil), Args{"total": 1})
	Has(t, other.Call("get_trace_context", Args{"trace_id": traceID(1)}), Args{"workflow": "elsewhere"})
}

func checkTraces(t *testing.T, c durability.Client) {
	Has(t, c.Call("get_trace_context", Args{"trace_id": traceID(1)}), Args{
		"spans.#.name": []string{"support", "answer", "look_up"}, "spans.0.input_value": "Where is my refund?", "spans.2.output_value": "order 4417",
		"total_tokens": 100, "user_id": "zoë", "created_at": "1999-12-31T23:01:00.000Z",
	})
	Has(t, c.Call("get_trace_context", Args{"trace_id": traceID(1), "fields": []string{"logs"}}), Args{"spans.2.logs.#.body": []string{"cache miss"}})
	Has(t, c.Call("get_trace_evaluations", Args{"trace_id": traceID(1)}), Args{
		"evaluations.#.question": []string{"Helpful?"}, "evaluations.0.responses.0.[value,score,author]": []any{"yes", 0.75, ann},
	})
	if _, err := c.Try("get_trace_context", Args{"trace_id": traceID(9)}); err == nil || fault.Public(err).Code != fault.NotFound {
		t.Errorf("the deleted trace gave %v", err)
	}
	for query, want := range map[string][]byte{`"my refund"`: {10, 5, 4, 3, 2, 1}, "Zanzibar": {8, 7, 6}, `"cache miss"`: {1}} {
		var ids []string
		for _, n := range want {
			ids = append(ids, traceID(n))
		}
		Has(t, c.Call("search_traces", Args{"query": query, "sort": "newest"}), Args{"total": len(ids), "results.#.trace_id": ids})
	}
	Has(t, c.Call("search_traces", Args{"query": "money back", "mode": "semantic", "limit": 1}), Args{"results.0.total_tokens": 100})
	Has(t, c.Call("get_project_analytics", Args{"from": "1999-12-31T00:00:00Z", "to": "2000-01-01T00:00:00Z"}), Args{
		"data.current.trace_count": 9, "data.current.total_tokens": 600,
	})
}

// checkQueries asks what only an index with columns can answer, so an earlier version's must
// have been rebuilt.
func checkQueries(t *testing.T, c durability.Client) {
	window := Args{"from": "1999-12-31T00:00:00Z", "to": "2000-01-01T00:00:00Z", "group_by": []string{"user_id"}, "measures": []string{"count", "avg(score.Helpful?)"}}
	Has(t, c.Call("aggregate", window), Args{"rows": [][]any{{"zoë", 6, 0.75}, {nil, 3, nil}}, "index_complete": true})
	window["rows"], window["group_by"], window["measures"] = "spans", []string{"tool_name"}, []string{"count"}
	Has(t, c.Call("aggregate", window), Args{"rows": [][]any{{nil, 15}, {"look_up", 6}, {"charge", 3}}})
}

func checkFindings(t *testing.T, c durability.Client) {
	Has(t, c.Call("list_detection_groups", nil), Args{`groups.#(name=="Orders").name`: "Orders"})
	for _, name := range []string{"Order numbers", "On its way"} {
		Has(t, c.Call("get_detection_trend", Args{"detection_name": name}), Args{"total_occurrences": 6})
	}
	Has(t, c.Call("list_incidents", nil), Args{"incidents.#.trace_count": []int{3}})
	cards := c.Call("triage_list", nil)
	Has(t, cards, Args{"triage_cards.#.status": []string{"open"}})
	id := Args{"triage_id": cards.Get("triage_cards.0.triage_id").Str}
	fix := c.Call("triage_get", id)
	Has(t, fix, Args{"recommended_action_md": "Unseal it", "accepted_by": ann, "linked_trace_ids.#": 3})
	Has(t, c.Call("triage_list_versions", id), Args{"count": 2})
	if quoted := fix.Raw + c.Call("triage_list_steps", id).Raw; !strings.Contains(quoted, "the vault of Zanzibar is sealed") || strings.Contains(quoted, "QUOTE") {
		t.Errorf("the fix has lost its quotations: %s", quoted)
	}
}
