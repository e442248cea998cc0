package cluster

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheWatchdogNamesALoopThatHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sound, stuck := &heartbeat{name: "sound loop", limit: 2 * time.Second}, &heartbeat{name: "stuck loop", limit: 10 * time.Second}
		began, stopsAfter := time.Now(), time.Minute
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for ; ctx.Err() == nil; time.Sleep(reportEvery) {
				sound.beat()
				if time.Since(began) < stopsAfter {
					stuck.beat()
				}
			}
		}()
		err := runWatchdog(ctx, []*heartbeat{sound, stuck})
		if late := time.Since(began) - stopsAfter - stuck.limit; err == nil || !strings.Contains(err.Error(), stuck.name) || late.Abs() > watchdogTick {
			t.Errorf("got %v, %s after the limit", err, late)
		}
		cancel()
		time.Sleep(reportEvery)
	})
}

func TestANodeThatNoLongerReportsIsNotReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &Node{self: 1, peers: &peerTable{reports: threeReplicas(time.Now())}}
		n.failed, n.fail = context.WithCancelCause(t.Context())
		own := n.peers.reports[0]
		own.Address = n.self
		n.membership.Store(&own.Membership)
		n.caughtUp.Store(true)
		if !n.Ready() {
			t.Fatal("a sound node is not ready")
		}
		own.receivedAt = time.Now().Add(-peerTimeout)
		if n.Ready() {
			t.Error("it is ready while the others count it as down")
		}
		own.receivedAt = time.Now()
		if n.fail(errNoRoom); n.Ready() {
			t.Error("it is ready after it failed")
		}
	})
}
