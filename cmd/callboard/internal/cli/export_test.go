package cli

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/runtime/server/servertest"
	"github.com/callboard/callboard/tools/toolstest"
)

// exportFixture is a project with a refund that failed, which has logs and evaluations, and a
// greeting that has none. The commands use its key.
type exportFixture struct {
	user
	server           *servertest.Server
	project          *servertest.Project
	refund, greeting string
}

func newExportFixture(t *testing.T, flags ...string) exportFixture {
	s := servertest.Start(t, flags...)
	p := s.NewProject()
	t.Setenv("CALLBOARD_URL", s.URL())
	t.Setenv("CALLBOARD_KEY", p.Key)
	t.Chdir(t.TempDir())
	type span = toolstest.Span
	type attrs = toolstest.Args
	refund := toolstest.Trace(span{
		Name: "refund", Takes: time.Second, Attrs: attrs{"session.id": "s1", "tenant": "acme", "tag.tags": []any{"eu", "vip"}},
		Children: []span{
			{Name: "plan", Kind: trace.LLM, At: time.Millisecond, Output: "I could not refund it.", Attrs: attrs{
				"input.value":    `[{"role":"system","content":"Be brief."},{"role":"user","content":"Refund order 7"}]`,
				"llm.model_name": "gpt-4o", "llm.token_count.prompt": 100, "llm.token_count.completion": 20,
			}},
			{Name: "pay", Kind: trace.Tool, At: 2 * time.Millisecond, Input: `{"order": 7}`, Output: "declined \xff", Error: "card expired", Attrs: attrs{"retries": 2}},
		},
	})
	greeting := toolstest.TraceAt(time.Now().AddDate(0, 0, -30), span{Name: "greet", Input: "Hello", Output: "Good morning"})
	for _, records := range [][]trace.Record{refund, refund[2:], greeting} {
		p.Send(otlp.Encode(records))
	}
	f := exportFixture{user{T: t}, s, p, toolstest.ID(refund), toolstest.ID(greeting)}
	f.post("/v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"traceId":%q,"spanId":%q,"body":{"stringValue":"calling the bank"}},`+
		`{"timeUnixNano":"%d","body":{"stringValue":"sent with no trace id"},"attributes":[{"key":"session.id","value":{"stringValue":"s1"}}]}]}]}]}`,
		f.refund, refund[2].ID, refund[2].Start)
	for _, entry := range []string{
		`"response":{"score":1,"value":{"stars":5},"created_at":"2026-01-01"}`, `"response":{"score":1,"value":{"stars":5},"created_at":"2026-01-01"}`,
		`"response":{"source":"ai","score":0.25,"value":"no"},"run":{"status":"completed","judge":"m"}`, `"run":{"status":"failed","error_message":"slow"}`,
	} {
		f.post("/v1/evaluations", `{"trace_id":%q,"question":"helpful",%s}`, f.refund, entry)
	}
	return f
}

func (f exportFixture) post(path, format string, args ...any) {
	f.Helper()
	if response := f.project.Do("POST", path, strings.NewReader(fmt.Sprintf(format, args...)), "Content-Type", "application/json"); response.Status/100 != 2 {
		f.Fatalf("%s: %s", path, response.Body)
	}
}

// projectSpecific matches the ids that are derived from a project's own, and the revision that
// says when it received a trace.
var projectSpecific = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"context_revision":"\w+"`)

// answers returns what the tools say of the fixture's traces in a project.
func (f exportFixture) answers(p *servertest.Project) string {
	answers := p.Call("search_traces", servertest.Object{"date_from": "2020-01-01"}).Raw
	answers += p.Call("search_traces", servertest.Object{"query": "bank"}).Raw
	for _, id := range []string{f.refund, f.greeting} {
		answers += p.Call("get_trace_context", servertest.Object{"trace_id": id, "fields": []string{"input_value", "output_value", "logs", "attributes"}}).Raw
		answers += p.Call("get_trace_evaluations", servertest.Object{"trace_id": id}).Raw
	}
	answers += f.expectOutput("export - --format cases --query refund --key " + p.Key)
	return projectSpecific.ReplaceAllString(answers, "ID")
}

func TestAnImportedExportGivesTheSameAnswers(t *testing.T) {
	f := newExportFixture(t)
	want := f.answers(f.project)
	for _, phrase := range []string{"calling the bank", "sent with no trace id", `"stars":5`, `"slow"`, `"helpful":0.75`} {
		if !strings.Contains(want, phrase) || strings.Contains(want, "errorCode") {
			t.Fatalf("no %s, or an error, in %s", phrase, want)
		}
	}
	second, third := f.server.NewProject(), f.server.NewProject()
	for n, trip := range []struct{ from, to *servertest.Project }{{f.project, second}, {f.project, second}, {second, third}, {third, f.project}, {f.project, third}} {
		f.expectOutput("export all.jsonl --key "+trip.from.Key, "Exported 2 traces to all.jsonl")
		f.expectOutput("import all.jsonl --key "+trip.to.Key, "Imported 4 spans and 6 log records")
		if got := f.answers(trip.to); got != want {
			t.Fatalf("after trip %d:\n%s\nwant:\n%s", n, got, want)
		}
	}
}

func TestAnExportHoldsOnlyTheTracesThatMatch(t *testing.T) {
	f := newExportFixture(t)
	lastWeek := time.Now().AddDate(0, 0, -7).Format(time.DateOnly)
	incident := f.project.Call("get_trace_context", servertest.Object{"trace_id": f.refund}).Get("..0.@dig:incident_id|0").Str
	for flags, want := range map[string][]string{
		"":                       {f.refund, f.greeting},
		"--from " + lastWeek:     {f.refund},
		"--to " + lastWeek:       {f.greeting},
		"--query morning":        {f.greeting},
		"--incident " + incident: {f.refund},
		"--query zebra":          nil,
		`--where [{"field":"trace_attributes.tenant","operator":"=","value":"acme"}]`: {f.refund},
	} {
		if got := toolstest.Strings(gjson.Get(f.expectOutput("export - --format cases "+flags), "..#.trace_id")); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", flags, got, want)
		}
	}
}

func TestACaseHasTheOpeningMessagesTheToolCallsAndTheAnswer(t *testing.T) {
	f := newExportFixture(t)
	want := `{"trace_id":"` + f.refund + `","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Refund order 7"}],` +
		`"tool_calls":[{"name":"pay","arguments":{"order":7},"result":"declined ` + "\uFFFD" + `","error":"card expired"}],` +
		`"output":"I could not refund it.","scores":{"helpful":0.75},"detections":["Task Failure","Execution Failed"]}` + "\n" +
		`{"trace_id":"` + f.greeting + `","messages":[{"role":"user","content":"Hello"}],"tool_calls":[],"output":"Good morning","scores":{},"detections":[]}` + "\n"
	if got := f.expectOutput("export - --format cases"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestParquetHasATypedRowForEachSpan(t *testing.T) {
	f := newExportFixture(t)
	type row struct {
		Workflow   string   `parquet:"workflow_name,optional"`
		Name       string   `parquet:"span_name,optional"`
		Output     string   `parquet:"output,optional"`
		Tags       []string `parquet:"tag,list,optional"`
		Tokens     *int64   `parquet:"total_tokens,optional"`
		Latency    float64  `parquet:"latency_ms,optional"`
		IsRoot     bool     `parquet:"is_root,optional"`
		Score      string   `parquet:"score,optional"`
		OfTrace    string   `parquet:"trace_attributes,optional"`
		Attributes string   `parquet:"attributes,optional"`
		Arguments  string   `parquet:"arguments,optional"`
	}
	read := func(flags string) []row {
		file := []byte(f.expectOutput("export - --format parquet " + flags))
		rows, err := parquet.Read[row](bytes.NewReader(file), int64(len(file)))
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
	var got []string
	for _, r := range read("") {
		tokens := "null"
		if r.Tokens != nil {
			tokens = fmt.Sprint(*r.Tokens)
		}
		got = append(got, fmt.Sprintf("%s %s %q %v %s %v %v %s tenant=%s retries=%s %s", r.Workflow, r.Name, r.Output, r.Tags, tokens, r.Latency, r.IsRoot,
			r.Score, gjson.Get(r.OfTrace, "tenant"), gjson.Get(r.Attributes, "retries"), r.Arguments))
	}
	want := []string{
		`refund refund "" [eu vip] null 1000 true {"helpful":0.75} tenant=acme retries= `,
		`refund plan "I could not refund it." [eu vip] 120 100 false {"helpful":0.75} tenant=acme retries= `,
		`refund pay "declined ` + "\uFFFD" + `" [eu vip] null 100 false {"helpful":0.75} tenant=acme retries=2 {"order":7}`,
		`greet greet "Good morning" [] null 100 true {} tenant= retries= `,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if rows := read("--query zebra"); len(rows) != 0 {
		t.Errorf("an export of nothing has %d rows", len(rows))
	}
}

func TestARefusedExportSaysWhyAndKeepsTheEarlierFile(t *testing.T) {
	f := newExportFixture(t, "--calls-per-minute", "1")
	reader, analyst := f.project.NewAccount("traces:read"), f.project.NewAccount("analytics:read", "incidents:read")
	f.expectOutput("export out --key "+reader.Key+" --project-id "+reader.ID, "2 traces")
	f.expectOutput("export out", "2 traces")
	earlier, _ := os.ReadFile("out")
	for flags, phrase := range map[string]string{
		"--key " + analyst.Key + " --project-id " + analyst.ID: "traces:read",
		"--key " + f.project.NewKey("ingest").Key:              "may only send",
		"--where {oops":                     "not valid JSON",
		"--from yesterday":                  "from must be a date",
		"--from 2027-01-02 --to 2026-01-01": "is after",
		"--incident 7":                      "Incident not found",
		"--incident " + f.project.ID:        "Incident not found",
		`--where [{"field":"mdel","operator":"=","value":"x"}]`: "Did you mean model",
	} {
		f.expectFailure("export out "+flags, phrase)
	}
	files, _ := os.ReadDir(".")
	if now, _ := os.ReadFile("out"); len(files) != 1 || !bytes.Equal(now, earlier) {
		t.Errorf("the folder has %v, or the file has changed", files)
	}
	newExportFixture(t, "--tools=-get_trace_context").expectFailure("export out", "--tools leaves out get_trace_context")
}
