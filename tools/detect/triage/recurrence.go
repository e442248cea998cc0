package triage

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

// Trace is one trace of a workflow, and whether it has the problem in question.
type Trace struct {
	Start, Arrival wire.Time
	Failed         bool
}

// RateOf counts some traces, and those of them that failed.
func RateOf(traces []Trace) Rate {
	rate := Rate{Traces: len(traces)}
	for _, t := range traces {
		if t.Failed {
			rate.Failing++
		}
	}
	return rate
}

const (
	// returnFactor is the growth in its rate that brings a dismissed problem back.
	returnFactor = 10
	// MinReturnFailures is the fewest that can: it takes that many since the dismissal, or minBurstFailures in the latest part of that time.
	MinReturnFailures = 10
	minBurstFailures  = 30
)

// ReturnReason says why a problem that was dismissed at some time deserves a draft again, or
// returns "" if it does not. The traces are its workflow's, in order of start.
//
// The rate is the share of traces that fail. A share above a tenth cannot grow tenfold, so with
// byVolume the number of failures in a period counts for such a problem instead.
func ReturnReason(traces []Trace, dismissedAt wire.Time, byVolume bool) string {
	first := slices.IndexFunc(traces, func(t Trace) bool { return t.Failed && t.Arrival <= dismissedAt })
	if first < 0 {
		return ""
	}
	var earlier, later []Trace
	for _, t := range traces {
		if t.Start < traces[first].Start {
			continue
		}
		if t.Arrival <= dismissedAt {
			earlier = append(earlier, t)
		} else {
			later = append(later, t)
		}
	}
	before, since := RateOf(earlier), RateOf(later)
	if since.Failing < MinReturnFailures {
		return ""
	}
	const preamble = "This fix was dismissed, and is a draft again because its rate has grown at least tenfold: "
	var latest Rate
	for _, t := range slices.Backward(later) {
		latest.Traces++
		if !t.Failed {
			continue
		}
		latest.Failing++
		if latest.Failing >= min(minBurstFailures, since.Failing) && latest.Failing*before.Traces >= returnFactor*before.Failing*latest.Traces {
			return fmt.Sprintf(preamble+"from %d of %d traces to %d of the latest %d.", before.Failing, before.Traces, latest.Failing, latest.Traces)
		}
	}
	if !byVolume || before.Share()*returnFactor <= 1 {
		return ""
	}
	observed := max(time.Duration(dismissedAt-traces[first].Start), time.Minute)
	period := min(observed, 24*time.Hour)
	from := later[len(later)-1].Start.Add(-period)
	latest = RateOf(slices.DeleteFunc(later, func(t Trace) bool { return t.Start < from }))
	usual := float64(before.Failing) * float64(period) / float64(observed)
	if float64(latest.Failing) < max(returnFactor*usual, MinReturnFailures) || latest.Share() < before.Share()/2 {
		return ""
	}
	return fmt.Sprintf(preamble+"from about %.0f to %d failing traces in %.0f min.", math.Ceil(usual), latest.Failing, period.Minutes())
}

const (
	// verifiedAlpha is the significance level for a run of traces without any failure, and
	// repeatedAlpha that for a rate, which is tested again as each trace arrives.
	verifiedAlpha = 0.01
	repeatedAlpha = 0.001
	// minRecurrence is the fewest traces that show that a change is back.
	minRecurrence = 5
)

// Evidence is what the traces that meet a resolved fix's conditions say about it.
type Evidence struct {
	// Usual is the rate at which traces showed a change before it began. It is zero for a failure.
	Usual Rate
	// Before is the rate while the problem lasted.
	Before Rate
	// After are the traces since the fix was resolved, in order of start.
	After []Trace
}

// IsVerified reports whether the rate has fallen beyond chance, and most of the way to its usual level.
func (e Evidence) IsVerified() bool {
	after, alpha := RateOf(e.After), repeatedAlpha
	if after.Failing == 0 {
		alpha = verifiedAlpha
	} else if e.Usual.Traces == 0 {
		return false
	}
	return after.Share() <= e.partWay(0.25) && e.Before.exceeds(after, alpha)
}

// ChangeRecurred reports whether the latest traces show a change more often than usual beyond
// chance, and at least halfway to the rate that it had. It tries windows that double in length.
func (e Evidence) ChangeRecurred() bool {
	for size := 2 * minRecurrence; ; size *= 2 {
		latest := RateOf(e.After[max(0, len(e.After)-size):])
		if latest.Failing >= minRecurrence && latest.Share() >= e.partWay(0.5) && latest.exceeds(e.Usual, repeatedAlpha/10) {
			return true
		}
		if size >= len(e.After) {
			return false
		}
	}
}

// partWay returns the share that lies a fraction of the way from the usual one to the problem's.
func (e Evidence) partWay(fraction float64) float64 {
	return e.Usual.Share() + fraction*(e.Before.Share()-e.Usual.Share())
}
