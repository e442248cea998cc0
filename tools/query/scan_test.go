package query_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/toolstest"
)

type (
	span  = toolstest.Span
	attrs = toolstest.Args
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, p *toolstest.Project) *query.Reader {
	if err := p.AwaitIndex(t.Context()); err != nil {
		t.Fatal(err)
	}
	r := must(query.Open(t.Context(), p.Workspace))
	t.Cleanup(r.Close)
	return r
}

func where(name, operator string, value any) *condition.Condition {
	return must(condition.FromRules(condition.Rule{Field: name, Operator: operator, Value: value}))
}

// tryValues returns the values of a field in each selected row, as sorted lines.
func tryValues(ctx context.Context, r *query.Reader, s query.Selection, name string) (lines []string, err error) {
	f := must(field.Parse(name))
	var mu sync.Mutex
	err = r.Scan(ctx, s, func() func(*query.Batch) error {
		return func(b *query.Batch) error {
			c, err := b.Column(f)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, row := range b.Rows {
				if f.Level != b.Level {
					row = b.SpanDocs()[row]
				}
				lines = append(lines, fmt.Sprint(c.AppendValues(nil, row)))
			}
			return nil
		}
	})
	slices.Sort(lines)
	return lines, err
}

func hasValues(t *testing.T, r *query.Reader, s query.Selection, name string, want ...string) {
	t.Helper()
	slices.Sort(want)
	if got, err := tryValues(t.Context(), r, s, name); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s is %.300q, %v; want %.300q", name, got, err, want)
	}
}

func TestEveryColumnAgreesWithItsFieldsDefinition(t *testing.T) {
	p, long := toolstest.New(t), strings.Repeat("long ", 100)
	call := func(cost float64) span {
		return span{Kind: trace.LLM, Attrs: attrs{"llm.model_name": "own", "llm.token_count.prompt": 7, "llm.cost.total": cost}}
	}
	sent := [][]trace.Record{
		toolstest.Trace(span{Name: "paid", Input: long, Attrs: attrs{"note": long, "user.id": "ann"}, Children: []span{call(0.25)}}),
		toolstest.Trace(span{Name: "free", Takes: 1234567, Attrs: attrs{"note": 3}, Children: []span{call(0)}}),
		toolstest.Trace(span{Name: "tools", Children: []span{{Kind: trace.Tool, Error: long, Input: `{"city": "Oslo", "text": "` + long + `"}`}}}),
	}
	p.Send(sent...)
	r := open(t, p)
	fields := slices.DeleteFunc(field.Fixed(), func(f *field.Field) bool { return f.Derived })
	for _, name := range []string{"attributes.note", "trace_attributes.note", "attributes.input.value", "arguments.city", "arguments.text"} {
		fields = append(fields, must(field.Parse(name)))
	}
	for _, f := range fields {
		var want []string
		for _, records := range sent {
			loaded := must(p.LoadUncached(t.Context(), r.View().Snapshot, records[0].TraceID))
			for n := range loaded.Spans {
				want = append(want, fmt.Sprint(f.AppendValues(nil, &field.Subject{Trace: loaded.Trace}, &loaded.Spans[n])))
			}
		}
		hasValues(t, r, query.Selection{Level: column.Spans}, f.Name, want...)
	}
}

func TestASelectionIsNarrowedByEachOfItsParts(t *testing.T) {
	p, start := toolstest.New(t), time.Now().Add(-time.Hour)
	for n, word := range []string{"refund", "parcel", "invoice"} {
		p.Send(toolstest.TraceAt(start.Add(time.Duration(n)*time.Minute), span{Name: fmt.Sprint("w", n), Input: word, Attrs: attrs{"n": n}}))
	}
	r := open(t, p)
	hasValues(t, r, query.Selection{From: wire.At(start.Add(time.Minute)), To: wire.At(start.Add(2 * time.Minute))}, "workflow_name", "[w1]")
	hasValues(t, r, query.Selection{Keywords: "refunds invoices"}, "workflow_name", "[w0]", "[w2]")
	hasValues(t, r, query.Selection{Keywords: "refunds invoices", Where: where("attributes.n", ">", 0)}, "workflow_name", "[w2]")
	hasValues(t, r, query.Selection{Keywords: "?!"}, "workflow_name")
	filter := must(r.Filter(t.Context(), where("input", "contains", "parc")))
	if page := must(r.View().Search(t.Context(), index.Query{Filter: filter, Paging: index.Paging{Limit: 5}})); page.Total != 1 || page.Hits[0].Row().Workflow != "w1" {
		t.Errorf("a search found %+v", page)
	}
}

func TestADetectionIsNamedByItsSlugOrItsDisplayName(t *testing.T) {
	p := toolstest.New(t)
	failed := toolstest.Trace(span{Name: "failed", Error: "no route"})
	p.Send(failed, toolstest.Trace(span{Name: "fine"}))
	r := open(t, p)
	for _, name := range []string{"execution_failed", "Execution Failed"} {
		hasValues(t, r, query.Selection{Where: where("detection", "=", name)}, "detection", "[Task Failure Execution Failed]")
		hasValues(t, r, query.Selection{Where: where("detection", "!=", name)}, "workflow_name", "[fine]")
	}
	hasValues(t, r, query.Selection{Where: where("detection", "=", "execution_faild")}, "detection")
	if got, want := r.Warnings(), `There is no detection "execution_faild". Did you mean execution_failed?`; len(got) != 1 || got[0] != want {
		t.Errorf("the warnings are %q", got)
	}
	incident := p.Call("search_traces", attrs{"has_error": true}).Get("results.0.incidents.0.incident_id").String()
	hasValues(t, r, query.Selection{}, "incident_id", "[]", "["+incident+"]")
}

func TestEveryKeyCanBeQueriedHoweverManyThereAre(t *testing.T) {
	for _, keys := range []int{10_000, 40_000} { // The second is past the columns of a segment.
		const keysPerTrace = 100
		p := toolstest.New(t)
		var sent [][]trace.Record
		for n := range keys / keysPerTrace {
			own := attrs{"request": fmt.Sprint("r", n)}
			for key := n * keysPerTrace; key < (n+1)*keysPerTrace; key++ {
				own[fmt.Sprint("k", key)] = key
			}
			sent = append(sent, toolstest.Trace(span{Attrs: own}))
		}
		p.Send(sent...)
		r := open(t, p)
		for _, key := range []int{0, keys / 2, keys - 1} {
			s := query.Selection{Where: where(fmt.Sprint("attributes.k", key), "=", key)}
			hasValues(t, r, s, "trace_attributes.request", fmt.Sprintf("[r%d]", key/keysPerTrace))
			hasValues(t, r, s, fmt.Sprint("trace_attributes.k", key), fmt.Sprintf("[%d]", key))
		}
		fields := must(r.Fields(t.Context(), query.Selection{}))
		if len(fields) > len(field.Fixed())+query.MaxKeyedFields || !slices.ContainsFunc(fields, func(f *field.Field) bool { return f.Key == "request" }) {
			t.Errorf("%d fields are listed, which must be few and include the commonest", len(fields))
		}
	}
}

func TestAConditionReadsLongTextAFewTracesAtATime(t *testing.T) {
	query.LimitText(t, 5000)
	p := toolstest.New(t)
	var sent [][]trace.Record
	for n := range 40 {
		sent = append(sent, toolstest.Trace(span{Name: fmt.Sprint(n), Input: fmt.Sprintf("%s %d.", strings.Repeat("x", 1000), n)}))
	}
	p.Send(sent...)
	r := open(t, p)
	hasValues(t, r, query.Selection{Where: where("input", "contains", "7.")}, "workflow_name", "[7]", "[17]", "[27]", "[37]")
	if _, err := tryValues(t.Context(), r, query.Selection{}, "trace_input"); fault.Public(err).Code != fault.InvalidArgument {
		t.Errorf("grouping by all of the text gave %v", err)
	}
}

func TestSpansThatAreNotIndexedYetDoNotShiftTheRows(t *testing.T) {
	p := toolstest.New(t)
	records := toolstest.Trace(span{Input: "root", Children: []span{{Name: "indexed", Input: "second", At: 2}, {Input: "late", At: 1}}})
	p.Send(records[:2])
	indexed := open(t, p).View()
	p.Send(records[2:])
	lagging := *open(t, p).View().View
	lagging.Parts = indexed.Parts
	hasValues(t, must(query.On(t.Context(), p.Workspace, indexed)), query.Selection{Level: column.Spans}, "input", "[root]", "[second]")
	indexed.View = &lagging
	hasValues(t, must(query.On(t.Context(), p.Workspace, indexed)), query.Selection{Level: column.Spans}, "input", "[root]", "[second]")
}

func TestAKeyThatNoRowInTheWindowHasGivesAWarning(t *testing.T) {
	p, now := toolstest.New(t), time.Now()
	p.Send(toolstest.TraceAt(now.Add(-time.Hour), span{Attrs: attrs{"region": "eu"}}), toolstest.Trace(span{Attrs: attrs{"tenant": "acme"}}))
	for name, want := range map[string]string{
		"attributes.tenant": "",
		"attributes.tennat": "No span in this time window has attributes.tennat. Did you mean attributes.tenant",
		"attributes.region": "No span in this time window has attributes.region.",
	} {
		r := open(t, p)
		must(tryValues(t.Context(), r, query.Selection{Level: column.Spans, From: wire.At(now.Add(-5 * time.Minute)), To: wire.At(now)}, name))
		if got := strings.Join(r.Warnings(), " "); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

func TestATimeoutSaysHowToNarrowTheQuery(t *testing.T) {
	p := toolstest.New(t)
	p.Send(toolstest.Trace(span{}))
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := tryValues(expired, open(t, p), query.Selection{}, "user_id")
	if public := fault.Public(err); public.Code != fault.Timeout || !strings.Contains(public.Message, "Narrow it") {
		t.Errorf("got %v", err)
	}
}
