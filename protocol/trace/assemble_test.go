package trace_test

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

type attrs = map[string]any

const (
	kind       = "openinference.span.kind"
	model      = "llm.model_name"
	cost       = "llm.cost.total"
	prompt     = "llm.token_count.prompt"
	completion = "llm.token_count.completion"
	total      = "llm.token_count.total"
	cacheRead  = "llm.token_count.prompt_details.cache_read"
	reasoning  = "llm.token_count.completion_details.reasoning"
)

// span numbers its ids, with 0 for no parent, and starts at second id.
func span(id, parent int, fields attrs) trace.Record {
	start := wire.Time(id) * wire.Time(time.Second)
	record := trace.Record{Name: "step", Start: start, End: start.Add(time.Second), Attrs: trace.AttrsOf(fields)}
	binary.BigEndian.PutUint64(record.ID[:], uint64(id))
	binary.BigEndian.PutUint64(record.Parent[:], uint64(parent))
	return record
}

func named(name string, record trace.Record) trace.Record {
	record.Name = name
	return record
}

func assemble(records ...trace.Record) *trace.Trace {
	return trace.Assemble(trace.ID{1}, records, func(call trace.Call) (trace.Cost, bool) {
		return trace.Cost(call.Usage.Total()), call.Model == "listed"
	})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestTokenCountsAreReconciled(t *testing.T) {
	for name, c := range map[string]struct {
		fields attrs
		want   [2]int64
	}{
		"cache inside":          {attrs{prompt: 900, completion: 10, cacheRead: 300, total: 910}, [2]int64{900, 10}},
		"cache inside, bare":    {attrs{prompt: 900, completion: 10, cacheRead: 300}, [2]int64{900, 10}},
		"cache above prompt":    {attrs{prompt: 4, completion: 10, cacheRead: 300}, [2]int64{304, 10}},
		"cache by total":        {attrs{prompt: 900, completion: 10, cacheRead: 300, total: 1210}, [2]int64{1200, 10}},
		"reasoning by total":    {attrs{prompt: 9, completion: 70, reasoning: 50, total: 129}, [2]int64{9, 120}},
		"reasoning inside":      {attrs{prompt: 9, completion: 70, reasoning: 50, total: 79}, [2]int64{9, 70}},
		"total forbids adding":  {attrs{prompt: 9, completion: 7, reasoning: 50, total: 16}, [2]int64{9, 7}},
		"both outside":          {attrs{prompt: 90, completion: 70, cacheRead: 30, reasoning: 50, total: 240}, [2]int64{120, 120}},
		"total alone":           {attrs{total: 40}, [2]int64{40, 0}},
		"numbers as text":       {attrs{prompt: "25", completion: " 3.0"}, [2]int64{25, 3}},
		"impossible numbers":    {attrs{prompt: -5, completion: math.NaN(), cacheRead: math.MaxInt64}, [2]int64{}},
		"most specific wins":    {attrs{prompt: 1, "neatlogs." + prompt: 2}, [2]int64{2, 0}},
		"nonsense falls behind": {attrs{prompt: 1, "neatlogs." + prompt: "many"}, [2]int64{1, 0}},
	} {
		usage := assemble(span(1, 0, c.fields)).Usage
		equal(t, name, [2]int64{usage.Prompt, usage.Completion}, c.want)
	}
}

func TestUsageAndCostCountOnce(t *testing.T) {
	type totals struct{ tokens, cost, calls, unpriced int }
	agent := span(1, 0, attrs{kind: "AGENT", prompt: 100, cost: 9e-6})
	call := func(id, parent int, name string) trace.Record {
		return span(id, parent, attrs{kind: "LLM", model: name, prompt: 30})
	}
	for name, c := range map[string]struct {
		records []trace.Record
		want    totals
	}{
		"descendants win":    {[]trace.Record{agent, span(2, 1, nil), call(3, 2, "listed"), call(4, 2, "listed")}, totals{60, 60, 2, 0}},
		"only on the agent":  {[]trace.Record{agent, span(2, 1, attrs{kind: "LLM", model: "other"})}, totals{100, 9000, 1, 0}},
		"wrapper":            {[]trace.Record{call(1, 0, "listed"), call(2, 1, "")}, totals{30, 30, 1, 0}},
		"call under a tool":  {[]trace.Record{call(1, 0, "listed"), span(2, 1, attrs{kind: "TOOL"}), call(3, 2, "listed")}, totals{30, 30, 2, 0}},
		"wrapped in a chain": {[]trace.Record{call(1, 0, "listed"), span(2, 1, attrs{kind: "CHAIN"}), call(3, 2, "listed")}, totals{30, 30, 1, 0}},
		"no price":           {[]trace.Record{call(1, 0, "other")}, totals{30, 0, 1, 1}},
		"stated cost":        {[]trace.Record{span(1, 0, attrs{model: "listed", prompt: 30, cost: 0})}, totals{30, 0, 1, 0}},
		"costs alone":        {[]trace.Record{span(1, 0, attrs{cost: 5e-9}), span(2, 1, attrs{cost: 3e-9})}, totals{0, 3, 0, 0}},
		"impossible cost":    {[]trace.Record{span(1, 0, attrs{model: "listed", prompt: 30, cost: math.Inf(1)})}, totals{30, 30, 1, 0}},
	} {
		got := assemble(c.records...)
		equal(t, name, totals{int(got.Usage.Total()), int(got.Cost), got.LLMCalls, got.UnpricedCalls}, c.want)
	}
}

func TestATraceEndsWithItsRootOrTheMarker(t *testing.T) {
	records := []trace.Record{named("late", span(5, 1, nil)), named("early", span(3, 1, nil))}
	check := func(want ...any) {
		t.Helper()
		got := assemble(records...)
		equal(t, "trace", []any{got.Name, len(got.Spans), got.Ended, got.TreeComplete, got.Session, got.Duration}, want)
	}
	check("early", 2, false, false, "", 3*time.Second)
	records = append(records,
		named(trace.CompletionMarker, span(8, 0, attrs{"neatlogs.session.id": "s"})),
		span(9, 1, attrs{"logfire.span_type": "pending_span"}))
	check("early", 2, true, false, "s", 3*time.Second)
	records = append(records, named("draft", span(1, 0, nil)), named("root", span(1, 0, nil)))
	check("root", 3, true, true, "s", 5*time.Second)
}

func TestLabelsComeFromSpansAndSources(t *testing.T) {
	root, child := span(1, 0, attrs{"neatlogs.tags": "a, b"}), span(2, 1, attrs{"tag.tags": `["b","c"]`, "neatlogs.end_user.id": 7})
	root.Source = &trace.Source{Scope: "opentelemetry.instrumentation.httpx", Resource: trace.AttrsOf(attrs{
		"service.name": "unknown_service:node", "user.id": "operator", "deployment.environment": "prod", "service.version": "3",
	})}
	child.Source = &trace.Source{Scope: "@arizeai/openinference-instrumentation-langchain"}
	got := assemble(child, named("booking", root))
	equal(t, "labels", []string{got.Workflow, got.Framework, got.User, got.Environment, got.Version}, []string{"booking", "langchain", "7", "prod", "3"})
	equal(t, "tags", got.Tags, []string{"a", "b", "c"})
}

func TestALongCycleIsCutAtItsEarliestSpan(t *testing.T) {
	const n = 100_000
	records := []trace.Record{span(1, n, nil)}
	for id := n; id > 1; id-- {
		records = append(records, span(id, id-1, nil))
	}
	got := assemble(records...)
	equal(t, "tree", []any{got.Root, got.Spans[n-1].Depth, got.TreeComplete}, []any{0, n - 1, false})
}

func TestOrderAndRepeatsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(0, 3)
		records := make([]trace.Record, rapid.IntRange(1, 12).Draw(t, "spans"))
		for i := range records {
			records[i] = span(i+1, rapid.IntRange(0, len(records)+1).Draw(t, "parent"), attrs{
				kind:   rapid.SampledFrom([]string{"LLM", "TOOL", "AGENT"}).Draw(t, "kind"),
				prompt: small.Draw(t, "tokens"), model: "listed", "session.id": i, "tag.tags": i, "input.value": i,
			})
			records[i].Start = wire.Time(small.Draw(t, "start"))
		}
		want := assemble(records...)
		repeats := rapid.SliceOf(rapid.SampledFrom(records)).Draw(t, "repeats")
		if got := assemble(rapid.Permutation(slices.Concat(records, repeats)).Draw(t, "order")...); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}

		covered, tokens := map[int]bool{}, int64(0)
		for _, s := range want.Spans {
			for up := s.ParentIndex; up >= 0 && s.Usage.Total() > 0; up = want.Spans[up].ParentIndex {
				covered[up] = true
			}
		}
		for i, s := range want.Spans {
			if !covered[i] {
				tokens += s.Usage.Total()
			}
			if up := s.ParentIndex; up > i && want.Spans[up].Start == s.Start {
				t.Fatalf("span %d comes before its parent", i)
			}
		}
		if want.Usage.Total() != tokens {
			t.Fatalf("%d tokens, but a plain walk finds %d", want.Usage.Total(), tokens)
		}
	})
}
