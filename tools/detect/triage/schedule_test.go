package triage

import (
	"slices"
	"testing"
	"time"
)

func TestWorkflowsTakeTurnsAndTheMostSevereGoesFirst(t *testing.T) {
	want := []Request{
		{Workflow: "a", Severity: "critical", Count: 10},
		{Workflow: "b", Severity: "medium", Count: 3},
		{Workflow: "a", Severity: "high", Count: 90},
		{Workflow: "b", Severity: "critical", Count: 99, HasFix: true},
		{Workflow: "a", Severity: "high", Count: 5},
	}
	given := slices.Clone(want)
	slices.Reverse(given)
	if got := Order(given, func(r Request) Request { return r }); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestSmallIncidentsFillTheQuotaAndRealOnesStillGetThrough(t *testing.T) {
	var quota Quota
	for range 1000 {
		quota.Admit(Request{Severity: "high", Count: 8})
	}
	if len(quota) != DraftsPerDay {
		t.Fatalf("%d were admitted", len(quota))
	}
	for request, want := range map[Request]bool{
		{Severity: "medium", Count: 12}: false, {Severity: "medium", Count: 24}: true,
		{Severity: "critical", Count: 10}: true, {Severity: "medium", Count: 3, IsChange: true}: true,
	} {
		if full := slices.Clone(quota); full.Admit(request) != want {
			t.Errorf("%+v: want %v", request, want)
		}
	}
}

func TestATrickleOfTracesCausesFewInvestigations(t *testing.T) {
	var backoff Backoff
	now, written, investigations := time.Now(), Rate{1000, 100_000}, 0
	for current := written; current.Failing < 1720; now = now.Add(5 * time.Second) {
		current = Rate{current.Failing + 1, current.Traces + 1}
		if at := backoff.Due(written, current, now); at.Before(now.Add(5 * time.Second)) {
			backoff, written = backoff.After(now, written, current), current
			investigations++
		}
	}
	if investigations < 5 || investigations > 30 {
		t.Errorf("%d investigations in an hour", investigations)
	}
	if at := backoff.Due(written, Rate{written.Failing + 200, written.Traces + 200}, now); at.After(now.Add(settleTime)) {
		t.Errorf("a burst waits for %v", at.Sub(now))
	}
}
