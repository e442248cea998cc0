package queries_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

// order is one trace of a shop whose traffic is 400 traces, a minute apart. Each hundred has its own release.
type order struct {
	*rand.Rand
	n             int
	tenant, model string
	// The spans of the trace, which a scenario may change.
	root, chat, ship Span
	later            []Span
}

type shopTraffic struct {
	*Project
	origin time.Time
}

func (s shopTraffic) at(n int) string {
	return s.origin.Add(time.Duration(n) * time.Minute).Format(time.RFC3339)
}

func sendOrders(t *testing.T, scenario func(*order)) shopTraffic {
	s := shopTraffic{New(t), time.Now().UTC().Add(-24 * time.Hour).Truncate(time.Second)}
	random := rand.New(rand.NewPCG(1, 2))
	var traces [][]trace.Record
	for n := range 400 {
		o := &order{Rand: random, n: n, tenant: []string{"north", "south", "east", "west"}[random.IntN(4)], model: []string{"big", "tiny"}[random.IntN(2)]}
		o.root = Span{Name: "shop", Takes: time.Minute, Attrs: Args{"service.version": fmt.Sprint("1.", n/100), "order.ref": fmt.Sprint("ref-", n)}}
		o.chat = Span{Name: "chat", Kind: trace.LLM, At: time.Second, Attrs: Args{}}
		o.ship = Span{Name: "ship", Kind: trace.Tool, At: 2 * time.Second, Input: fmt.Sprintf(`{"weight":%d,"zone":"%c"}`, random.IntN(500), 'a'+random.IntN(3))}
		scenario(o)
		o.root.Attrs["app.tenant"], o.chat.Attrs["llm.model_name"] = o.tenant, o.model
		o.root.Children = append([]Span{o.chat, o.ship}, o.later...)
		traces = append(traces, TraceAt(s.origin.Add(time.Duration(n)*time.Minute), o.root))
	}
	s.Send(traces[200:]...)
	s.Call("search_traces", nil)
	s.Send(traces[:200]...)
	return s
}

func ruleOf(field, operator string, value any) Args {
	return Args{"field": field, "operator": operator, "value": value}
}

var failedTraces = Args{"where": []Args{ruleOf("has_error", "=", true)}}

func causesOf(reply gjson.Result) string {
	var causes []string
	for _, cause := range reply.Get("causes").Array() {
		causes = append(causes, strings.TrimSpace(fmt.Sprint(cause.Get("field"), " ", cause.Get("operator"), " ", cause.Get("value"))))
	}
	return strings.Join(causes, "; ")
}

func TestTheCausesOfFailuresSelectThemAsAWhere(t *testing.T) {
	for want, fails := range map[string]func(*order) bool{
		"trace_attributes.app.tenant = east": func(o *order) bool { return o.tenant == "east" },
		"model = tiny":                       func(o *order) bool { return o.model == "tiny" },
		"arguments.zone = b":                 func(o *order) bool { return strings.Contains(o.ship.Input, `"b"`) },
		"arguments.weight >= 400": func(o *order) bool {
			weight := 20 * o.IntN(25)
			o.ship.Input = fmt.Sprintf(`{"weight":%d}`, weight)
			return weight >= 400
		},
		`arguments.zone is_empty; version in ["1.2","1.3"]; tool_name = ship`: func(o *order) bool {
			absent := o.IntN(4) == 0
			if absent {
				o.ship.Input = `{"weight":1}`
			}
			return absent && o.n >= 200
		},
		// The model and the argument are on different spans, so one is named by a field of the trace.
		"arguments.zone = b; trace_attributes.llm.model_name = tiny": func(o *order) bool {
			return o.model == "tiny" && strings.Contains(o.ship.Input, `"b"`)
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := sendOrders(t, func(o *order) {
				if fails(o) {
					o.ship.Error = "refused"
				}
			})
			reply := s.Call("explain_difference", Args{"selection": failedTraces})
			if got := causesOf(reply); got != want {
				t.Fatalf("got %s", reply.Raw)
			}
			again := s.Call("explain_difference", Args{"selection": Args{"where": reply.Get("causes").Value()}, "measure": "error_rate"})
			Has(t, again, Args{"selection.count": reply.Get("selection.count").Int(), "selection.value": 1, "baseline.value": 0})
		})
	}
}

func TestWhatAFailureBringsAboutIsNotItsCause(t *testing.T) {
	s := sendOrders(t, func(o *order) {
		if o.tenant == "west" && o.IntN(2) == 0 {
			o.chat.Error, o.root.Attrs["app.state"], o.root.Attrs["app.retryCount"] = "overloaded", "failed", 2
			o.ship = Span{Name: "page_staff", Kind: trace.Tool, At: 3 * time.Second, Input: `{"team":"ops"}`, Attrs: Args{"pager.channel": "sms"}}
		} else {
			o.root.Attrs["app.carrier"], o.ship.Attrs = "post", Args{"parcel.size": "small"}
		}
	})
	reply := s.Call("explain_difference", Args{"selection": failedTraces})
	if got := causesOf(reply); got != "trace_attributes.app.tenant = west" {
		t.Errorf("got %s", reply.Raw)
	}
	Has(t, reply, Args{"causes.0.affected_share": 1, "began": nil, "selection.value": nil})
}

func TestAnOutageAfterAReleaseHasAPeriodAndNoCause(t *testing.T) {
	s := sendOrders(t, func(o *order) {
		if o.n >= 215 && o.n <= 260 {
			o.chat.Error = "overloaded"
		}
	})
	reply := s.Call("explain_difference", Args{"selection": failedTraces})
	Has(t, reply, Args{"causes": []string{}, "selection.count": 46, "baseline.count": 354})
	for key, n := range map[string]int{"began": 215, "ended": 260} {
		if got := reply.Get(key).Time().Format(time.RFC3339); got != s.at(n) {
			t.Errorf("%s is %s, want %s", key, got, s.at(n))
		}
	}
}

func TestSpansAreComparedWithOthersOfTheirTool(t *testing.T) {
	s := sendOrders(t, func(o *order) {
		if o.tenant == "north" {
			o.ship.Takes = 5 * time.Second
		}
	})
	reply := s.Call("explain_difference", Args{"rows": "spans", "selection": Args{"where": []Args{ruleOf("tool_name", "=", "ship"), ruleOf("latency_ms", ">", 1000)}}})
	if got := causesOf(reply); got != "trace_attributes.app.tenant = north" || reply.Get("selection.count").Int()+reply.Get("baseline.count").Int() != 1200 {
		t.Errorf("got %s", reply.Raw)
	}
}

func TestASelectionsOwnConditionsAreNoCausesUnderAnyName(t *testing.T) {
	s := sendOrders(t, func(*order) {})
	for _, rule := range []Args{ruleOf("version", "=", "1.1"), ruleOf("attributes.app.tenant", "=", "east"), ruleOf("model", "=", "big")} {
		Has(t, s.Call("explain_difference", Args{"selection": Args{"where": []Args{rule}}}), Args{"causes": []string{}})
	}
}

func TestACostIsComparedWithinAModel(t *testing.T) {
	explainCost := func(scenario func(o *order) (factor float64)) gjson.Result {
		s := sendOrders(t, func(o *order) {
			factor := scenario(o)
			o.chat.Attrs["llm.cost.total"] = factor * map[string]float64{"big": 0.1, "tiny": 0.01}[o.model] * (1 + o.Float64()/2)
		})
		reply := s.Call("explain_difference", Args{"measure": "avg(trace_cost_usd)", "selection": Args{"from": s.at(150)}, "baseline": Args{"to": s.at(150)}})
		difference := reply.Get("selection.value").Num - reply.Get("baseline.value").Num
		if math.Abs(reply.Get("difference.within_groups").Num+reply.Get("difference.mix").Num-difference) > 1e-9 {
			t.Errorf("the parts do not add up in %s", reply.Raw)
		}
		return reply
	}
	Has(t, explainCost(func(o *order) float64 {
		if o.n >= 150 && o.IntN(4) > 0 {
			o.model = "big"
		}
		return 1
	}), Args{"difference.main": "mix", "difference.grouped_by": []string{"model"}, "causes.#.field": []string{"model"}, "causes.0.value": "big"})
	Has(t, explainCost(func(o *order) float64 {
		if o.n >= 300 {
			return 2
		}
		return 1
	}), Args{"difference.main": "within_groups", "causes.#.field": []string{"version"}, "causes.0.value": "1.3", "difference.segment.selection.count": 100})
	Has(t, explainCost(func(*order) float64 { return 1 }), Args{"difference.main": "chance", "causes": []string{}})
}

func TestEachSideHasItsMeasure(t *testing.T) {
	s := sendOrders(t, func(o *order) { o.root.Attrs["app.n"] = o.n })
	for measure, want := range map[string][2]float64{
		"count": {100, 300}, "distinct(version)": {1, 3}, "sum(trace_attributes.app.n)": {4950, 74850},
		"min(trace_attributes.app.n)": {0, 100}, "max(trace_attributes.app.n)": {99, 399}, "p50(trace_attributes.app.n)": {49.5, 249.5},
	} {
		reply := s.Call("explain_difference", Args{"measure": measure, "selection": Args{"where": []Args{ruleOf("version", "=", "1.0")}}})
		Has(t, reply, Args{"selection.value": want[0], "baseline.value": want[1]})
	}
}

func TestEmptyAndOverlappingSidesAreExplained(t *testing.T) {
	s := sendOrders(t, func(*order) {})
	for _, c := range []struct {
		args                Args
		selection, baseline int
		warning             string
	}{
		{Args{"selection": failedTraces, "measure": "p95(trace_latency_ms)"}, 0, 400, "The selection has no rows"},
		{Args{"selection": Args{"from": s.at(0)}}, 400, 0, "The baseline has no rows"},
		{Args{"selection": Args{"from": s.at(300)}, "baseline": Args{"from": s.at(0)}}, 100, 300, "100 rows are in both"},
		{Args{"selection": Args{"from": s.at(0)}, "baseline": Args{"to": s.at(50)}}, 350, 50, "50 rows are in both"},
	} {
		reply := s.Call("explain_difference", c.args)
		Has(t, reply, Args{"selection.count": c.selection, "baseline.count": c.baseline})
		if !strings.Contains(reply.Get("warnings").Raw, c.warning) {
			t.Errorf("%v gives %s", c.args, reply.Raw)
		}
	}
	for _, args := range []Args{
		{},
		{"selection": Args{"where": []Args{ruleOf("tenant", "=", "east")}}},
		{"selection": failedTraces, "baseline": Args{"from": s.at(2), "to": s.at(1)}},
		{"selection": failedTraces, "measure": "avg(latency_ms)"},
	} {
		s.Fails(fault.InvalidArgument, "explain_difference", args)
	}
}

func TestAReleaseIsBlamedAndNotTheStepsThatItAdds(t *testing.T) {
	s := sendOrders(t, func(o *order) {
		if o.n%2 == 0 {
			o.root.Name, o.root.Takes = "returns", time.Second
			return
		}
		pages := 1 + o.IntN(2)
		if o.n >= 300 {
			pages += 4
		}
		for page := range pages {
			o.later = append(o.later, Span{Name: "list", Kind: trace.Tool, At: 3 * time.Second, Input: fmt.Sprintf(`{"page":%d}`, page)})
		}
		o.root.Takes = time.Duration(pages) * time.Minute
	})
	for _, args := range []Args{
		{"selection": Args{"where": []Args{ruleOf("tool_call_count", ">", 4)}}},
		{"selection": Args{"from": s.at(200)}, "baseline": Args{"to": s.at(200)}, "measure": "avg(trace_latency_ms)"},
	} {
		if reply := s.Call("explain_difference", args); causesOf(reply) != "version = 1.3; workflow_name = shop" {
			t.Errorf("got %s", reply.Raw)
		}
	}
}
