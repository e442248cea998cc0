// Package budget is the sliding window of tool calls that a project's sessions
// share. It is given the time, does no I/O, and imports only protocol packages.
package budget

import (
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// Span is how long a debit counts.
	Span = time.Minute
	// Once a window has exactRuns runs, debits within one grain share a run. A
	// window therefore never has more than exactRuns + Span/grain + 1 of them.
	exactRuns = 256
	grain     = 100 * time.Millisecond
)

// Run is a number of debits, and the time of the latest.
type Run struct {
	At    wire.Time
	Calls int
}

// Window never admits more than the limit within any Span. A run counts from its
// latest debit, so in a busy window a slot may free up to a grain late, and never
// early. The zero value is empty. It is not safe for concurrent use.
type Window struct {
	runs []Run // Oldest first.
	used int
	// admitted counts every call that Admit has admitted.
	admitted int
}

// Quota is what the RateLimit headers say. The zero value means that no call
// was counted, and so no headers are due.
type Quota struct {
	Limit     int
	Remaining int
	// Reset is the whole seconds until a slot frees, at least 1.
	Reset int
}

// Counted reports whether the headers are due.
func (q Quota) Counted() bool { return q.Reset > 0 }

// Admit debits one call, unless the limit is used up. The limit may differ from
// call to call, but now must not go back.
func (w *Window) Admit(now wire.Time, limit int) (quota Quota, admitted bool) {
	w.expire(now)
	if admitted = w.used < limit; admitted {
		w.Debit(Run{At: now, Calls: 1})
		w.admitted++
	}
	reset := (w.untilFree(now, limit) + time.Second - 1) / time.Second
	return Quota{Limit: limit, Remaining: max(limit-w.used, 0), Reset: int(reset)}, admitted
}

// Debit records a run whatever the limit. It is no older than those before it.
func (w *Window) Debit(run Run) {
	w.used += run.Calls
	if n := len(w.runs); n >= exactRuns && w.runs[n-1].At.Sub(0)/grain == run.At.Sub(0)/grain {
		w.runs[n-1] = Run{At: run.At, Calls: w.runs[n-1].Calls + run.Calls}
		return
	}
	w.runs = append(w.runs, run)
}

// Runs returns the debits that still count, valid until the window next changes.
func (w *Window) Runs(now wire.Time) []Run {
	w.expire(now)
	return w.runs
}

// Used returns the number of calls that still count.
func (w *Window) Used(now wire.Time) int {
	w.expire(now)
	return w.used
}

func (w *Window) expire(now wire.Time) {
	for len(w.runs) > 0 && time.Duration(now-w.runs[0].At) >= Span {
		w.used -= w.runs[0].Calls
		w.runs = w.runs[1:]
	}
}

// untilFree looks past the oldest run only after the limit has been lowered.
func (w *Window) untilFree(now wire.Time, limit int) time.Duration {
	used := w.used
	for _, run := range w.runs {
		if used -= run.Calls; used < limit {
			return Span - time.Duration(now-run.At)
		}
	}
	return Span
}
