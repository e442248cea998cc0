package investigator_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/toolstest"
)

// sendHourly sends count traces of the workflow desk, an hour apart and from seven users. step
// gives the one step of each.
func sendHourly(p *toolstest.Project, count int, step func(n int) (version string, s span)) {
	var batch [][]trace.Record
	for n := range count {
		version, s := step(n)
		root := span{Name: "desk", Takes: time.Second, Input: "When do you open?", Output: "At nine.", Attrs: args{"user.id": fmt.Sprint("u", n%7)}, Children: []span{s}}
		records := toolstest.TraceAt(time.Now().Add(time.Duration(n-count)*time.Hour), root)
		for at := range records {
			records[at].Source = &trace.Source{Resource: trace.AttrsOf(args{"service.version": version})}
		}
		batch = append(batch, records)
	}
	p.Send(batch...)
	time.Sleep(30 * time.Second)
}

func checkSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text)
		}
	}
}

var aggregateCalls = regexp.MustCompile("`aggregate ([^`]*)`")

// reproduce makes the aggregate calls of a fix's evidence, and returns the first row of each.
func reproduce(p *toolstest.Project, fix gjson.Result) (rows [][]gjson.Result) {
	for _, call := range aggregateCalls.FindAllStringSubmatch(fix.Get("evidence_reasoning").Str, -1) {
		arguments, _ := gjson.Parse(call[1]).Value().(map[string]any)
		rows = append(rows, p.Call("aggregate", arguments).Get("rows.0").Array())
	}
	return rows
}

func TestACostRegressionGivesFiguresThatItsCallsReproduce(t *testing.T) {
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		sendHourly(p, 160, func(n int) (string, span) {
			version, dollars := "1.0", 0.01
			if n >= 100 {
				version, dollars = "1.1", 0.03
			}
			return version, span{Name: "answer", Kind: trace.LLM, Output: "At nine.", Attrs: args{"llm.model_name": "model-a", "llm.cost.total": dollars * (1 + float64(n%5-2)/100)}}
		})
		fix := onlyFix(t, p)
		toolstest.Has(t, fix, args{
			"title":    "The cost per trace rose from $0.01 to $0.03 in `desk` when the release is `1.1`",
			"category": "cost", "triage_label": "cost_anomaly", "severity": "high", "recommended_action.steps.0.title": "Review the release",
		})
		checkSays(t, fix.Get("root_cause").Str, "7 users in 60 traces", "extra cost is about $1.20 ($0.02 more a trace, over 60 traces)")
		rows := reproduce(p, fix)
		if len(rows) != 2 || math.Abs(rows[0][0].Num-0.03) > 1e-6 || rows[1][0].Int() != 60 || rows[1][1].Int() != 7 {
			t.Errorf("the calls give %v", rows)
		}
	})
}

func TestAnOutageClearsTheReleaseBeforeItAndAdvisesNoRollback(t *testing.T) {
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		sendHourly(p, 100, func(n int) (string, span) {
			s := span{Name: "lookup", Kind: trace.Tool}
			if n >= 80 {
				s.Error = "connection refused"
			}
			return map[bool]string{false: "1.0", true: "1.1"}[n >= 40], s
		})
		fix := onlyFix(t, p)
		checkSays(t, fix.Get("root_cause").Str, "20 of the 20 traces", "none of the 80 before", "No cause stands out", "`1.1` is not to blame")
		if action := fix.Get("recommended_action_md").Str; strings.Contains(action, "`1.1`") || strings.Contains(fix.Get("root_cause").Str, "$") {
			t.Errorf("it blames the release, or prices calls that have no price: %s", fix.Raw)
		}
	})
}

func TestEachKindOfFailureHasItsOwnTitleAndLabel(t *testing.T) {
	const stack = "TypeError: no name\n    at parse (/app/node_modules/lib/index.js:3:1)\n    at lookup (/app/desk.js:41:9)"
	stopped := func(reason string) span {
		return span{Name: "answer", Kind: trace.LLM, Output: "We open at", Attrs: args{"llm.model_name": "model-a", "gen_ai.response.finish_reasons": []any{reason}}}
	}
	for title, c := range map[string]struct {
		step span
		want args
	}{
		"`lookup` returns errors as successful results": {span{Name: "lookup", Kind: trace.Tool, Output: `{"error":"request timed out"}`},
			args{"triage_label": "silent_degradation", "category": "tool", "recommended_action.steps.0.title": "Find where the time goes"}},
		"The output of `answer` is cut off at the token limit":       {stopped("length"), args{"category": "config"}},
		"The provider's content filter stops the output of `answer`": {stopped("content_filter"), args{"category": "model"}},
		"`lookup` throws `TypeError`": {span{Name: "lookup", Kind: trace.Tool, Error: "TypeError: no name", Attrs: args{"exception.stacktrace": stack}},
			args{"triage_label": "tool_contract_misuse", "recommended_action.steps.0.code_location": "/app/desk.js:41"}},
	} {
		inBubble(t, title, func(t *testing.T, p *toolstest.Project) {
			sendHourly(p, 4, func(int) (string, span) { return "1.0", c.step })
			c.want["title"] = title + " in `desk`"
			toolstest.Has(t, onlyFix(t, p), c.want)
		})
	}
}
