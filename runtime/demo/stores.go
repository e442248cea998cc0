package demo

import (
	"fmt"

	"github.com/callboard/callboard/protocol/trace"
)

// tenants are the partner stores that use the store assistant.
var tenants = []string{"alpine-supply", "basecamp-co-op", "cedar-sports", "delta-paddlers"}

// storeAssistant finds and reserves products for the customers of partner stores. Neither of its
// faults raises an error: one store's search has returned unrelated products for five days, and
// reservations for a locker fail inside a 200 response.
func storeAssistant(r *traceBuilder) {
	tenant := tenants[r.number%len(tenants)]
	r.entry, r.version = codeAt("partners/assistant.ts", "assistShopper", 26), "2.1.3"
	r.rootAttrs = object{"tenant": tenant}
	a := r.agent(haiku, codeAt("partners/assistant.ts", "replyToShopper", 61), "Help the customer find a product in this store's catalog, and reserve it if they ask.")
	item := pick(r, products...)
	if r.every(5, 0) {
		reserve(a, item)
		return
	}
	r.addMessage("user", fmt.Sprintf(pick(r, "Do you have a good %s?", "I'm looking for a %s.", "Which %s do you recommend?"), item.name))
	found, score := item, r.between(78, 94)
	if tenant == "cedar-sports" && r.age < 5*day {
		for found == item {
			found = pick(r, products...)
		}
		score = r.between(12, 30)
	}
	listing := found.name + ", " + dollars(found.cents)
	r.addSpan(spanSpec{
		kind: trace.Retriever, name: "searchCatalog", code: codeAt("partners/catalog.ts", "searchCatalog", 17),
		input: item.name, output: encode([]string{listing}), duration: r.millis(30, 240),
		attrs: object{"retrieval.documents.0.document.content": listing, "retrieval.documents.0.document.score": float64(score) / 100},
	})
	r.addMessage("system", "Catalog: "+listing)
	a.answer("I recommend our %s, at %s.", found.name, dollars(found.cents))
}

// reserve tells the customer that an item is reserved, whatever the tool said.
func reserve(a *agent, item product) {
	pickup, body := pick(a.traceBuilder, "counter", "curbside"), object{"ok": true}
	if a.every(15, 0) {
		pickup, body = "locker", object{"ok": false, "error": "no pickup location with that code"}
	}
	a.addMessage("user", fmt.Sprintf("Please hold a %s for %s pickup.", item.name, pickup))
	a.useTool(codeAt("partners/reservations.ts", "reserveItem", 33), object{"product": item.name, "pickup": pickup}, object{"status": 200, "body": body})
	a.answer("Your %s is reserved for %s pickup.", item.name, pickup)
}
