package checks

import "slices"

// An Event is a change to a fix that an alert is to be told of. The soak causes each at most once.
type Event struct {
	// Type is such as "fix.drafted", and Fix is the fix's id.
	Type, Fix string
}

// A Webhook is one request that a receiver got.
type Webhook struct {
	Event
	ID, Body string
	// Signed is set if its signature was valid, and Accepted if it was answered with 200.
	Signed, Accepted bool
}

// Alerts checks a receiver's webhooks against the events of the changes that the store holds. Each
// of those events was accepted, and no other was sent. Every attempt at an event is signed and has
// the same body and the same id, which no other event has.
func Alerts(committed []Event, webhooks []Webhook) error {
	accepted := make(map[Event]bool, len(committed))
	for _, event := range committed {
		accepted[event] = false
	}
	firstAttempts, eventsByID := map[Event]Webhook{}, map[string]Event{}
	for _, w := range webhooks {
		_, isCommitted := accepted[w.Event]
		first, repeated := firstAttempts[w.Event]
		other, idSeen := eventsByID[w.ID]
		switch {
		case !w.Signed:
			return EventsDelivered.Violatedf("webhook %s has no valid signature: %s", w.ID, w.Body)
		case !isCommitted:
			return EventsDelivered.Violatedf("webhook %s tells of a change that is not stored: %s", w.ID, w.Body)
		case repeated && (first.ID != w.ID || first.Body != w.Body):
			return EventsDelivered.Violatedf("one event came as %s %s, and then as %s %s", first.ID, first.Body, w.ID, w.Body)
		case idSeen && other != w.Event:
			return EventsDelivered.Violatedf("the events %v and %v have the same id, %s", other, w.Event, w.ID)
		}
		firstAttempts[w.Event], eventsByID[w.ID] = w, w.Event
		accepted[w.Event] = accepted[w.Event] || w.Accepted
	}
	missing := slices.DeleteFunc(slices.Clone(committed), func(event Event) bool { return accepted[event] })
	if len(missing) > 0 {
		return EventsDelivered.Violatedf("%d of %d events have not been delivered, such as %v", len(missing), len(committed), missing[0])
	}
	return nil
}
