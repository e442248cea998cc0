package notifier_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/tools/toolstest"
)

func draftFixes(p *toolstest.Project, count int) {
	for range count {
		p.Call("triage_create", toolstest.Args{"title": "Slow tool", "root_cause": "No timeout", "user_email": "ann@example.com"})
	}
}

// expectRequests sleeps, and then checks how many requests a receiver has had in all.
func expectRequests(t *testing.T, receiver *toolstest.Receiver, sleep time.Duration, want int) {
	t.Helper()
	time.Sleep(sleep)
	if got := len(receiver.Requests()); got != want {
		t.Fatalf("the receiver has had %d requests, want %d", got, want)
	}
}

func TestDeliveryBacksOffForADayWithOneID(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	receiver.Answer(http.StatusInternalServerError)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		var attempts []time.Time
		p.Reopen(func() { p.Delivered = func(outbox.Outcome) { attempts = append(attempts, time.Now()) } })
		alert := p.AddAlert(receiver, directory.Alert{})
		draftFixes(p, 1)
		time.Sleep(time.Hour + time.Millisecond)
		p.Reopen() // A restart keeps the back-off.
		time.Sleep(25 * time.Hour)
		p.Reopen()

		want := time.Second
		for n := 1; n < len(attempts); n++ {
			if wait := attempts[n].Sub(attempts[n-1]); wait != want {
				t.Fatalf("attempt %d came after %v, want %v", n+1, wait, want)
			}
			want = min(2*want, 10*time.Minute)
		}
		if tried := attempts[len(attempts)-1].Sub(attempts[0]); tried < 24*time.Hour || tried >= 24*time.Hour+10*time.Minute {
			t.Errorf("it was tried for %v, want a day", tried)
		}
		deliveries := p.Call("list_deliveries", toolstest.Args{"alert_id": alert.ID})
		toolstest.Has(t, deliveries, toolstest.Args{
			"waiting": 0, "total": 100, "items.0.outcome": "abandoned", "items.0.attempt": len(attempts), "items.1.outcome": "failed", "items.1.status": 500,
		})
		id := deliveries.Get("items.0.event_id").Str
		if slices.ContainsFunc(receiver.Requests(), func(r toolstest.Request) bool { return r.Header.Get("Webhook-Id") != id }) {
			t.Errorf("not every attempt had the id %s", id)
		}
	})
}

func TestABreakerOpensForOneDestinationAndClosesByItself(t *testing.T) {
	failing, healthy := toolstest.NewReceiver(t), toolstest.NewReceiver(t)
	failing.Answer(http.StatusServiceUnavailable)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		alert := p.AddAlert(failing, directory.Alert{})
		p.AddAlert(healthy, directory.Alert{})
		draftFixes(p, 8)
		expectRequests(t, failing, 9*time.Second, 5)
		expectRequests(t, healthy, 0, 8)
		expectRequests(t, failing, 7*time.Second, 6) // One trial, which opens it again.
		failing.Answer(http.StatusNoContent)
		expectRequests(t, failing, 15*time.Second, 6+8)
		toolstest.Has(t, p.Call("list_deliveries", toolstest.Args{"alert_id": alert.ID}), toolstest.Args{"waiting": 0})
	})
}

func TestABurstBecomesOneDigestInSlack(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		p.AddAlert(receiver, directory.Alert{Format: directory.Slack})
		for range 3 {
			draftFixes(p, 1)
			expectRequests(t, receiver, 4*time.Second, 0)
		}
		expectRequests(t, receiver, 2*time.Second, 1)

		// A burst that never pauses is sent after half a minute.
		for range 7 {
			draftFixes(p, 1)
			expectRequests(t, receiver, 4*time.Second, 1)
		}
		draftFixes(p, 1)
		expectRequests(t, receiver, 3*time.Second, 2)
		expectRequests(t, receiver, time.Hour, 2)
		for n, want := range []string{"*3 events", "*8 events"} {
			if text := receiver.Requests()[n].Body.Get("text").Str; !strings.HasPrefix(text, want) {
				t.Errorf("digest %d is %q, want it to start with %q", n, text, want)
			}
		}
	})
}

func TestADeletedAlertIsSentNothingMore(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	receiver.Answer(http.StatusInternalServerError)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		alert := p.AddAlert(receiver, directory.Alert{})
		draftFixes(p, 1)
		expectRequests(t, receiver, time.Millisecond, 1)
		if err := p.Directory.DeleteAlert(t.Context(), alert.ID); err != nil {
			t.Fatal(err)
		}
		expectRequests(t, receiver, time.Hour, 1)
	})
}

func TestEventsDoNotPileUpBehindADestinationThatIsDown(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	receiver.Answer(http.StatusServiceUnavailable)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		alert := p.AddAlert(receiver, directory.Alert{})
		draftFixes(p, 20)
		p.Reopen(func() { time.Sleep(25 * time.Hour) })
		time.Sleep(5 * time.Second) // The breaker allows no trial yet.
		toolstest.Has(t, p.Call("list_deliveries", toolstest.Args{"alert_id": alert.ID}), toolstest.Args{"waiting": 0})
	})
}
