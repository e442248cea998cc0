package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/toolstest"
)

func TestAProjectsRulesShareALimit(t *testing.T) {
	for cause, given := range map[string]detections.Rule{
		"width of 8192": rule("regex", `{"input_pattern":"a.{1000}b"}`),
		"65536 KiB":     on(rule("pii", `{}`), detections.RunOn{SpanNames: slices.Repeat([]string{strings.Repeat("a", 1<<20)}, 7)}),
	} {
		compiled := compile(t, given)
		if err := compiled.CheckLimits(slices.Repeat([]*rules.Rule{compiled}, 7)...); err != nil {
			t.Errorf("%s: %v", cause, err)
		}
		if err := compiled.CheckLimits(slices.Repeat([]*rules.Rule{compiled}, 9)...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestFiveHundredOfAnyOrdinaryRuleFit(t *testing.T) {
	var list, banned []string
	for n := range 1000 {
		list = append(list, fmt.Sprintf("%c%dword", 'a'+n%26, n))
		banned = append(banned, when("input", "contains", `"`+list[n]+`"`))
	}
	for _, given := range []detections.Rule{
		rule("regex", `{"input_pattern":"\\b\\d{3}-\\d{2}-\\d{4}\\b","output_pattern":"(refund|order).{0,400}(failed|declined)"}`),
		rule("regex", `{"input_pattern":"`+strings.Join(list, "|")[:8<<10]+`"}`),
		rule("regex", `{"input_pattern":"`+strings.Join(list, " ")[:8<<10]+`"}`),
		rule("regex", `{"input_pattern":"sk-[A-Za-z0-9]{48}","output_pattern":"order [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"}`),
		combine("OR", banned[:200]...),
		combine("OR", slices.Repeat([]string{when("model", "=", `"a"`)}, 200)...),
	} {
		compiled := compile(t, given)
		if err := compiled.CheckLimits(slices.Repeat([]*rules.Rule{compiled}, 499)...); err != nil {
			t.Errorf("%.80s: %v", given.Config, err)
		}
	}
}

func TestRulesThatShareALiteralEachGetTheirHit(t *testing.T) {
	var set []*rules.Rule
	for _, value := range []string{`"café."`, `"tea"`, `"CAFÉ."`, `"caf."`} {
		set = append(set, compile(t, where("input", "contains", value)))
	}
	set = append(set, compile(t, rule("regex", `{"input_pattern":"caf."}`)), compile(t, rule("regex", `{"input_pattern":"te."}`)))
	var hits []int
	err := rules.NewSet(set).Scorer().Score(t.Context(), &field.Subject{Trace: assemble(toolstest.Span{Input: "A Café."})}, true, func(rule, _ int) { hits = append(hits, rule) })
	if want := []int{0, 2, 4}; err != nil || !slices.Equal(hits, want) {
		t.Errorf("got %v and %v, want %v", hits, err, want)
	}
}

func TestWhatSpansShareIsReadOnceForEachSource(t *testing.T) {
	source := func(word string) *trace.Source {
		return &trace.Source{Resource: trace.Attrs{{Key: "hosts", Value: trace.ValueOf([]string{word, "other"})}}}
	}
	many, sources := assemble(toolstest.Span{Children: make([]toolstest.Span, 999)}), []*trace.Source{source("east"), source("west")}
	for n := range many.Spans {
		many.Spans[n].Source = sources[n%2]
	}
	scorer, hits := rules.NewSet([]*rules.Rule{compile(t, where("attributes.hosts", "=", `"[\"EAST\",\"other\"]"`))}).Scorer(), 0
	allocations := testing.AllocsPerRun(1, func() {
		hits = 0
		_ = scorer.Score(t.Context(), &field.Subject{Trace: many}, true, func(int, int) { hits++ })
	})
	if hits != 500 || allocations > 100 {
		t.Errorf("%d hits with %v allocations", hits, allocations)
	}
}

func TestNamesAreComparedAsEqualFoldDoes(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("aAkK\u212aſsSéÉ_")), 1, 3, -1)
	rapid.Check(t, func(r *rapid.T) {
		names, span := rapid.SliceOfN(name, 1, 30).Draw(r, "names"), new(trace.Span)
		span.Name = name.Draw(r, "name")
		want := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, span.Name) })
		if compile(t, on(rule("pii", `{}`), detections.RunOn{SpanNames: names})).Covers(span) != want {
			r.Fatalf("want %v", want)
		}
	})
}

func FuzzARuleIsRefusedOrRuns(f *testing.F) {
	engines := rules.Engines()
	for n, engine := range engines {
		f.Add(uint8(n), string(engine.Example.(wire.Raw)))
	}
	f.Add(uint8(1), `{"root":{"logic":"or","children":[`+when("attributes.seats", "in", `"2, 4"`)+`,{"children":[`+when("output", "contains", `"é"`)+`,`+when("span_count", "!=", "null")+`]}]}}`)
	f.Add(uint8(1), `{"conditions":"[]"}`)
	f.Add(uint8(1), `{"root":{"children":"[]"}}`)
	f.Add(uint8(2), `{"entities":"[]"}`)
	f.Fuzz(func(t *testing.T, engine uint8, config string) {
		if !wire.Valid([]byte(config)) {
			return
		}
		given := rule(engines[int(engine)%len(engines)].Type, config)
		compiled, _, err := rules.Compile(given)
		switch {
		case err != nil && fault.Public(err).Code != fault.InvalidArgument:
			t.Fatal(err)
		case err == nil && compiled.Question() == "":
			flagged(t, booking, true, given)
			if input, _, _ := compiled.Excerpts(&booking.Spans[2]); !utf8.ValidString(input) {
				t.Fatalf("the excerpt %q", input)
			}
		}
	})
}

func TestScoringAllocatesLittle(t *testing.T) {
	turn := `{"role":"user","content":"Where is my parcel?"},{"role":"assistant","content":"It is on its way."},`
	root := toolstest.Span{Input: "Where is my parcel?", Output: "It is on its way."}
	for n := range 50 {
		root.Children = append(root.Children, toolstest.Span{Kind: trace.LLM, At: time.Duration(n), Output: root.Output, Attrs: toolstest.Args{
			"llm.input_messages.0.message.content": root.Input, "input.value": `{"messages":[` + strings.Repeat(turn, n) + `{"role":"user","content":"Thanks"}]}`,
		}})
	}
	set := []*rules.Rule{compile(t, where("status", "=", `"ERROR"`)), compile(t, combine("AND", when("span_type", "=", `"LLM"`), when("latency_ms", ">", "30000")))}
	for _, slug := range []string{"hallucination", "jailbreak", "task_failure", "user_frustration"} {
		set = append(set, compile(t, rule("classifier", `{"classifier_slug":"`+slug+`"}`)))
	}
	scorer, conversation := rules.NewSet(set).Scorer(), assemble(root)
	// The limit is far below one for each span, with room for the pools that the race detector empties.
	if got := testing.AllocsPerRun(100, func() { _ = scorer.Score(t.Context(), &field.Subject{Trace: conversation}, true, func(int, int) {}) }); got > 12 {
		t.Errorf("%v allocations for a trace of 51 spans", got)
	}
}
