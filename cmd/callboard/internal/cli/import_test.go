package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const importedTrace = "000000000000000000000000000000a1"

func spanLine(resource, id string) string {
	return fmt.Sprintf(`{"resourceSpans":[{"resource":%s,"scopeSpans":[{"spans":[{"traceId":%q,"spanId":%q,"name":"step"}]}]}]}`+"\n", resource, importedTrace, id)
}

func TestImportingTwiceStoresOnce(t *testing.T) {
	u := userOfNewServer(t)
	u.stdin = spanLine("{}", "00000000000000b1") + `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"traceId":"` + importedTrace +
		`","spanId":"00000000000000b1","body":{"stringValue":"only once"}}]}]}]}`
	u.expectOutput("import", "Imported 1 span and 1 log record into project")
	read := `call get_trace_context {"trace_id":"` + importedTrace + `","fields":["logs"]}`
	first := u.json(read).Get("spans").Raw
	u.expectOutput("import -", "Imported 1 span")
	if second := u.json(read).Get("spans").Raw; second != first || strings.Count(second, "only once") != 1 {
		t.Errorf("before:\n%s\nafter:\n%s", first, second)
	}
}

func TestImportNamesEachBadLineAndStoresTheRest(t *testing.T) {
	u := userOfNewServer(t)
	t.Chdir(t.TempDir())
	file := spanLine("{}", "00000000000000b1") + spanLine("{}", "b2") + "{oops\n" + spanLine("7", "00000000000000b3") + spanLine("{}", "00000000000000b4")
	if err := os.WriteFile("a,b.jsonl", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, status := u.run("import a,b.jsonl")
	for i, want := range []string{"a,b.jsonl:2: A span was rejected", "a,b.jsonl:3: this is not valid JSON", "a,b.jsonl:4: ", "callboard: not everything was stored (3 problems)"} {
		if lines := strings.Split(stderr, "\n"); status != exitFailure || !strings.Contains(stdout, "2 spans") || len(lines) != 5 || !strings.HasPrefix(lines[i], want) {
			t.Fatalf("status %d, and no %q in:\n%s%s", status, want, stdout, stderr)
		}
	}
	u.expectFailure("import a,b.jsonl missing.json", "nothing was imported")
	u.expectFailure("import", "empty")
	u.expectFailure("import .", "is a folder")
	u.stdin = spanLine("{}", "00000000000000b1")
	u.expectFailure("import --key wrong", "CALLBOARD_KEY")
	u.expectOutput("project update default --archived")
	u.expectFailure("import", "archived")
}

func TestImportNamesABadProtobufRecordByItsNumber(t *testing.T) {
	u := userOfNewServer(t)
	id := []byte("0123456789abcdef")
	file, err := proto.Marshal(&traces.TracesData{ResourceSpans: []*traces.ResourceSpans{{ScopeSpans: []*traces.ScopeSpans{{
		Spans: []*traces.Span{{TraceId: id, SpanId: id[:8]}, {TraceId: id[:3], SpanId: id[8:]}},
	}}}}})
	if err != nil {
		t.Fatal(err)
	}
	u.stdin = string(file)
	stdout, _, status := u.run("import --json")
	if status != exitFailure || !strings.Contains(stdout, `"spans": 1,`) || !strings.Contains(stdout, `"record": 2,`) {
		t.Errorf("status %d: %s", status, stdout)
	}
	u.expectOutput("project update default --archived")
	u.expectFailure("import", "archived")
}

func TestImportAlwaysNamesItsProject(t *testing.T) {
	u := userOfNewServer(t)
	const name = "Küche/50%"
	id := u.json("project create " + name).Get("id").Str
	created := u.expectOutput("key create sender --access ingest --project " + name)
	command := "import --key " + regexp.MustCompile(`cbk_[\w-]{20,}`).FindString(created)
	const observation = `{"id":"a","traceId":"t","startTime":"2026-03-04T05:06:07Z"}` + "\n"
	for _, u.stdin = range []string{observation, observation + "{oops", "no known format"} {
		text, _, _ := u.run(command)
		if want := fmt.Sprintf("into project %q (%s).", name, id); !strings.Contains(text, want) {
			t.Errorf("no %q in %q", want, text)
		}
		asJSON, _, _ := u.run(command + " --json")
		if project := gjson.Get(asJSON, "project"); project.Get("name").Str != name || project.Get("id").Str != id {
			t.Errorf("not project %s: %s", id, asJSON)
		}
	}
}
