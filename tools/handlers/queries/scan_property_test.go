package queries_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

// longNote is too long for a column, so a query reads it from the traces.
var longNote = strings.Repeat("a long note ", 30) + "ends"

// The fields that the test uses, with the values that it sends or compares them with.
var (
	traceChoices = map[string][]any{
		"workflow_name":               {"shop", "billing", "search"},
		"user_id":                     {"ann", "bo", "cy", "di"},
		"tag":                         {"beta", "vip", "trial"},
		"has_error":                   {true, false},
		"span_count":                  {1.0, 2.0, 4.0},
		"score.helpful":               {0.0, 0.5, 1.0},
		"trace_attributes.app.tenant": {"acme", "globex"},
		"trace_attributes.app.seats":  {-2.0, 0.0, 7.5, 300.0},
	}
	spanChoices = map[string][]any{
		"status":              {"OK", "ERROR"},
		"tool_name":           {"lookup", "charge"},
		"model":               {"small", "large"},
		"latency_ms":          {1.0, 20.0, 350.0, 4000.0},
		"total_tokens":        {10.0, 55.0, 900.0},
		"arguments.order.qty": {0.0, 1.0, 3.0},
		"attributes.app.note": {"short", "other", longNote},
	}
)

// scenario changes a project at random, and keeps the model of what it holds.
type scenario struct {
	*rand.Rand
	t      *testing.T
	p      *Project
	traces []*modelTrace
	roots  []trace.Record
}

func oneOf[T any](s *scenario, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *scenario) choose(field string) any {
	return oneOf(s, slices.Concat(traceChoices[field], spanChoices[field])...)
}

// maybe sets an attribute, and the field that reads it, two times in three.
func (s *scenario) maybe(known facts, field string, attrs Args, key string) {
	known[field] = nil
	if s.IntN(3) > 0 {
		attrs[key] = s.choose(field)
		known[field] = []any{attrs[key]}
	}
}

func (s *scenario) newSpan() (Span, facts) {
	millis, status := s.choose("latency_ms").(float64), oneOf(s, "OK", "OK", "OK", "ERROR")
	span := Span{Takes: time.Duration(millis) * time.Millisecond, Attrs: Args{}}
	known := facts{"latency_ms": {millis}, "status": {status}}
	if status == "ERROR" {
		span.Error = "refused"
	}
	s.maybe(known, "attributes.app.note", span.Attrs, "app.note")
	if s.IntN(2) == 0 {
		quantity := s.choose("arguments.order.qty")
		span.Name, span.Kind, span.Input = s.choose("tool_name").(string), trace.Tool, fmt.Sprintf(`{"order":{"qty":%v}}`, quantity)
		known["tool_name"], known["arguments.order.qty"] = []any{span.Name}, []any{quantity}
		return span, known
	}
	span.Name, span.Kind = "chat", trace.LLM
	s.maybe(known, "model", span.Attrs, "llm.model_name")
	s.maybe(known, "total_tokens", span.Attrs, "llm.token_count.prompt")
	return span, known
}

func (s *scenario) addTraces() {
	var sent [][]trace.Record
	for range 1 + s.IntN(12) {
		root := Span{Name: s.choose("workflow_name").(string), Takes: 5 * time.Second, Attrs: Args{}}
		model := &modelTrace{own: facts{"workflow_name": {root.Name}}, spans: []facts{{"latency_ms": {5000.0}, "status": {"OK"}}}}
		s.maybe(model.own, "user_id", root.Attrs, "user.id")
		s.maybe(model.own, "trace_attributes.app.tenant", root.Attrs, "app.tenant")
		s.maybe(model.own, "trace_attributes.app.seats", root.Attrs, "app.seats")
		model.own["tag"] = traceChoices["tag"][s.IntN(4):]
		root.Attrs["tag.tags"] = model.own["tag"]
		for range s.IntN(4) {
			span, known := s.newSpan()
			root.Children, model.spans = append(root.Children, span), append(model.spans, known)
		}
		records := Trace(root)
		sent, s.traces, s.roots = append(sent, records), append(s.traces, model), append(s.roots, records[0])
	}
	s.p.Send(sent...)
}

func (s *scenario) addLateSpan() {
	at := s.IntN(len(s.traces))
	span, known := s.newSpan()
	late := TraceAt(s.roots[at].Start.Go(), span)
	late[0].TraceID, late[0].Parent = s.roots[at].TraceID, s.roots[at].ID
	s.p.Send(late)
	s.traces[at].spans = append(s.traces[at].spans, known)
}

func (s *scenario) addLateScore() {
	at, score := s.IntN(len(s.traces)), s.choose("score.helpful").(float64)
	s.p.Call("log_evaluation", Args{"trace_id": s.roots[at].TraceID.String(), "question": "helpful", "response": Args{"score": score}})
	s.traces[at].scores = append(s.traces[at].scores, score)
}

func (s *scenario) deleteTrace() {
	if at := s.IntN(len(s.traces)); len(s.traces) > 1 {
		s.p.Call("delete_traces", Args{"trace_id": []string{s.roots[at].TraceID.String()}})
		s.traces, s.roots = slices.Delete(s.traces, at, at+1), slices.Delete(s.roots, at, at+1)
	}
}

// outdateIndex marks every segment as an earlier version's, so that the restart reindexes them.
func (s *scenario) outdateIndex() {
	s.p.Reopen(func() {
		manifest, err := s.p.ReadManifest(context.Background())
		for n := range manifest.Segments {
			manifest.Segments[n].Version = 0
		}
		if err == nil {
			err = s.p.Update(context.Background(), func(b *persistence.Batch) error {
				b.Put(persistence.Manifest.Key(s.p.ID), manifest)
				return nil
			})
		}
		if err != nil {
			s.t.Fatal(err)
		}
	})
}

// field picks a field of a trace or, if withSpans, of a span.
func (s *scenario) field(withSpans bool) string {
	var names []string
	for name := range traceChoices {
		names = append(names, name)
	}
	for name := range spanChoices {
		if withSpans {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return oneOf(s, names...)
}

func (s *scenario) condition(depth int) Args {
	if depth == 0 || depth < 2 && s.IntN(4) == 0 {
		children := make([]Args, 1+s.IntN(3))
		for n := range children {
			children[n] = s.condition(depth + 1)
		}
		return Args{"type": "group", "logic": oneOf(s, "AND", "OR"), "children": children}
	}
	field := s.field(true)
	rule := Args{"type": "rule", "field": field, "operator": oneOf(s, "=", "!=", "in"), "value": s.choose(field)}
	if field != "status" && field != "has_error" && s.IntN(2) == 0 {
		if text, isText := rule["value"].(string); isText {
			rule["operator"], rule["value"] = oneOf(s, "contains", "is_empty", "is_not_empty"), text[len(text)-2:]
		} else {
			rule["operator"] = oneOf(s, ">", "<=", "is_empty")
		}
	}
	if rule["operator"] == "in" {
		rule["value"] = []any{rule["value"], s.choose(field)}
	}
	return rule
}

func (s *scenario) measure(ofSpans bool) string {
	field := s.field(ofSpans)
	if _, numeric := s.choose(field).(float64); numeric {
		return oneOf(s, "sum", "avg", "min", "max", "p50", "p95", "p99.9", "distinct") + "(" + field + ")"
	}
	return oneOf(s, "count", "error_rate", "distinct("+field+")")
}

// check asks one random question of the project and of the model.
func (s *scenario) check() {
	ofSpans, where := s.IntN(2) == 0, s.condition(0)
	groupBy := slices.Compact([]string{s.field(ofSpans), s.field(ofSpans)}[s.IntN(3):])
	measures := slices.Compact([]string{s.measure(ofSpans), s.measure(ofSpans)})
	asked := Args{"rows": map[bool]string{true: "spans", false: "traces"}[ofSpans], "where": where, "group_by": groupBy, "measures": measures, "limit": 1000}
	reply, want := s.p.Call("aggregate", asked), groupRows(selectRows(s.traces, ofSpans, where), groupBy)
	if !reply.Get("index_complete").Bool() || len(reply.Get("rows").Array()) != len(want) {
		s.t.Fatalf("%v gives %s, want %d groups", asked, reply.Raw, len(want))
	}
	for _, row := range reply.Get("rows").Array() {
		cells := row.Value().([]any)
		rows, known := want[keyOf(cells[:len(groupBy)])]
		for n, measure := range measures {
			got, isNumber := cells[len(groupBy)+n].(float64)
			expected := measureRows(rows, measure)
			if !known || isNumber == math.IsNaN(expected) || math.Abs(got-expected) > 1e-3 {
				s.t.Fatalf("%v gives the row %s, want %s = %v", asked, row.Raw, measure, expected)
			}
		}
	}
	if found := s.p.Call("search_traces", Args{"where": where}).Get("total").Int(); int(found) != len(selectRows(s.traces, false, where)) {
		s.t.Fatalf("a search for %v finds %d traces, want %d", where, found, len(selectRows(s.traces, false, where)))
	}
}

func TestRandomQuestionsEqualAPlainScan(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			OnFakeClock(t, func(t *testing.T, p *Project) {
				s := &scenario{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, p: p} //nolint:gosec // The seed makes the test repeatable.
				reopen, letMergesRun := func() { p.Reopen() }, func() { time.Sleep(20 * time.Second) }
				s.addTraces()
				for range 30 {
					oneOf(s, s.addTraces, s.addTraces, s.addLateSpan, s.addLateScore, s.addLateScore, s.deleteTrace, s.outdateIndex, reopen, letMergesRun)()
					for range 4 {
						s.check()
					}
				}
			})
		})
	}
}
