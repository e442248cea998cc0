package otlpfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

// assemble reads a file of one trace, and returns the trace as the server would show it.
func assemble(t *testing.T, file string) *trace.Trace {
	t.Helper()
	records, skipped := readAll(strings.NewReader(file))
	if len(skipped) > 0 || len(records) == 0 {
		t.Fatalf("%d records, and skipped %q", len(records), skipped)
	}
	var stored []trace.Record
	for i, record := range records {
		for _, chunk := range meaning(t, record.Signal, Request(records[i:i+1]), record.Encoding) {
			stored = append(stored, must(otlp.Unpack(chunk.Data, nil))...)
		}
	}
	for _, record := range stored {
		if record.TraceID != stored[0].TraceID {
			t.Fatalf("two traces: %s and %s", record.TraceID, stored[0].TraceID)
		}
	}
	return trace.Assemble(stored[0].TraceID, stored, nil)
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func sample(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// Each file in testdata is the same trace: a root, a model call and a tool call that failed.
func TestEveryExportGivesTheSameTrace(t *testing.T) {
	for _, entry := range must(os.ReadDir("testdata")) {
		if entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			file := sample(entry.Name())
			got := assemble(t, file)
			if len(got.Spans) != 3 || !got.TreeComplete || got.RootCount != 1 {
				t.Fatalf("%d spans and %d roots", len(got.Spans), got.RootCount)
			}
			call, tool := got.Spans[1], got.Spans[2]
			expect(t, "id", got.ID, "5d0c3f1a9be24c7788aa01b2c3d4e5f6")
			expect(t, "labels", []string{got.Workflow, got.User, got.Session}, "[support ada s-1]")
			expect(t, "start", int64(got.Start), time.Date(2026, 3, 4, 5, 6, 7, 1000, time.UTC).UnixNano())
			expect(t, "call's duration", time.Duration(call.End-call.Start), "900ms")
			expect(t, "tokens", []any{got.Usage.Prompt, got.Usage.Completion}, "[100 20]")
			expect(t, "cost", got.Cost.USD(), 0.25)
			expect(t, "calls and errors", []any{got.LLMCalls, got.ToolCalls, got.Errors}, "[1 1 1]")
			expect(t, "call", []any{call.Model, call.Depth}, "[gpt-4o 1]")
			expect(t, "tool", []any{tool.Tool, tool.Depth, tool.Error}, "[lookup 1 no such order]")
			expect(t, "question", got.Input, `Where's my "parcel", café?`)
			expect(t, "answer", got.Output, "It is in Oslo.")

			isLangfuse := strings.HasPrefix(entry.Name(), "langfuse")
			if isLangfuse {
				expect(t, "tags and release", []any{got.Tags, got.Version}, "[[beta eu] 1.4]")
			}
			if scores := got.Evaluations(); isLangfuse || entry.Name() == "phoenix-cli.json" {
				if len(scores) != 1 || scores[0].Question != "helpful" || *scores[0].Score != 0.5 || scores[0].Span != call.ID {
					t.Errorf("scores: %+v", scores)
				}
			}
			if twice := assemble(t, file+file); !reflect.DeepEqual(twice.Spans, got.Spans) {
				t.Error("a second copy of the file changed the spans")
			}
		})
	}
}

func TestJaegerIDsTagsAndLogs(t *testing.T) {
	got := assemble(t, `{"traceID":"abc","processes":{"p":{"serviceName":"shop","tags":[{"key":"service.version","type":"string","value":"7"}]}},"spans":[
		{"traceID":"abc","spanID":"1","operationName":"a","startTime":1772600767000001.5,"duration":2,"processID":"p",
		 "references":[{"refType":"CHILD_OF","traceID":"def","spanID":"9"}],
		 "tags":[{"key":"otel.status_code","type":"string","value":"ERROR"},{"key":"otel.status_description","type":"string","value":"timeout"},
		  {"key":"big","type":"int64","value":"9007199254740993"},{"key":"raw","type":"binary","value":"aGk="}]},
		{"traceID":"abc","spanID":"2","parentSpanID":"1","operationName":"b","startTime":1772600767000002,"tags":[{"key":"error","type":"string","value":"true"}],
		 "logs":[{"timestamp":1772600767000003,"fields":[{"key":"event","value":"error"},{"key":"message","value":"refused"}]}]},
		{"traceID":"abc","spanID":"3","parentSpanID":"1","operationName":"c","startTime":1772600767000003,"tags":[{"key":"error","type":"bool","value":false}]}]}`)
	root := got.Spans[0]
	raw, _ := root.Attrs.Get("raw")
	expect(t, "trace", []any{got.ID, got.Workflow, got.Version, got.TreeComplete, got.Errors}, "[00000000000000000000000000000abc shop 7 true 2]")
	expect(t, "root", []any{int64(root.Start), root.Error, root.Attrs.Text("big"), raw.Raw()}, "[1772600767000001500 timeout 9007199254740993 hi]")
	expect(t, "OpenTracing's error", got.Spans[1].Error, "refused")
}

func TestConsoleLogsJoinTheirSpan(t *testing.T) {
	logs := assemble(t, sample("console.txt")).Spans[2].Logs
	if len(logs) != 1 || logs[0].Body.Text() != "asking the carrier" || logs[0].Severity != "INFO" {
		t.Errorf("%+v", logs)
	}
}

func TestConsoleSpansAreFoundAfterOtherOutputOnTheirLine(t *testing.T) {
	file := strings.NewReplacer("\n", " \r\n", `{"name": "lookup"`, `[INFO] {"name": "lookup"`).Replace(sample("console.txt"))
	expect(t, "spans", len(assemble(t, file).Spans), 3)
}

func TestLangfuseTablesJoinByTraceID(t *testing.T) {
	const traces = `{"id":"chat 42","timestamp":"2026-03-04 05:06:07.000000","name":"support","user_id":"ada","tags":[],"input":"hello","tone":["calm"]}` + "\n"
	got := assemble(t, `{"id":"g","trace_id":"chat 42","type":"GENERATION","start_time":"2026-03-04 05:06:07.000000","end_time":null,"parent_observation_id":"",`+
		`"usage_details":{"input":"10","cache_read_input_tokens":"90","output":"5","total":"105"},"cost_details":{},"total_cost":0}
{"id":"s","timestamp":"2026-03-04 05:07:00","trace_id":"chat 42","name":"verdict","value":0,"string_value":"good","data_type":"CATEGORICAL","session_id":""}
`+traces)
	expect(t, "trace", []any{got.Name, got.User, got.Input, got.Usage.Prompt, got.Usage.CacheRead, got.Priced}, "[support ada hello 100 90 false]")
	var scores []string
	for _, score := range got.Evaluations() {
		scores = append(scores, fmt.Sprint(score.Question, "=", score.Value, " ", score.Score))
	}
	expect(t, "scores", slices.Sorted(slices.Values(scores)), "[tone=calm <nil> verdict=good <nil>]")
	expect(t, "the id of the trace alone", assemble(t, traces).ID, got.ID)
}

func TestABadRecordOfAnExportCostsNoOther(t *testing.T) {
	const observation = `{"id":"a","traceId":"t","startTime":"2026-03-04T05:06:07Z"}` + "\n"
	const header, row = "id,traceId,startTime\n", "a,t,2026-03-04T05:06:07Z\n"
	const span = `{"traceID":"1","spanID":"1","operationName":"a","startTime":1}`
	console := sample("console.txt")
	for _, c := range []struct {
		file, problem string
		records       int
	}{
		{observation + observation[:20] + "\n" + observation, "2: the JSON is cut short", 2},
		{observation[:24] + "\n" + observation, "1: the JSON is cut short", 1},
		{"Exported today\n" + observation, "1: this is not valid JSON", 1},
		{`{"data":[` + observation + `,{"id":"b","traceId":"t","startTime":"04/03/2026"},` + observation + "]}", `2: the time "04/03/2026" is not ISO 8601`, 2},
		{header + row + "b,t\n,,\n" + row, "3: this row is not valid CSV", 2},
		{header + "b,t,\n" + row, "2: it has no start time", 1},
		{`{"processes":{},"spans":[` + span + `,{"traceID":"xyz"},` + span + "]}", `1: span 2 of this trace: the id "xyz"`, 2},
		{strings.Replace(console, `"kind": `, `"kind" `, 1), "12: this is not valid JSON", 3},
		{`{"id":"s","name":"n","value":1,"traceId":null,"sessionId":"x"}`, "1: this score belongs to no trace", 0},
		{`{"data":null,"errors":[{"code":404,"msg":"trace not found"}]}`, "trace not found", 0},
		{"PAR1\x15\x04", "read_parquet", 0},
		{"name,age\nada,36\n{\"a\":1}\n[1,2]\n", "The known formats are OTLP", 0},
	} {
		records, skipped := readAll(strings.NewReader(c.file))
		if len(records) != c.records || len(skipped) != 1 || !strings.Contains(skipped[0], c.problem) {
			t.Errorf("%.80s: %d records, and skipped %q", c.file, len(records), skipped)
		}
	}
}

func TestExportsAreStreamed(t *testing.T) {
	for start, item := range map[string]string{
		`{"data":[`:              `{"traceID":"1","spans":[{"traceID":"1","spanID":"1","startTime":1}]},`,
		`[`:                      `{"id":"a","traceId":"t","startTime":"2026-03-04T05:06:07Z"},`,
		"id,traceId,startTime\n": "a,t,2026-03-04T05:06:07Z\n",
	} {
		file := strings.NewReader(start + strings.Repeat(item, 100_000))
		err := Read(file, func(Record) error { return io.ErrClosedPipe }, nil)
		if !errors.Is(err, io.ErrClosedPipe) || file.Size()-int64(file.Len()) > 4*bufferSize {
			t.Errorf("%s: %v, with %d of %d bytes unread", start, err, file.Len(), file.Size())
		}
	}
}

// FuzzReadExports checks that an export always converts to the same records, and that each is valid JSON.
func FuzzReadExports(f *testing.F) {
	for _, name := range must(filepath.Glob("testdata/*.*")) {
		f.Add(must(os.ReadFile(name)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		records, _ := readAll(bytes.NewReader(file))
		if again, _ := readAll(bytes.NewReader(file)); !reflect.DeepEqual(records, again) {
			t.Fatal("a second reading gave other records")
		}
		for i, record := range records {
			if body := Request(records[i : i+1]); record.Encoding == otlp.JSON && !json.Valid(body) {
				t.Fatalf("%q is not JSON", body)
			}
		}
	})
}
