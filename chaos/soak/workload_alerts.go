package soak

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

const (
	fixesPerRound  = 5
	changeInterval = 300 * time.Millisecond

	fixDrafted, fixEscalated = "fix.drafted", "fix.escalated"
	// Each fix is created with the first severity, and raised to the second at most once.
	draftSeverity, escalatedSeverity = "medium", "high"
)

// An alertsWorkload creates and escalates fixes in a project whose alert goes to the run's receiver.
// It never repeats a change, so what is stored at the end says which ones were committed.
type alertsWorkload struct {
	*run
	tenant tenant
	alert  string
	// acknowledged are the events of the changes that the server said it had made.
	acknowledged []checks.Event
}

// alertWorkloads creates a project with an alert, and returns the workload that causes its events.
func (r *run) alertWorkloads(ctx context.Context) ([]workload, error) {
	tenants, err := r.newPermanentTenants(ctx, 1, nil, nil)
	if err != nil {
		return nil, err
	}
	w := &alertsWorkload{run: r, tenant: tenants[0]}
	return []workload{{w.changeFixes, w.checkDeliveries}}, w.createAlert(ctx)
}

// createAlert gives the project exactly one alert, and the receiver its secret.
func (w *alertsWorkload) createAlert(ctx context.Context) error {
	alert, err := w.mustCreate(ctx, "alerts", "alert", client.Params{"project_id": w.tenant.id, "url": w.receiver.URL()})
	if err != nil {
		return err
	}
	w.alert = alert.get("id").Str
	// An attempt with an unknown outcome may have made another, with another secret.
	all, err := w.mustAdminRequest(ctx, "GET /admin/alerts?project_id="+w.tenant.id, nil)
	for _, id := range all.get("items.#.id").Array() {
		if err == nil && id.Str != w.alert {
			err = w.mustDelete(ctx, "/admin/alerts/"+id.Str)
		}
	}
	if err != nil {
		return err
	}
	return w.receiver.SetSecret(alert.get("secret").Str)
}

// changeFixes creates a few fixes. It escalates about half, and asks to escalate the others in a
// way that must be refused.
func (w *alertsWorkload) changeFixes(ctx context.Context, rng *rand.Rand) error {
	c := w.newClient(w.tenant, pick(rng, transports))
	defer c.closeSession()
	var calls []checks.Call
	for n := 0; n < fixesPerRound && sleep(ctx, changeInterval); n++ {
		created := c.call("triage_create", client.Params{"title": c.marker + " fix", "root_cause": c.marker, "severity": draftSeverity, "user_email": email})
		created.Want = checks.OK
		calls = append(calls, created.Call)
		if created.Outcome != checks.OK {
			continue
		}
		fix := created.get("triage_id").Str
		w.acknowledged = append(w.acknowledged, checks.Event{Type: fixDrafted, Fix: fix})

		arguments, want := client.Params{"triage_id": fix, "severity": escalatedSeverity, "user_email": email}, checks.OK
		if rng.IntN(2) == 0 {
			arguments["assignee"], want = "not an address", checks.Invalid
		}
		raised := c.call("triage_update", arguments)
		raised.Want = want
		calls = append(calls, raised.Call)
		if raised.Outcome == checks.OK {
			w.acknowledged = append(w.acknowledged, checks.Event{Type: fixEscalated, Fix: fix})
		}
	}
	return checks.Outcomes(calls)
}

// checkDeliveries waits until the server has no event left to send, and then compares what the
// receiver got with the fixes that are stored.
func (w *alertsWorkload) checkDeliveries(ctx context.Context) error {
	committed, err := w.committedEvents(ctx)
	if err != nil {
		return err
	}
	for _, event := range w.acknowledged {
		if !slices.Contains(committed, event) {
			return checks.WritesDurable.Violatedf("the change of %v was acknowledged, and is not stored", event)
		}
	}
	if err := w.retry(ctx, func() error { return w.checkOutboxEmpty(ctx) }); err != nil {
		return err
	}
	return w.countCheck(checks.EventsDelivered, len(committed), checks.Alerts(committed, w.receiver.Webhooks()))
}

// checkOutboxEmpty fails if the alert has events that wait to be delivered.
func (w *alertsWorkload) checkOutboxEmpty(ctx context.Context) error {
	deliveries, err := w.mustAdminRequest(ctx, "GET /admin/alerts/"+w.alert+"/deliveries", nil)
	if waiting := deliveries.get("waiting").Int(); err == nil && waiting > 0 {
		return checks.EventsDelivered.Violatedf("%d events still wait for a healthy receiver: %.600s", waiting, deliveries.Reply)
	}
	return err
}

// committedEvents lists the project's fixes, and returns the events that led to them.
func (w *alertsWorkload) committedEvents(ctx context.Context) (events []checks.Event, err error) {
	c := w.newClient(w.tenant, client.OpenStateless)
	defer c.closeSession()
	for offset := int64(0); ; {
		page, err := c.mustCall(ctx, "triage_list", client.Params{"offset": offset})
		if err != nil {
			return nil, err
		}
		for _, card := range page.get("triage_cards").Array() {
			events = append(events, checks.Event{Type: fixDrafted, Fix: card.Get("triage_id").Str})
			if card.Get("severity").Str == escalatedSeverity {
				events = append(events, checks.Event{Type: fixEscalated, Fix: card.Get("triage_id").Str})
			}
		}
		offset = page.get("next_offset").Int()
		if offset == 0 {
			return events, nil
		}
	}
}
