package condition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/toolstest"
)

type attrs = toolstest.Args

func subjectOf(root toolstest.Span) *field.Subject {
	records := toolstest.Trace(root)
	return &field.Subject{Trace: trace.Assemble(records[0].TraceID, records, nil)}
}

// segment is a Source that makes each column from the traces, and records what it is asked for.
type segment struct {
	subjects []*field.Subject
	rowsRead map[string]int
}

func (s *segment) SpanEnds() (ends []uint32) {
	count := 0
	for _, subject := range s.subjects {
		count += len(subject.Trace.Spans)
		ends = append(ends, uint32(count))
	}
	return ends
}

// each visits the rows of a level. A trace's row comes with all of its spans.
func (s *segment) each(level column.Level, visit func(row uint32, subject *field.Subject, spans []trace.Span)) (rows []uint32) {
	for _, subject := range s.subjects {
		spans := subject.Trace.Spans
		for group := range slices.Chunk(spans, [...]int{column.Traces: len(spans), column.Spans: 1}[level]) {
			visit(uint32(len(rows)), subject, group)
			rows = append(rows, uint32(len(rows)))
		}
	}
	return rows
}

// Column leaves the rows that were not asked for null.
func (s *segment) Column(f *field.Field, rows []uint32) (*column.Column, error) {
	s.rowsRead[f.Name] += len(rows)
	var w column.Writer
	all := s.each(f.Level, func(row uint32, subject *field.Subject, spans []trace.Span) {
		if slices.Contains(rows, row) {
			for _, value := range f.AppendValues(nil, subject, &spans[0]) {
				w.Add(row, value)
			}
		}
	})
	return w.Column(len(all)), nil
}

// selected returns the rows for which a where holds, and fails unless both evaluators agree.
func (s *segment) selected(t *testing.T, level column.Level, where string) []uint32 {
	t.Helper()
	c, err := condition.Parse("where", wire.Raw(where))
	if err != nil {
		t.Fatalf("%s: %v", where, err)
	}
	var want []uint32
	evaluator := condition.NewSet(c).Evaluator()
	all := s.each(level, func(row uint32, subject *field.Subject, spans []trace.Span) {
		evaluator.SetTrace(t.Context(), subject, true)
		for n := range spans {
			evaluator.SetSpan(&spans[n])
			if evaluator.Holds(0) {
				want = append(want, row)
				return
			}
		}
	})
	s.rowsRead = map[string]int{}
	got, err := c.Filter(s, level, all)
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s at level %d: the columns give %v, %v, and the traces give %v", where, level, got, err, want)
	}
	return got
}

func rule(name, operator, value string) string {
	return fmt.Sprintf(`{"field":%q,"operator":%q,"value":%s}`, name, operator, value)
}

func list(rules ...string) string { return "[" + strings.Join(rules, ",") + "]" }

func shop() *segment {
	usage := attrs{"llm.token_count.prompt": 50}
	return &segment{subjects: []*field.Subject{
		subjectOf(toolstest.Span{Attrs: attrs{"tag.tags": []any{"a", "b"}, "n": "7.0", "vip": true, "why": []any{"stop", "length"}}, Children: []toolstest.Span{
			{Name: "find", Kind: trace.Tool, Takes: 5 * time.Second, Input: "Café"}, {Name: "pay", Kind: trace.Tool, Error: "no"},
		}}),
		subjectOf(toolstest.Span{Attrs: attrs{"tag.tags": []any{"B"}, "n": 7, "vip": "false"}, Children: []toolstest.Span{
			{Name: "pay", Kind: trace.Tool, Takes: 5 * time.Second},
		}}),
		subjectOf(toolstest.Span{Kind: trace.Agent, Attrs: attrs{"llm.token_count.prompt": 100, "n": " "}, Children: []toolstest.Span{
			{Kind: trace.LLM, Attrs: usage}, {Kind: trace.LLM, Attrs: usage},
		}}),
	}}
}

func TestEachConditionSelectsItsTraces(t *testing.T) {
	pay, slow := rule("tool_name", "=", `"PAY"`), rule("latency_ms", ">", "1000")
	for want, wheres := range map[string][]string{
		"[0]": {
			rule("tag", "=", `"a"`), rule("has_error", "=", "true"), rule("has_error", "!=", `"False"`), rule("attributes.vip", "=", "true"),
			rule("attributes.why", "=", `"length"`), rule("attributes.why", "=", `"[\"stop\",\"length\"]"`), rule("attributes.why", "contains", `"\"stop\""`),
			list(rule("input", "contains", `"CAFÉ"`), slow),
		},
		"[1]": {list(pay, slow), list(`{"and":`+list(pay)+`}`, slow), list(rule("tag", "=", `"b"`), rule("tag", "!=", `"a"`)), rule("attributes.vip", "=", "false"), rule("tag", "not_in", `["a",null]`)},
		"[2]": {rule("tag", "=", "null"), rule("tag", "in", `["c",null]`), rule("tag", "in", "[null]"), rule("trace_attributes.n", "is_empty", "null"), rule("tag", "not_in", `"a, b"`), rule("total_tokens", ">", "60")},
		"[0 1]": {
			pay, rule("trace_attributes.n", "=", "7"), rule("attributes.n", ">=", `"7"`), `{"OR":` + list(pay, slow) + `}`,
			`{"logic":"OR","conditions":` + list(pay, slow) + `}`, `{"root":{"type":"group","logic":"OR","children":` + list(pay, slow) + `}}`,
		},
		"[0 1 2]": {"", "null", "[]", "{}", rule("trace_start_ms", ">", `"2001-01-01T00:00:00Z"`)},
		"[]":      {rule("cost_usd", "<", "1"), rule("attributes.none", "=", "0")},
	} {
		for _, where := range wheres {
			if got := fmt.Sprint(shop().selected(t, column.Traces, where)); got != want {
				t.Errorf("%s selects %s, want %s", where, got, want)
			}
		}
	}
}

func TestLongTextIsReadOnlyForTheRowsThatAreLeft(t *testing.T) {
	s := shop()
	s.selected(t, column.Traces, list(rule("input", "contains", `"x"`), rule("tool_name", "=", `"pay"`), rule("has_error", "=", "true")))
	if got := fmt.Sprint(s.rowsRead); got != "map[has_error:3 input:1 tool_name:3]" {
		t.Errorf("read %s", got)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for cause, where := range map[string]string{
		"where[1].field: There is no field": list(rule("model", "=", "1"), rule("userid", "=", "1")),
		`"where[0].case"`:                   `{"field":"model","operator":"=","value":"a","case":true}`,
		"true or false":                     rule("has_error", "=", `"maybe"`),
		"must be JSON":                      "model = a",
		"must be a JSON object":             `["model = a"]`,
		"limit of 32":                       strings.Repeat(`{"OR":`, 40) + rule("model", "=", "1") + strings.Repeat("}", 40),
		"needs":                             `{"OR":[]}`,
	} {
		if _, err := condition.Parse("where", wire.Raw(where)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80s: got %v, want %s", where, err, cause)
		}
	}
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func randomSpan(r *rand.Rand, depth int) toolstest.Span {
	span := toolstest.Span{
		Name: pick(r, "a", "B", "ab"), Kind: pick(r, trace.Tool, trace.LLM, trace.Agent), Error: pick(r, "", "", "a"),
		Input: pick(r, "", `{"x":1}`, `{"x":["a","2"]}`), Takes: time.Duration(1+r.IntN(3)) * time.Millisecond, Attrs: attrs{},
	}
	for key, value := range map[string]any{
		"x": pick[any](r, nil, 1, 2.5, "1", "A", "", true, []any{"a", 2}, []any{}), "n": pick[any](r, nil, 1, 2, 21),
		"llm.token_count.prompt": pick[any](r, nil, 1, 2), "tag.tags": pick[any](r, nil, nil, "a,b"),
	} {
		if value != nil {
			span.Attrs[key] = value
		}
	}
	for range r.IntN(3 - depth) {
		span.Children = append(span.Children, randomSpan(r, depth+1))
	}
	return span
}

// randomWhere returns a valid rule or group.
func randomWhere(r *rand.Rand, depth int) string {
	if depth < 3 && r.IntN(2) == 0 {
		return fmt.Sprintf(`{%q:%s}`, pick(r, "AND", "OR"), list(randomWhere(r, depth+1), randomWhere(r, depth+1)))
	}
	for {
		where := rule(
			pick(r, "attributes.x", "attributes.n", "trace_attributes.x", "arguments.x", "tool_name", "error", "latency_ms", "total_tokens", "tag", "span_count", "has_error"),
			pick(r, strings.Split(condition.OperatorNames(), ", ")...),
			pick(r, "1", "2", `"2.5"`, `"a"`, `"b"`, "true", `["a",1]`, `[2,null]`, `"[\"a\",2]"`, "null"))
		if _, err := condition.Parse("where", wire.Raw(where)); err == nil {
			return where
		}
	}
}

func TestColumnsAndTracesGiveTheSameAnswers(t *testing.T) {
	partial := 0
	for seed := range uint64(20) {
		r, s := rand.New(rand.NewPCG(seed, 0)), new(segment)
		for range 12 {
			s.subjects = append(s.subjects, subjectOf(randomSpan(r, 0)))
		}
		for range 50 {
			where := randomWhere(r, 0)
			s.selected(t, column.Spans, where)
			if count := len(s.selected(t, column.Traces, where)); 0 < count && count < len(s.subjects) {
				partial++
			}
		}
	}
	if partial < 500 {
		t.Errorf("only %d conditions told traces apart", partial)
	}
}
