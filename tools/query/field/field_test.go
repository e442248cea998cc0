package field_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/toolstest"
)

type attrs = toolstest.Args

// order is an agent that repeats its model call's usage, and calls a tool that two spans record.
func order(resource attrs) *field.Subject {
	usage := func(more attrs) attrs {
		more["gen_ai.usage.input_tokens"], more["gen_ai.usage.output_tokens"] = 40, 5
		more["gen_ai.response.finish_reasons"] = []any{"length"}
		return more
	}
	records := toolstest.Trace(toolstest.Span{Name: "agent", Kind: trace.Agent, Attrs: usage(attrs{"tier": "gold"}), Children: []toolstest.Span{
		{Name: "chat", Kind: trace.LLM, At: 1, Attrs: usage(attrs{"gen_ai.usage.cached_tokens": 0, "tier": "free", "tenant": "acme", "region": "own"})},
		{Name: "pay", Kind: trace.Tool, At: 2, Attrs: attrs{"tenant": "other", "sizes": []any{1, "two"}, "id": int64(1<<53 + 1)},
			Input:    `{"order":{"items":[{"sku":"A"},{"sku":"B"}],"rush":true},"a.b":1,"note":null}`,
			Children: []toolstest.Span{{Name: "pay", Kind: trace.MCPTool, At: 3, Error: "no", Attrs: attrs{"error.type": "Declined"}}}},
	}})
	source := &trace.Source{Resource: trace.AttrsOf(resource)}
	for n := range records {
		records[n].Source = source
	}
	return &field.Subject{Trace: trace.Assemble(records[0].TraceID, records, nil), Scores: map[string]float64{"Helpful?": 0.5}}
}

func parse(t *testing.T, name string) *field.Field {
	t.Helper()
	f, err := field.Parse(name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEachFieldHasItsValues(t *testing.T) {
	s := order(attrs{"region": "eu"})
	for name, want := range map[string]string{
		"tool_name":                    "[] [] [pay] []",
		"Finish_Reason":                "[] [length] [] []",
		"error_type":                   "[] [] [Declined] [Declined]",
		"total_tokens":                 "[] [45] [] []",
		"cached_tokens":                "[] [0] [] []",
		"cost_usd":                     "[] [] [] []",
		"attributes.region":            "[eu] [own] [eu] [eu]",
		"attributes.sizes":             "[] [] [1 two] []",
		"attributes.id":                "[] [] [9007199254740993] []",
		"arguments.order.items.sku":    "[] [] [A B] []",
		"arguments.order.items[*].sku": "[] [] [A B] []",
		"arguments.order.items[1].sku": "[] [] [B] []",
		"arguments.order.items.0":      `[] [] [{"sku":"A"}] []`,
		"arguments.order.rush":         "[] [] [true] []",
		"arguments.a.b":                "[] [] [1] []",
		"arguments.note":               "[] [] [] []",
		"trace_attributes.tier":        "[gold]",
		"trace_attributes.region":      "[eu]",
		"trace_attributes.tenant":      "[acme]",
		"trace_attributes.Tenant":      "[]",
		"score.Helpful?":               "[0.5]",
		"has_error":                    "[true]",
		"trace_tokens":                 "[45]",
		"user_id":                      "[]",
	} {
		f := parse(t, name)
		var got []string
		for n := 0; n == 0 || n < len(s.Trace.Spans) && f.Level == column.Spans; n++ {
			got = append(got, fmt.Sprint(f.AppendValues(nil, s, &s.Trace.Spans[n])))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %v, want %s", name, got, want)
		}
	}
}

func TestAnUnknownNameGetsTheNearest(t *testing.T) {
	for name, want := range map[string]string{
		"userid": "mean user_id", "cost": "mean cost_usd", "mdel": "model", "attribute.tier": "mean attributes.<key>", "zzzzzz": "A span has",
	} {
		if _, err := field.Parse(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
	known := []string{"trace_attributes.app.plan", "trace_attributes.app.tenant", "trace_attributes.user.id"}
	if got := field.Nearest("trace_attributes.tenant", known); !slices.Equal(got, known[1:2]) {
		t.Errorf("got %v", got)
	}
}

// recorder is a Sink that keeps the columns of one trace.
type recorder struct {
	columns [2]map[string]*column.Writer
	spans   uint32
}

func (r *recorder) add(level column.Level, name string, row uint32, v column.Value) {
	if r.columns[level] == nil {
		r.columns[level] = map[string]*column.Writer{}
	}
	if r.columns[level][name] == nil {
		r.columns[level][name] = new(column.Writer)
	}
	r.columns[level][name].Add(row, v)
}

func (r *recorder) TraceValue(name string, v column.Value) { r.add(column.Traces, name, 0, v) }
func (r *recorder) BeginSpan()                             { r.spans++ }
func (r *recorder) SpanValue(name string, v column.Value)  { r.add(column.Spans, name, r.spans-1, v) }

func TestAStoredValueIsTheFieldsOwnOrIsMarkedUnstored(t *testing.T) {
	wide := attrs{"region": "eu"}
	for n := range 200 {
		wide[fmt.Sprint("k", n)] = n
	}
	manyArguments := order(nil)
	manyArguments.Trace.Spans[2].Input = `{"a":{"b":1},"ids":[` + strings.Repeat("7,", 40) + `8]}`
	for _, test := range []struct {
		subject          *field.Subject
		stored, unstored string
	}{
		{order(attrs{"region": "eu", "tier": "shared"}), "tool_name total_tokens finish_reason attributes.region attributes.tier attributes.sizes attributes.none " +
			"trace_attributes.tenant trace_attributes.tier score.Helpful? arguments.order.items.sku arguments.a.b arguments.note",
			"input attributes.input.value arguments.order arguments.order.items.1.sku"},
		{order(wide), "trace_attributes.k7 arguments.a.b", "attributes.region attributes.k7"},
		{manyArguments, "attributes.tenant", "arguments.ids arguments.a.b"},
	} {
		for _, name := range strings.Fields(test.stored + " " + test.unstored) {
			f, spans := parse(t, name), test.subject.Trace.Spans
			var sink recorder
			new(field.Extractor).Each(test.subject, &sink)
			rows := [...]int{column.Traces: 1, column.Spans: len(spans)}[f.Level]
			c, err := f.Load(rows, func(name string) (*column.Column, error) {
				if w := sink.columns[f.Level][name]; w != nil {
					return w.Column(rows), nil
				}
				return nil, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			anyUnstored := false
			for row := range rows {
				got, want := c.AppendValues(nil, uint32(row)), f.AppendValues(nil, test.subject, &spans[row])
				if slices.Contains(got, column.Value{Kind: column.Unstored}) {
					anyUnstored = true
				} else if !slices.Equal(got, want) {
					t.Errorf("%s: row %d has %v, want %v", name, row, got, want)
				}
			}
			if anyUnstored != slices.Contains(strings.Fields(test.unstored), name) {
				t.Errorf("%s: needs the trace is %v", name, anyUnstored)
			}
		}
	}
}

func TestTheManualListsEveryField(t *testing.T) {
	page, err := os.ReadFile("../../../docs/fields.md")
	if err != nil {
		t.Fatal(err)
	}
	ofTraces, ofSpans, _ := strings.Cut(string(page), "## Fields of a span")
	for level, section := range map[column.Level]string{column.Traces: ofTraces, column.Spans: ofSpans} {
		for _, name := range field.Names(level) {
			if !strings.Contains(section, "`"+name+"`") {
				t.Errorf("the manual lacks %s", name)
			}
		}
	}
}
