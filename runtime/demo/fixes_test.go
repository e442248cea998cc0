package demo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/toolstest"
)

func TestWithinSecondsEachFaultHasOneFixThatNamesItsCause(t *testing.T) {
	want := []string{
		"checkout: version = 2.4.0",
		"customer-support: arguments.carrier = Northline Freight",
		"customer-support: model = " + gpt4oMini.name,
		"help-center-search: trace_attributes.db.collection.name = warranty",
		"meeting-digest: model = " + flash.name,
		"product-copy: version = 1.8.0",
		"store-assistant: arguments.pickup = locker",
		"store-assistant: trace_attributes.tenant = cedar-sports",
		"trip-planner: arguments.cabin = premium_economy",
	}
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		p.Send(generate(wire.Now())...)
		time.Sleep(5 * time.Second)
		var got []string
		for _, card := range p.Call("triage_list", toolstest.Args{"status": "draft"}).Get("triage_cards").Array() {
			summary := card.Get("workflow_name").Str + ":"
			for _, cause := range card.Get("causes").Array() {
				summary += fmt.Sprintf(" %s %s %s", cause.Get("field"), cause.Get("operator"), cause.Get("value"))
			}
			got = append(got, summary)
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("the drafts are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		toolstest.Has(t, p.Call("triage_list", toolstest.Args{"category": "cost"}), toolstest.Args{"triage_cards.#.workflow_name": []string{"product-copy"}})
		incidents := p.Call("list_incidents", nil).Get("incidents.#.title").Raw
		if !strings.Contains(incidents, "Jailbreak") || !strings.Contains(incidents, "Frustration") {
			t.Errorf("the faults that get no draft are not both incidents: %s", incidents)
		}
		for _, name := range []string{"hallucination", "jailbreak_attempt", "execution_failed", "slow_llm_response", "tool_error"} {
			if trend := p.Call("get_detection_trend", toolstest.Args{"detection_name": name, "period": "14d"}); trend.Get("total_occurrences").Int() < 3 {
				t.Errorf("%s has no trend: %s", name, trend.Raw)
			}
		}
	})
}
