package demo

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

func TestALoadThatWasCutShortIsRepeatedExactlyAndThenNeverAgain(t *testing.T) {
	dataDir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		load := func(room int) (sent []string, err error) {
			time.Sleep(time.Hour)
			err = Load(t.Context(), dataDir, func(_ context.Context, body []byte) error {
				if len(sent) == room {
					return errors.New("crash")
				}
				sent = append(sent, string(body))
				return nil
			})
			return sent, err
		}
		partial, err := load(2)
		if err == nil {
			t.Fatal("the failure was not reported")
		}
		if whole, err := load(-1); err != nil || len(whole) <= 2 || !slices.Equal(whole[:2], partial) {
			t.Errorf("the second load sent %d requests, or other spans: %v", len(whole), err)
		}
		if again, err := load(-1); err != nil || len(again) > 0 {
			t.Errorf("the third load sent %d requests: %v", len(again), err)
		}
	})
}

func TestALoadWaitsForASlowIndex(t *testing.T) {
	var sent []string
	err := Load(t.Context(), t.TempDir(), func(_ context.Context, body []byte) error {
		if sent = append(sent, string(body)); len(sent) == 1 {
			return &fault.Error{Code: fault.Unavailable, Reason: fault.IndexBehind}
		}
		return nil
	})
	if err != nil || sent[0] != sent[1] {
		t.Errorf("the refused request was not sent again: %v", err)
	}
}

type property func(*trace.Trace) bool

func anySpan(holds func(trace.Span) bool) property {
	return func(t *trace.Trace) bool { return slices.ContainsFunc(t.Spans, holds) }
}

func failsWith(text string) property {
	return anySpan(func(s trace.Span) bool { return strings.Contains(s.Error, text) })
}

func uses(m model) property { return anySpan(func(s trace.Span) bool { return s.Model == m.name }) }

func passes(argument string) property {
	return anySpan(func(s trace.Span) bool { return s.Kind != trace.LLM && strings.Contains(s.Input, `"`+argument+`"`) })
}

func inventsAnAmount(t *trace.Trace) bool {
	return slices.ContainsFunc(regexp.MustCompile(`\$\d+\.\d\d`).FindAllString(t.Output, -1), func(amount string) bool {
		return !anySpan(func(s trace.Span) bool {
			return (s.Kind.IsTool() || s.Kind == trace.Retriever) && strings.Contains(s.Output, amount)
		})(t)
	})
}

func TestEachPlantedFaultRecursAndOnlyWithItsCause(t *testing.T) {
	now := wire.Now()
	var traces []*trace.Trace
	for _, records := range generate(now) {
		whole := trace.Assemble(records[0].TraceID, records, nil)
		if !whole.TreeComplete || whole.Start < now.Add(-14*day) || whole.Start.Add(whole.Duration) > now || whole.Input == "" {
			t.Fatalf("a malformed trace: %+v", whole)
		}
		traces = append(traces, whole)
	}
	for name, planted := range map[string]struct{ fault, cause property }{
		"timeout":         {failsWith("timed out"), func(t *trace.Trace) bool { return t.Version == "2.4.0" }},
		"rate limit":      {failsWith("rate limit"), uses(flash)},
		"bad argument":    {failsWith("422"), passes("premium_economy")},
		"empty retrieval": {anySpan(func(s trace.Span) bool { return s.Kind == trace.Retriever && s.Output == "[]" }), passes("warranty")},
		"silent failure":  {anySpan(func(s trace.Span) bool { return s.Kind.IsTool() && strings.Contains(s.Output, `"ok":false`) }), passes("locker")},
		"loop":            {func(t *trace.Trace) bool { return t.ToolCalls > 5 }, passes("Northline Freight")},
		"invented amount": {inventsAnAmount, uses(gpt4oMini)},
		"slow call":       {anySpan(func(s trace.Span) bool { return s.ModelCall && s.Duration() > 30*time.Second }), uses(opus)},
		"expensive call":  {func(t *trace.Trace) bool { return t.Cost.USD() > 1 }, uses(opus)},
	} {
		faulty := slices.DeleteFunc(slices.Clone(traces), func(t *trace.Trace) bool { return !planted.fault(t) })
		if len(faulty) < 5 || len(faulty) > 20 || slices.ContainsFunc(faulty, func(t *trace.Trace) bool { return !planted.cause(t) }) {
			t.Errorf("%s: in %d traces, or in one without its cause", name, len(faulty))
		}
	}
}
