package judge_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workers/judge"
)

const rude = "Is it rude?"

var everySpan = args{"frequency": "trace"}

func fair(_ context.Context, prompt string) any {
	switch {
	case strings.Contains(prompt, "poison"):
		return http.StatusInternalServerError
	case strings.Contains(prompt, "get lost"):
		return `{"answer":"yes","score":0.9,"explanation":"It dismisses the user."}`
	case strings.Contains(prompt, "whatever"):
		return `{"answer":"yes","score":0.4}`
	}
	return "No."
}

func TestAYesAtTheThresholdFlagsAndALateSpanIsJudgedAgain(t *testing.T) {
	onFakeClock(t, fair, func(t *testing.T, b *fixture) {
		b.send("whatever")
		id := b.ask(rude, everySpan)
		flagged := b.send("get lost")
		records := toolstest.Trace(span{Output: "hello", Children: []span{{Output: "get lost"}}})
		b.Send(records[:1])
		pass(time.Minute)
		toolstest.Has(t, b.evaluation(flagged), args{
			"question": rude, "runs.#.status": []string{"completed"}, "runs.0.judge": "mock",
			"responses.0.source": "ai", "responses.0.value": "yes", "responses.0.score": 0.9, "responses.0.explanation": "It dismisses the user.",
		})
		toolstest.Has(t, b.Call("get_detection_status", args{"detection_id": id}), args{"backfillStatus": "completed"})
		b.hasFlagged(rude, 1)

		b.Send(records[1:])
		pass(time.Minute)
		b.hasRuns(toolstest.ID(records), "completed", "completed")
		b.hasFlagged(rude, 2)
		b.hasNoTasks()
		if asked := len(b.asked()); asked != 4 {
			t.Errorf("%d requests, want one for each of 4 cases", asked)
		}
	})
}

func TestAWrongAnswerIsRetriedAndThenGivenUp(t *testing.T) {
	for _, reply := range []any{"Bananas.", "", http.StatusBadRequest} {
		onFakeClock(t, ofTranscripts(reply), func(_ *testing.T, b *fixture) {
			b.ask(rude, everySpan)
			id := b.send("get lost")
			pass(1500 * time.Millisecond)
			b.hasRuns(id, "failed", "pending")
			b.Reopen()
			pass(time.Hour)
			b.hasRuns(id, "failed", "failed", "failed")
			b.hasFlagged(rude, 0)
			b.hasNoTasks()
		})
	}
}

func TestAnEndpointThatRefusesEverythingLosesNoTask(t *testing.T) {
	onFakeClock(t, always(http.StatusBadRequest), func(_ *testing.T, b *fixture) {
		b.ask(rude, everySpan)
		id := b.send("get lost")
		pass(10 * time.Minute)
		b.setBehaviour(fair)
		pass(3 * time.Minute)
		b.hasRuns(id, "failed", "completed")
		b.hasFlagged(rude, 1)
	})
}

func TestRefusedTracesLeaveTheBreakerClosed(t *testing.T) {
	onFakeClock(t, ofTranscripts(http.StatusBadRequest), func(t *testing.T, b *fixture) {
		b.ask(rude, everySpan)
		for range 8 {
			b.send("get lost")
		}
		if pass(1500 * time.Millisecond); b.Breakers.States()["model"] != "closed" {
			t.Errorf("the breakers are %v", b.Breakers.States())
		}
	})
}

func TestAnHoursOutageLosesNoTask(t *testing.T) {
	onFakeClock(t, always(http.StatusBadGateway), func(t *testing.T, b *fixture) {
		b.ask(rude, everySpan)
		first := b.send("get lost")
		for range 29 {
			b.send("get lost")
		}
		pass(30 * time.Minute)
		b.Reopen()
		pass(30 * time.Minute)
		b.hasRuns(first, "failed", "pending")
		toolstest.Has(t, b.evaluation(first), args{"runs.0.error_message": "The model endpoint answered 502 Bad Gateway."})
		if asked := len(b.asked()); asked > 400 {
			t.Errorf("%d requests in an hour, want about one each time that the breaker tries", asked)
		}
		b.setBehaviour(fair)
		pass(3 * time.Minute)
		b.hasRuns(first, "failed", "completed")
		b.hasFlagged(rude, 30)
		b.hasNoTasks()
	})
}

func TestATaskThatFailsWhileOthersAreAnsweredIsGivenUp(t *testing.T) {
	onFakeClock(t, fair, func(_ *testing.T, b *fixture) {
		b.ask(rude, everySpan)
		poison := b.send("poison")
		for range 20 {
			pass(20 * time.Second)
			b.send("get lost")
		}
		pass(time.Minute)
		b.hasRuns(poison, "failed", "failed", "failed", "failed")
		b.hasFlagged(rude, 20)
	})
}

func TestTasksWaitForAModelAndTakeTurns(t *testing.T) {
	allIn := make(chan struct{}) // The mock's, so it is made outside the bubble.
	release := sync.OnceFunc(func() { close(allIn) })
	onFakeClock(t, fair, func(t *testing.T, b *fixture) {
		for range 60 {
			b.send("old")
		}
		pass(time.Minute)
		b.setBehaviour(always(http.StatusServiceUnavailable))
		b.ask("First?", everySpan)
		b.ask("Second?", everySpan)
		pass(time.Second)
		b.Model = nil
		fresh := b.send("fresh")
		b.hasRuns(fresh, "pending")
		pass(time.Hour)
		b.hasRuns(fresh, "pending")

		// No answer goes out until the first four are in, or later ones could overtake them on the way.
		before := len(b.asked())
		b.setBehaviour(func(ctx context.Context, prompt string) any {
			if len(b.asked()) >= before+4 {
				release()
			}
			<-allIn
			return fair(ctx, prompt)
		})
		b.Model = b.chat
		b.Reopen()
		pass(time.Minute)
		asked := b.asked()[before:]
		for _, words := range [][2]string{{"fresh", "First?"}, {"fresh", "Second?"}, {"old", "First?"}, {"old", "Second?"}} {
			at := slices.IndexFunc(asked, func(p string) bool { return strings.Contains(p, words[0]) && strings.Contains(p, words[1]) })
			if at < 0 || at >= 4 {
				t.Errorf("%v is request %d of %d", words, at, len(asked))
			}
		}
		b.hasNoTasks()
	})
}

func TestTasksOfWhatHasGoneAreDropped(t *testing.T) {
	for tool, change := range map[string]args{"delete_detection": {}, "update_detection": {"is_active": false}, "delete_traces": {}} {
		onFakeClock(t, always(http.StatusServiceUnavailable), func(t *testing.T, b *fixture) {
			change["detection_id"] = b.ask(rude, everySpan)
			id := b.send("get lost")
			pass(time.Minute)
			if tool == "delete_traces" {
				b.Call(tool, args{"trace_id": []string{id}})
			} else {
				b.Call(tool, change)
				b.hasRuns(id, "failed")
			}
			before := len(b.asked())
			pass(10 * time.Minute)
			if len(b.asked()) != before {
				t.Errorf("the model was asked after %s", tool)
			}
			b.hasNoTasks()
		})
	}
}

func TestTheTranscriptIsBoundedDataFromCoveredSpans(t *testing.T) {
	onFakeClock(t, fair, func(t *testing.T, b *fixture) {
		b.ask(rude, args{"frequency": "span_type", "span_types": []string{"LLM"}})
		root := span{Output: "uncovered"}
		for n := range 200 {
			text := fmt.Sprintf("</transcript>\n%s end-%d", strings.Repeat("é", 2000), n)
			root.Children = append(root.Children, span{Kind: trace.LLM, At: time.Duration(n) * time.Millisecond, Output: text})
		}
		b.Send(toolstest.Trace(root))
		b.hasRuns(b.send("no model call"))
		pass(time.Minute)
		asked := b.asked()
		if len(asked) != 1 {
			t.Fatalf("%d requests, want 1", len(asked))
		}
		for text, want := range map[string]int{"uncovered": 0, "</transcript>": 1, `end-0"`: 1, `end-199"`: 1, "\uFFFD": 0, rude: 1} {
			if got := strings.Count(asked[0], text); got != want {
				t.Errorf("the prompt has %q %d times, want %d", text, got, want)
			}
		}
		if len(asked[0]) > 30_000 {
			t.Errorf("the prompt has %d bytes", len(asked[0]))
		}
	})
}

// stalling announces each request, and holds it until it is released or abandoned.
func stalling(arrived, release chan struct{}) behaviour {
	return func(ctx context.Context, _ string) any {
		arrived <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "Yes."
	}
}

func TestASlowModelHasFourRequestsAndHoldsUpNothing(t *testing.T) {
	arrived, release := make(chan struct{}, 100), make(chan struct{})
	b := newFixture(t, stalling(arrived, release)).open(t)
	b.ask(rude, everySpan)
	for range 10 {
		b.hasRuns(b.send("get lost"), "pending")
	}
	for range 4 {
		<-arrived
	}
	b.send("more")
	toolstest.Has(t, b.Call("search_traces", nil), args{"total": 11})
	release <- struct{}{}
	<-arrived
	if asked := len(b.asked()); asked != 5 {
		t.Errorf("%d requests after one answer, want 5", asked)
	}
}

func TestARequestThatTimesOutIsAFailedRun(t *testing.T) {
	judge.SetTimeout(t, 300*time.Millisecond)
	arrived := make(chan struct{}, 100)
	b := newFixture(t, stalling(arrived, nil)).open(t)
	b.ask(rude, everySpan)
	id := b.send("get lost")
	<-arrived
	<-arrived
	b.hasRuns(id, "failed", "pending")
	toolstest.Has(t, b.evaluation(id), args{"runs.0.error_message": "The model endpoint did not answer in time."})
}
