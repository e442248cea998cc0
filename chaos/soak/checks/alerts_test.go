package checks

import "testing"

func TestEveryCommittedEventArrivesWithOneIDAndNoOtherDoes(t *testing.T) {
	drafted, escalated := Event{"fix.drafted", "a"}, Event{"fix.escalated", "a"}
	accepted := func(event Event, id string) Webhook { return Webhook{event, id, "{}", true, true} }
	refused := func(event Event, id string) Webhook { return Webhook{event, id, "{}", true, false} }
	run := func(webhooks ...Webhook) error {
		return Alerts([]Event{drafted, escalated}, append(webhooks, accepted(escalated, "2")))
	}
	checkResults(t, EventsDelivered, map[string]error{
		"once":                     run(accepted(drafted, "1")),
		"after a failure":          run(refused(drafted, "1"), accepted(drafted, "1")),
		"twice":                    run(accepted(drafted, "1"), accepted(drafted, "1")),
		"a repeat that then fails": run(accepted(drafted, "1"), refused(drafted, "1")),
	}, map[string]error{
		"never sent":      run(),
		"never retried":   run(refused(drafted, "1")),
		"not committed":   run(accepted(drafted, "1"), refused(Event{"fix.drafted", "b"}, "3")),
		"a new id":        run(refused(drafted, "1"), accepted(drafted, "3")),
		"a new body":      run(accepted(drafted, "1"), Webhook{drafted, "1", "[]", true, true}),
		"a shared id":     run(accepted(drafted, "2")),
		"a bad signature": run(Webhook{drafted, "1", "{}", false, true}),
	})
}
