package toolresult

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// The cases in these tests are model-labelled.

func expectErrors(t *testing.T, want bool, resultsByTool map[string][]string) {
	t.Helper()
	for tool, results := range resultsByTool {
		for _, result := range results {
			if got := Error(tool, "{}", result); (got != "") != want {
				t.Errorf("%s returned %.200s: got %q, want an error: %v", tool, result, got, want)
			}
		}
	}
}

func TestResultsThatReportAnError(t *testing.T) {
	expectErrors(t, true, map[string][]string{
		"book_room": {
			`{"status":"failed"}`, `{"success":false}`, `{"booking":{"id":7,"status":"rejected"}}`, `{"result":{"reply":{"ok":false}}}`,
			`{"data":{"bookRoom":{"userErrors":[{"message":"sold out"}]}}}`, `{"error":"room not found"}`, `{"results":[{"ok":true},{"ok":false}]}`,
			"Payment was declined.", "Conflict: the room is taken", "You do not have permission to book.",
		},
		"get_rates": {
			`{"a":{"b":{"c":{"error":{"code":"E1"}}}}}`, `{"body":"{\"error\":\"throttled\"}"}`, `"{\"ok\":false}"`, `{'ok': False}`,
			`{"content":[{"type":"text","text":"no luck"}],"isError":true}`, `[{"type":"text","text":"Error: throttled"}]`,
			`{"content":[{"type":"text","text":"Fetching rates"},{"type":"text","text":"Error: throttled"}]}`,
			`{"data":null,"errors":[{"message":"bad field"}]}`, `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"oops"}}`,
			`{"status_code":503}`, `{"status":"502 Bad Gateway"}`, `{"code":429,"message":"slow down"}`,
			`{"type":"error-text","value":"throttled"}`, `{"type":"error","message":"throttled"}`, `{"result":"error"}`,
			`{"status":"timeout"}`, `{"status":"failed","reason":"upstream down"}`, `{"status":"RESOURCE_EXHAUSTED"}`,
			`{"title":"Service Unavailable","status":503,"detail":"Down for maintenance"}`,
			`{"status":503,"body":"` + strings.Repeat("x", 2*maxJSONBytes) + `"}`,
			"<html><head><title>502 Bad Gateway</title></head></html>", "HTTP 500", "503 Service Unavailable", "Error: no connection",
			"[ERROR] throttled", "Traceback (most recent call last):\n  File", "KeyError: 'rate'", "Request timed out", "Failed to fetch rates",
			"An error occurred while running the tool.", `{"error":"table rates does not exist"}`,
		},
		"shell": {`{"exit_code":2,"stdout":""}`, "make: *** no rule\nExit code: 2"},
	})
}

func TestResultsThatOnlyMentionErrorsOrFindNothing(t *testing.T) {
	expectErrors(t, false, map[string][]string{
		"book_room": {`{"error":null,"errors":[]}`, `{"error":"","ok":true}`, `{"error":false}`, `{"error":{}}`, `{"error":"none"}`, `{"isError":false}`, "0 failed, 3 booked"},
		"get_order": {
			`{"found":false}`, `{"error":"order not found"}`, `{"ok":false,"error":"no such order"}`, "No results found.", "[]",
			`{"id":7,"status":"failed","error":"card declined"}`, `{"payment":{"status":"declined"}}`, `{"error_rate":0.02,"errors":3}`,
			`[{"id":1,"error":"a"},{"id":2,"error":"b"}]`, `{"code":404,"city":"Atlanta"}`, `{"status":"failed","total":12}`,
		},
		"get_job_status": {`{"status":"failed"}`, `{"status":"timeout"}`},
		"search_docs": {
			"Error handling in Go", "Error rate: 2%", "500 items in stock", `{"title":"Error 500 explained","text":"Error: means that"}`,
			"<html><title>404 Not Found: how to fix it</title></html>",
		},
		"read_logs":     {"ERROR: disk full\nINFO: retrying"},
		"validate_form": {`{"valid":false,"errors":["name is missing"]}`},
	})
}

func TestAnyResultGivesAShortError(t *testing.T) {
	piece := rapid.SampledFrom([]string{"{", "}", "[", "]", `"`, `"error":`, `"data":`, `"status":`, "503", "<", "title>", " ", "Error", ":", ",", `\`, "é", "exit code "})
	rapid.Check(t, func(t *rapid.T) {
		got := Error("run", "", strings.Join(rapid.SliceOf(piece).Draw(t, "result"), ""))
		if len(got) > maxMessageBytes+len("…") || !utf8.ValidString(got) {
			t.Fatalf("got %q", got)
		}
	})
}
