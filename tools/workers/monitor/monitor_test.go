package monitor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workers/monitor"
)

const window = directory.Duration(10 * time.Minute)

// expectEvents sleeps, and then checks the types of all that a receiver has been sent.
func expectEvents(t *testing.T, receiver *toolstest.Receiver, sleep time.Duration, want ...string) {
	t.Helper()
	time.Sleep(sleep)
	var got []string
	for _, request := range receiver.Requests() {
		got = append(got, request.Body.Get("type").Str)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the receiver has had %v, want %v", got, want)
	}
}

func sendTraces(p *toolstest.Project, count int) {
	for range count {
		p.Send(toolstest.Trace(toolstest.Span{Name: "checkout"}))
	}
}

func TestFiringAndResolvedAreSentOnceEach(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		alert := p.AddAlert(receiver, directory.Alert{Name: "Busy", Monitor: &directory.Monitor{Measure: "count", Window: window, Above: new(2.0)}})
		sendTraces(p, 2)
		expectEvents(t, receiver, time.Minute) // At the threshold is not above it.
		sendTraces(p, 1)
		expectEvents(t, receiver, 5*time.Second, "monitor.firing")
		toolstest.Has(t, receiver.Requests()[0].Body, toolstest.Args{"data.alert_id": alert.ID, "data.project_id": p.ID, "data.value": 3, "data.above": 2})

		sendTraces(p, 1)
		p.Reopen()
		expectEvents(t, receiver, 5*time.Minute, "monitor.firing")
		expectEvents(t, receiver, 6*time.Minute, "monitor.firing", "monitor.resolved")
		p.Reopen()
		expectEvents(t, receiver, time.Hour, "monitor.firing", "monitor.resolved")
		sendTraces(p, 3)
		expectEvents(t, receiver, 5*time.Second, "monitor.firing", "monitor.resolved", "monitor.firing")
	})
}

func TestAMonitorBelowACountFiresWhenTracesStop(t *testing.T) {
	receiver := toolstest.NewReceiver(t)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		sendTraces(p, 1)
		time.Sleep(time.Minute)
		p.AddAlert(receiver, directory.Alert{Monitor: &directory.Monitor{Measure: "count", Window: window, Below: new(1.0)}})
		expectEvents(t, receiver, 5*time.Minute)
		expectEvents(t, receiver, 5*time.Minute, "monitor.firing")
		sendTraces(p, 1)
		expectEvents(t, receiver, 5*time.Second, "monitor.firing", "monitor.resolved")
	})
}

func TestAMonitorThatAggregateWouldNotRunIsRefused(t *testing.T) {
	for name, m := range map[string]directory.Monitor{
		"no measure":         {},
		"an unknown measure": {Measure: "happiness"},
		"unknown rows":       {Measure: "count", Rows: "fixes"},
		"a bad condition":    {Measure: "count", Where: []byte(`7`)},
	} {
		if monitor.Check(&m) == nil {
			t.Errorf("a monitor with %s was accepted", name)
		}
	}
	if err := monitor.Check(&directory.Monitor{Measure: "error_rate", Rows: "spans", Window: window}); err != nil {
		t.Error(err)
	}
}
