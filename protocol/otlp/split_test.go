package otlp_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

const (
	ids  = `"traceId":"fbff0000000000000000000000000001","spanId":"fbff000000000002"`
	good = `{` + ids + `,"startTimeUnixNano":"1790000000000000001","status":{"code":2},
		"attributes":[{"key":"n","value":{"intValue":25}},{"key":"s","value":{"stringValue":"é\n"}}]}`
)

func request(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func TestJSONInAnySpelling(t *testing.T) {
	want, _ := read(t, []byte(request(good)), otlp.JSON)
	if r := want[0]; r.ID.String() != "fbff000000000002" || r.Start != 1790000000000000001 || r.Attrs.Text("s") != "é\n" {
		t.Fatalf("read %+v", r)
	}
	for _, swap := range [][2]string{
		{"fbff", "FBFF"},
		{"fbff000000000002", "+/8AAAAAAAI="},
		{"fbff000000000002", "-_8AAAAAAAI"},
		{`"1790000000000000001"`, "1790000000000000001"},
		{`"1790000000000000001"`, "1.790000000000000001e18"},
		{`"code":2`, `"code":"STATUS_CODE_ERROR"`},
		{"25", `"25"`},
		{"25", "25.0"},
		{"é", `\u00e9`},
		{"spanId", "span_id"},
		{`"status"`, `"parentSpanId":"","events":null,"later":[{"a":[]}],"status"`},
		{`{"resourceSpans"`, "\uFEFF {\"resourceSpans\""},
	} {
		got, _ := read(t, []byte(strings.ReplaceAll(request(good), swap[0], swap[1])), otlp.JSON)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("with %s: got %+v", swap[1], got)
		}
	}
}

func TestInvalidTextLosesNoSpan(t *testing.T) {
	for _, name := range []string{"a\xffb", "a\xff\\u0062", `a\ud800b`} {
		got, _ := read(t, []byte(request(`{`+ids+`,"name":"`+name+`"}`)), otlp.JSON)
		if len(got) != 1 || strings.ToValidUTF8(got[0].Name, "\uFFFD") != "a\uFFFDb" {
			t.Errorf("%q: got %+v", name, got)
		}
	}
}

func TestABadSpanCostsOnlyItself(t *testing.T) {
	for bad, cause := range map[string]string{
		`{}`:                                   "trace id",
		`7`:                                    `"spans"`,
		`{` + ids + `,"spanId":""}`:            "span id",
		`{` + ids + `,"spanId":"no!"}`:         `"spanId"`,
		`{` + ids + `,"parentSpanId":"abcd"}`:  "parent",
		`{` + ids + `,"endTimeUnixNano":"x"}`:  `"endTimeUnixNano"`,
		`{` + ids + `,"name":{"first":["a"]}}`: `"name"`,
	} {
		got, rejected := read(t, []byte(request(good, bad, good)), otlp.JSON)
		if len(got) != 2 || rejected.Count != 1 || !strings.Contains(rejected.Reason, cause) {
			t.Errorf("%s: kept %d, rejected %+v", bad, len(got), rejected)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	shared := &trace.Source{Scope: strings.Repeat("x", 2<<20)}
	var sharing []trace.Record
	for i := range byte(200) {
		sharing = append(sharing, trace.Record{TraceID: trace.ID{1, i}, ID: trace.SpanID{1}, Source: shared})
	}
	for _, c := range []struct {
		body   string
		enc    otlp.Encoding
		cause  string
		reason fault.Reason
	}{
		{"[]", otlp.JSON, "one JSON object", ""},
		{request(good)[:90], otlp.JSON, "at byte", ""},
		{request(good) + "x", otlp.JSON, "more follows", ""},
		{`{"resourceSpans":3}`, otlp.JSON, "resourceSpans", ""},
		{`{"a":` + strings.Repeat("[", 256), otlp.JSON, "256 levels", ""},
		{request(good), otlp.Protobuf, "Content-Type", ""},
		{string(otlp.Encode(sharing)), otlp.Protobuf, "large resource", fault.TooLarge},
	} {
		_, _, err := otlp.Traces.Split([]byte(c.body), c.enc)
		if got := fault.Public(err); got.Code != fault.InvalidArgument || got.Reason != c.reason || !strings.Contains(got.Message, c.cause) {
			t.Errorf("%.40q: got %v, want a refusal about %q", c.body, err, c.cause)
		}
	}
}

// Whatever is accepted can be read back and assembled.
func fuzzSplit(f *testing.F, signal *otlp.Signal, enc otlp.Encoding) {
	f.Fuzz(func(t *testing.T, body []byte) {
		chunks, _, err := signal.Split(body, enc)
		if err != nil && fault.Public(err).Code != fault.InvalidArgument {
			t.Fatal(err)
		}
		got := trace.Assemble(trace.ID{}, unpack(t, chunks), nil)
		if got.Duration < 0 || got.Cost < 0 || got.Usage.Total() < 0 {
			t.Fatalf("negative totals in %+v", got)
		}
	})
}

const modelCall = `{` + ids + `,"events":[{"name":"e"}],"attributes":[{"key":"model","value":{"stringValue":"m"}},
	{"key":"llm.token_count.prompt","value":{"doubleValue":3}},
	{"key":"llm.input_messages.0.message.content","value":{"arrayValue":{"values":[{"kvlistValue":{}}]}}}]}`

func FuzzJSON(f *testing.F) {
	f.Add([]byte(request(good, modelCall)))
	fuzzSplit(f, otlp.Traces, otlp.JSON)
}

func FuzzProtobuf(f *testing.F) {
	records, _ := read(f, []byte(request(good, modelCall)), otlp.JSON)
	f.Add(otlp.Encode(records))
	fuzzSplit(f, otlp.Traces, otlp.Protobuf)
}
