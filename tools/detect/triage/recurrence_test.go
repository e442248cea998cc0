package triage

import (
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

// extend appends traces that start and arrive at an interval, of which every nth fails, or none if n is 0.
func extend(traces []Trace, count, n int, interval time.Duration) []Trace {
	var at wire.Time
	if len(traces) > 0 {
		at = traces[len(traces)-1].Start
	}
	for i := range count {
		at = at.Add(interval)
		traces = append(traces, Trace{at, at, n > 0 && i%n == 0})
	}
	return traces
}

func TestADismissedProblemReturnsOnlyAtTenTimesItsRate(t *testing.T) {
	for name, c := range map[string]struct {
		before, after int // Every nth trace fails.
		interval      time.Duration
		returns       bool
	}{
		"steady":                       {100, 100, time.Minute, false},
		"fivefold":                     {100, 20, time.Minute, false},
		"tenfold":                      {100, 10, time.Minute, true},
		"more traffic":                 {100, 100, time.Second, false},
		"every trace, at the old pace": {1, 1, time.Minute, false},
		"every trace, far more often":  {1, 1, time.Second, true},
	} {
		traces := extend(nil, 300, c.before, time.Minute)
		dismissedAt := traces[len(traces)-1].Arrival
		if reason := ReturnReason(extend(traces, 4000, c.after, c.interval), dismissedAt, true); (reason != "") != c.returns {
			t.Errorf("%s: got %q", name, reason)
		}
	}
}

func TestEvidenceMustBeBeyondChance(t *testing.T) {
	failure, change := Evidence{Before: Rate{20, 100}}, Evidence{Usual: Rate{10, 200}, Before: Rate{90, 100}}
	for name, c := range map[string]struct {
		Evidence
		after               []Trace
		verified, regressed bool
	}{
		"a few passes":        {failure, extend(nil, 5, 0, 1), false, false},
		"many passes":         {failure, extend(nil, 30, 0, 1), true, false},
		"one slow trace":      {change, extend(nil, 1, 1, 1), false, false},
		"as slow as usual":    {change, extend(nil, 400, 20, 1), true, false},
		"only a little less":  {change, extend(nil, 400, 2, 1), false, true},
		"back after a period": {change, extend(extend(nil, 20, 0, 1), 10, 1, 1), false, true},
	} {
		c.After = c.after
		if c.IsVerified() != c.verified || c.ChangeRecurred() != c.regressed {
			t.Errorf("%s: verified %v, regressed %v", name, c.IsVerified(), c.ChangeRecurred())
		}
	}
}
