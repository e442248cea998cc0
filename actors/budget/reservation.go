package budget

import (
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// A reservation lasts for reserveFor, at the rate of the last rateSpan.
	rateSpan   = time.Second
	reserveFor = 3 * rateSpan
	// minReservedLimit is the least limit that has reservations. Storing each call of a smaller
	// budget costs little, and a crash then forfeits none of it.
	minReservedLimit = 200
)

// Reservation is a block of calls that is stored as debited before they are made, so that they need
// not each be stored. Whoever restores the budget counts all of them. The zero value covers no call.
type Reservation struct {
	// Through is the number of the last call that it covers, among all that its window has admitted.
	Through int
	Until   wire.Time
}

// Covers reports whether a reservation covers the call that was admitted last, at now.
func (w *Window) Covers(r Reservation, now wire.Time) bool {
	return w.admitted <= r.Through && now <= r.Until
}

// Reserve returns the reservation to store in place of the present one, and the run to store for it
// after the window's own. The present one may be drawn on meanwhile, so the next covers all that it
// does. A lone call reserves nothing. Since a crash forfeits a block, it is at most the limit's own
// share of reserveFor, and at most half of what the limit leaves.
func (w *Window) Reserve(present Reservation, now wire.Time, limit int) (next Reservation, ahead Run) {
	runs, recent := w.Runs(now), 0
	for n := len(runs) - 1; n >= 0 && now.Sub(runs[n].At) <= rateSpan; n-- {
		recent += runs[n].Calls
	}
	if now <= present.Until {
		next = present
	}
	block := min((recent-1)*int(reserveFor/rateSpan), limit/int(Span/reserveFor), (limit-w.used)/2)
	if block > 0 && limit >= minReservedLimit {
		next = Reservation{max(next.Through, w.admitted+block), now.Add(reserveFor)}
	}
	return next, Run{At: next.Until, Calls: max(next.Through-w.admitted, 0)}
}
