package nested_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/nested"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

var now = wire.At(time.Date(2026, 10, 13, 9, 0, 0, 0, time.UTC))

const sample = `{"name":"help","start":"2026-10-13T08:00:00Z","attributes":{"neatlogs.session.id":"s1"},"children":[
	{"name":"look","query":"opening hours","documents":["Nine to five."],"duration_ms":30},
	{"name":"step","children":[{"tool_name":"clock","error":"stopped","logs":[{"level":"warn","message":"no battery"}]}]},
	{"name":"say","model":"m","input":{"q":1},"output":"At nine.","tokens":{"prompt":10,"completion":5},"duration_ms":400},
	{"name":"check","passed":true}]}`

func describe(t *testing.T, body string) (text string) {
	t.Helper()
	records, err := nested.Read([]byte(body), now)
	if err != nil {
		t.Fatal(err)
	}
	got := trace.Assemble(records[0].TraceID, records, nil)
	for _, s := range got.Spans {
		text += fmt.Sprintf("%d %s %s +%v %v", s.Depth, s.Name, s.Kind, time.Duration(s.Start-got.Start).Round(time.Microsecond), s.Duration().Round(time.Microsecond))
		if s.Depth > 0 {
			text += " " + s.Input + "|" + s.Output + "|" + s.Error
		}
		for _, log := range s.Logs {
			text += " " + log.Severity + " " + log.Body.Text()
		}
		text += "\n"
	}
	return text + fmt.Sprint(got.Start, " ", got.Session, " ", got.Usage.Total())
}

func TestATraceReadsTheSameInAnySpelling(t *testing.T) {
	const want = `0 help WORKFLOW +0s 430ms
1 look RETRIEVER +0s 30ms opening hours|["Nine to five."]|
1 step CHAIN +30ms 0s ||
2 clock TOOL +30ms 0s ||stopped WARN no battery
1 say LLM +30ms 400ms {"q":1}|At nine.|
1 check GUARDRAIL +430ms 0s ||
2026-10-13T08:00:00.000Z s1 15`
	for _, swap := range [][2]string{
		{"", ""},
		{`{"name":"help"`, "\uFEFF {\"name\":\"help\",\"end\":null,\"project\":\"p\""},
		{`"2026-10-13T08:00:00Z"`, "1791878400"},
		{`"2026-10-13T08:00:00Z"`, `"1791878400000"`},
		{`"2026-10-13T08:00:00Z"`, "1791878400000000000"},
		{`"start":"2026-10-13T08:00:00Z"`, `"end":"2026-10-13 10:00:00.43+02:00"`},
		{`"prompt":10`, `"input_tokens":"10"`},
		{`400`, `"400.0"`},
		{`{"q":1}`, `{ "q": 1 }`},
		{`"stopped"`, `{"name":"Error","message":"stopped"}`},
		{`"model":"m"`, `"kind":"llm"`},
		{`"At nine."`, `"ignored","attributes":{"neatlogs.output.value":"At nine."}`},
	} {
		if got := describe(t, strings.Replace(sample, swap[0], swap[1], 1)); got != want {
			t.Errorf("with %s:\n%s", swap[1], got)
		}
	}
	if got := describe(t, `{"name":"n","duration_ms":1000}`); !strings.Contains(got, "08:59:59.000Z") {
		t.Errorf("a trace without times does not end now: %s", got)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for body, cause := range map[string]string{
		`[]`:                   "one JSON object",
		`{}`:                   `"name"`,
		sample[:70]:            "at byte",
		`{"resourceSpans":[]}`: "/v1/traces",
		`{"children":[{},{"children":[{"start":"noon"}]}]}`: `children[1].children[0], "start"`,
		`{"children":[7]}`:                                            "must be an object",
		`{"tokens":{"prompt":-1}}`:                                    "tokens.prompt",
		strings.Repeat(`{"children":[`, 100_000):                      "256 levels",
		`{"children":[` + strings.Repeat("{},", 100_000) + "{}]}":     "100000 spans",
		`{"attributes":{"a":[` + strings.Repeat("0,", 2<<20) + "0]}}": "attributes",
	} {
		_, err := nested.Read([]byte(body), now)
		if got := fault.Public(err); got.Code != fault.InvalidArgument || !strings.Contains(got.Message, cause) {
			t.Errorf("%.50s: got %v, want a refusal about %s", body, err, cause)
		}
	}
}

func FuzzWhatIsAcceptedIsOneTree(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, body []byte) {
		records, err := nested.Read(body, now)
		if err != nil {
			if fault.Public(err).Code != fault.InvalidArgument {
				t.Fatal(err)
			}
			return
		}
		if got := trace.Assemble(records[0].TraceID, records, nil); got.RootCount > 1 || got.Start < 0 || got.Duration < 0 {
			t.Fatalf("read %+v", got)
		}
	})
}
