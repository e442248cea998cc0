package budget

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/wire"
)

// ledger is the naive budget: the time of every admitted call.
type ledger []wire.Time

func (l ledger) within(now wire.Time, span time.Duration) int {
	first, _ := slices.BinarySearch(l, now-wire.Time(span)+1)
	return len(l) - first
}

func TestASmallBudgetIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var window Window
		var admitted ledger
		var now wire.Time
		for range 200 {
			now += wire.Time(rapid.SampledFrom([]time.Duration{0, 1, time.Second - 1, time.Second, 20 * time.Second}).Draw(t, "wait"))
			limit := rapid.IntRange(1, 8).Draw(t, "limit")
			quota, got := window.Admit(now, limit)
			if want := admitted.within(now, Span) < limit; got != want {
				t.Fatalf("admitted: got %v, want %v", got, want)
			}
			if got {
				admitted = append(admitted, now)
			}
			used := admitted.within(now, Span)
			want := Quota{Limit: limit, Remaining: max(limit-used, 0), Reset: 1}
			for admitted.within(now+wire.Time(want.Reset)*wire.Time(time.Second), Span) >= min(limit, used) {
				want.Reset++
			}
			if quota != want {
				t.Fatalf("got %+v, want %+v", quota, want)
			}
		}
	})
}

func TestABusyWindowStaysSmallAndErrsOnlyByAGrainOfCaution(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var window Window
		var admitted ledger
		limit, gap := rapid.IntRange(200, 5000).Draw(t, "limit"), rapid.Int64Range(1e7, 2e8).Draw(t, "gap")
		for now := wire.Time(0); now < wire.Time(3*Span); now += wire.Time(gap) {
			_, got := window.Admit(now, limit)
			if got && admitted.within(now, Span) >= limit || !got && admitted.within(now, Span+grain) < limit {
				t.Fatalf("at %v: admitted is %v with %d of %d used", time.Duration(now), got, admitted.within(now, Span), limit)
			}
			if got {
				admitted = append(admitted, now)
			}
			if runs := len(window.Runs(now)); runs > exactRuns+int(Span/grain)+1 {
				t.Fatalf("%d runs", runs)
			}
		}
	})
}
