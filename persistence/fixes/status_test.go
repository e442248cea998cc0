package fixes

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

func TestOnlyADraftIsAcceptedAndADraftIsNotWorkedOn(t *testing.T) {
	refused := map[Status][]Status{Draft: {InProgress, Resolved}, InProgress: {Open}, Resolved: {Open}, Archived: {Open}}
	for _, from := range []Status{Draft, Open, InProgress, Resolved, Archived} {
		for _, to := range []Status{Open, InProgress, Resolved, Archived} {
			fix := Fix{Status: from}
			changed, err := fix.SetStatus(to, "ann", wire.Now())
			want := to
			if slices.Contains(refused[from], to) {
				want = from
				expectCode(t, err, fault.Conflict)
			} else {
				must(t, err)
			}
			if fix.Status != want || changed != (want != from) {
				t.Errorf("%s to %s: got %s, changed %v", from, to, fix.Status, changed)
			}
		}
	}
}

func TestAResolvedFixIsWatchedForTracesThatStartAndArriveLater(t *testing.T) {
	now, fix := wire.Now(), Fix{Status: Draft}
	set := func(to Status, user string) {
		_, err := fix.SetStatus(to, user, now)
		must(t, err)
	}
	set(Open, "ann")
	set(Resolved, "bob")
	if fix.AcceptedBy != "ann" || fix.ResolvedBy != "bob" || *fix.Verification != (Verification{Watching, now.Add(WatchWindow)}) {
		t.Fatalf("got %+v", fix)
	}
	fix.ResolvedAtNanos = 0 // As the first release stored it.
	same, later := now.Add(time.Millisecond-1), now.Add(time.Millisecond)
	if fix.FollowsResolution(same, later) || fix.FollowsResolution(later, same) || !fix.FollowsResolution(later, later) {
		t.Error("only a trace that starts and arrives after that millisecond should count")
	}
	set(Archived, "bob")
	if fix.Verification != nil {
		t.Error("a fix that is no longer resolved is still watched")
	}
}

func TestATraceInTheMillisecondOfAResolutionFollowsIt(t *testing.T) {
	const resolved = wire.Time(5_000_100)
	fix := Fix{Status: Open}
	_, err := fix.SetStatus(Resolved, "ann@example.com", resolved)
	stored, _ := wire.Marshal(fix)
	if err := errors.Join(err, wire.Unmarshal(stored, &fix)); err != nil {
		t.Fatal(err)
	}
	if !fix.FollowsResolution(resolved+1, resolved+1) || fix.FollowsResolution(resolved+1, resolved) {
		t.Errorf("a fix resolved at %d does not tell later traces from earlier ones", resolved)
	}
}
