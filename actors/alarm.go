package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/protocol/wire"
)

// tick has an actor look at what is due. It may come early, or twice.
type tick struct{}

// alarm sends its actor a tick. It is moved only to an earlier time, so a busy actor
// does not touch a timer for each request. The zero value is not set.
//
// It stands in for protoactor's receive timeout, which has a data race.
type alarm struct {
	timer *time.Timer
	at    wire.Time // Zero unless it is set.
}

// tickBy makes sure of a tick at or before due.
func (a *alarm) tickBy(t *Tree, self *actor.PID, due wire.Time) {
	if a.at != 0 && a.at <= due {
		return
	}
	a.at = due
	if wait := time.Duration(due - t.now()); a.timer == nil {
		a.timer = time.AfterFunc(wait, func() { t.tell(self, tick{}) })
	} else {
		a.timer.Reset(wait)
	}
}

// clear unsets the alarm. An actor calls it at each tick, and before it stops.
func (a *alarm) clear() {
	a.at = 0
	if a.timer != nil {
		a.timer.Stop()
	}
}
