package demo

import (
	"fmt"
	"strings"
)

type destination struct{ city, airport, activity, lodge string }

var destinations = []destination{
	{"Reykjavik", "KEF", "glacier hiking", "Harbour Guesthouse"},
	{"Calgary", "YYC", "backpacking in the Rockies", "Bow River Lodge"},
	{"Geneva", "GVA", "hut-to-hut walking", "Auberge du Lac"},
	{"Sapporo", "CTS", "ski touring", "Kita Inn"},
	{"Santiago", "SCL", "trekking in the Andes", "Casa Cordillera"},
}

// tripPlanner books travel. Its flight search rejects one of the cabins that the
// model is told it may ask for.
func tripPlanner(r *traceBuilder) {
	const rejected = "premium_economy"
	r.entry, r.version = codeAt("travel_desk/crew.py", "plan_trip", 52), pick(r, "3.0.2", "3.1.0")
	a := r.agent(pick(r, gpt4o, sonnet), codeAt("travel_desk/agents.py", "travel_planner", 29),
		"You plan outdoor trips. Find a flight (economy, premium_economy or business) and a place to stay, then give a short plan with prices.")
	to, from, nights := pick(r, destinations...), pick(r, "SEA", "DEN", "BOS"), r.between(3, 9)
	cabin := pick(r, "economy", "economy", "business")
	if r.every(6, 2) {
		cabin = rejected
	}
	r.addMessage("user", fmt.Sprintf(pick(r,
		"Plan %d nights of %s for me. I'd fly from %s to %s in %s.",
		"I have %d nights free and would love to go %s. Could you find %s to %s, %s if possible?"),
		nights, to.activity, from, to.city, strings.ReplaceAll(cabin, "_", " ")))

	search, query := codeAt("travel_desk/tools/flights.py", "search_flights", 64), object{"origin": from, "destination": to.airport, "cabin": cabin}
	if cabin == rejected {
		a.callTool(search, query, spanSpec{duration: r.millis(90, 300), failure: "ValueError: fare service answered 422 Unprocessable Entity: invalid search parameters"})
		a.answer("I wasn't able to search flights to %s just now, so I can't finish the plan.", to.city)
		return
	}
	flight, fare, rate := fmt.Sprintf("FH%d", r.between(100, 999)), dollars(r.between(420, 2400)*100), dollars(r.between(80, 240)*100)
	a.useTool(search, query, object{"flight": flight, "fare": fare, "stops": r.between(0, 1)})
	a.useTool(codeAt("travel_desk/tools/lodging.py", "find_lodging", 33), object{"city": to.city, "nights": nights}, object{"name": to.lodge, "nightly_rate": rate})
	a.answer("Take flight %s to %s for %s, and stay %d nights at %s for %s a night. It makes a good base for %s.",
		flight, to.city, fare, nights, to.lodge, rate, to.activity)
}
