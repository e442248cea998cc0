package investigator_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/toolstest"
)

// delivery is a trace of the workflow "parcels", which books a courier.
type delivery struct {
	release, depot          string
	result, failure, answer string
	takes                   time.Duration
}

// deliveries returns traces that start a second apart, the first at some time.
func deliveries(first time.Time, count int, change func(n int, d *delivery)) (batch [][]trace.Record) {
	for n := range count {
		d := delivery{release: "1.0", depot: []string{"north yard 1", "south"}[n%2], result: `{"booked":true}`, answer: "Here you are.", takes: time.Duration(100+n%7) * time.Millisecond}
		change(n, &d)
		batch = append(batch, toolstest.TraceAt(first.Add(time.Duration(n)*time.Second), span{
			Name: "parcels", Input: "Send my parcel.", Output: d.answer, Takes: d.takes, Attrs: args{"app.depot": d.depot, "service.version": d.release},
			Children: []span{{Name: "book_courier", Kind: trace.Tool, Input: "{}", Output: d.result, Error: d.failure, Takes: d.takes}},
		}))
	}
	return batch
}

// deliver sends traces that start from now on, once the last of them has started.
func deliver(p *toolstest.Project, count int, change func(n int, d *delivery)) {
	batch := deliveries(time.Now().Add(time.Second), count, change)
	time.Sleep(time.Duration(count+1) * time.Second)
	p.Send(batch...)
	time.Sleep(10 * time.Second)
}

func healthy(int, *delivery) {}

func failsEvery(nth int) func(int, *delivery) {
	return func(n int, d *delivery) {
		if n%nth == 0 {
			d.failure = "no courier is free"
		}
	}
}

func act(p *toolstest.Project, id string, tools ...string) {
	for _, tool := range tools {
		arguments := args{"triage_id": id, "user_email": "ann@example.com"}
		if tool == "triage_update_status" {
			arguments["status"] = "resolved"
		}
		p.Call(tool, arguments)
	}
}

func TestAnUntouchedDraftOfAnEffectGivesWayToTheFault(t *testing.T) {
	gaveUp := func(_ int, d *delivery) { d.answer = "Sorry, I was unable to complete your booking." }
	for _, accepted := range []bool{false, true} {
		inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
			deliver(p, 3, gaveUp)
			first := onlyFix(t, p).Get("triage_id").Str
			if accepted {
				act(p, first, "triage_accept")
			}
			deliver(p, 12, func(n int, d *delivery) { gaveUp(n, d); d.result = `{"error":"no courier"}` })
			fix := onlyFix(t, p)
			if kept := fix.Get("triage_id").Str == first; kept != accepted || len(fix.Get("related_incident_ids").Array()) == 0 {
				t.Errorf("accepted %v: got %s", accepted, fix.Raw)
			}
		})
	}
}

func TestADraftIsTheSameHoweverItsTracesArrived(t *testing.T) {
	var drafts []string
	for _, batchSize := range []int{60, 7} {
		inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
			for batch := range slices.Chunk(deliveries(time.Now().Add(-time.Hour), 60, failsEvery(4)), batchSize) {
				p.Send(batch...)
				time.Sleep(2 * time.Second)
			}
			drafts = append(drafts, onlyFix(t, p).Get("[title,root_cause,severity,causes,confidence]").Raw)
		})
	}
	if drafts[0] != drafts[1] || !strings.Contains(drafts[0], "15 of the 60") {
		t.Errorf("at once: %s\nin parts: %s", drafts[0], drafts[1])
	}
}

func TestCausesSelectTheProblemAndGoWithItsTraces(t *testing.T) {
	inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
		deliver(p, 40, failsEvery(2))
		fix := onlyFix(t, p)
		toolstest.Has(t, fix, args{"causes.#.value": []string{"north yard 1"}})
		found := p.Found(args{"where": fix.Get("causes").Value(), "limit": 100})
		if len(found) != 20 {
			t.Fatalf("the causes select %d traces", len(found))
		}
		p.Call("delete_traces", args{"trace_id": found})
		if after := onlyFix(t, p).Raw; strings.Contains(after, "north yard") {
			t.Errorf("text outlived its traces: %s", after)
		}
	})
}

func TestADismissedFixReturnsAtTenTimesItsRateAndSaysWhy(t *testing.T) {
	inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
		deliver(p, 63, failsEvery(21))
		act(p, onlyFix(t, p).Get("triage_id").Str, "triage_dismiss")
		deliver(p, 40, failsEvery(5))
		toolstest.Has(t, onlyFix(t, p), args{"status": "archived"})
		deliver(p, 30, failsEvery(1))
		fix := onlyFix(t, p)
		if text := fix.Get("root_cause").Str; fix.Get("status").Str != "draft" || strings.Count(text, "tenfold") != 1 || !strings.Contains(text, "30 of the 30") {
			t.Errorf("%s: %s", fix.Get("status"), text)
		}
	})
}

func TestAFixIsVerifiedByTracesThatMeetItsCause(t *testing.T) {
	inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
		deliver(p, 40, failsEvery(2))
		act(p, onlyFix(t, p).Get("triage_id").Str, "triage_accept", "triage_update_status")
		deliver(p, 20, func(_ int, d *delivery) { d.depot = "south" })
		toolstest.Has(t, onlyFix(t, p).Get("verification"), args{"status": "watching", "traces_since": 0, "before": 1, "after": nil})
		deliver(p, 10, healthy)
		toolstest.Has(t, onlyFix(t, p).Get("verification"), args{"status": "verified", "traces_since": 5, "failed_since": 0, "after": 0})
	})
}

func TestAChangeIsVerifiedOnANewReleaseAndOnlyARecurrenceReopensIt(t *testing.T) {
	slowFrom := func(release string, first int) func(int, *delivery) {
		return func(n int, d *delivery) {
			d.release = release
			if n >= first {
				d.takes *= 30
			}
		}
	}
	inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
		deliver(p, 80, healthy)
		deliver(p, 40, slowFrom("2.0", 0))
		act(p, onlyFix(t, p).Get("triage_id").Str, "triage_accept", "triage_update_status")
		deliver(p, 20, slowFrom("2.1", 19))
		got := onlyFix(t, p).Get("verification")
		if toolstest.Has(t, got, args{"status": "verified", "traces_since": 20, "failed_since": 1}); got.Get("before").Num < 10*got.Get("after").Num {
			t.Errorf("the figures are %s", got.Raw)
		}
		deliver(p, 30, slowFrom("2.1", 0))
		toolstest.Has(t, onlyFix(t, p), args{"status": "open", "verification.status": "regressed"})
	})
}

func TestSmallIncidentsAddTwentyDraftsADayAndASevereOneStillGetsThrough(t *testing.T) {
	failures := func(tool string, count int) (batch [][]trace.Record) {
		for range count {
			batch = append(batch, toolstest.Trace(span{Name: "parcels", Children: []span{{Name: tool, Kind: trace.Tool, Error: "refused"}}}))
		}
		return batch
	}
	inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
		expect := func(wait time.Duration, drafts int) {
			t.Helper()
			time.Sleep(wait)
			toolstest.Has(t, p.Call("triage_list", nil), args{"total": drafts})
		}
		var crowd [][]trace.Record
		for letter := 'a'; letter < 'a'+23; letter++ {
			crowd = append(crowd, failures("tool_"+string(letter)+"x", 3)...)
		}
		p.Send(crowd...)
		expect(10*time.Second, 20)
		p.Send(failures("book_courier", 15)...)
		expect(10*time.Second, 21)
		expect(25*time.Hour, 24)
	})
}

func TestSteadyBackgroundFrustrationLosesItsEarlyDraft(t *testing.T) {
	send := func(p *toolstest.Project, first, count int) {
		var batch [][]trace.Record
		for n := first; n < first+count; n++ {
			input := "Send my parcel."
			if n%20 == 0 {
				input = "This is ridiculous, you are useless!"
			}
			start := time.Now().Add(time.Duration(n-500) * time.Minute)
			batch = append(batch, toolstest.TraceAt(start, span{Name: "parcels", Input: input, Output: "Here you are."}))
		}
		p.Send(batch...)
	}
	inBubble(t, "", func(t *testing.T, p *toolstest.Project) {
		send(p, 0, 50)
		onlyFix(t, p)
		send(p, 50, 100)
		time.Sleep(10 * time.Second)
		toolstest.Has(t, p.Call("triage_list", nil), args{"total": 0})
		toolstest.Has(t, p.Call("list_incidents", nil), args{"total": 1})
	})
}
