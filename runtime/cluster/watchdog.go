package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

const watchdogTick = time.Second

// heartbeat tells the watchdog that one of the node's loops still runs.
type heartbeat struct {
	name  string
	limit time.Duration
	// missed counts the watchdog's ticks since the last beat. Counting them, and not the
	// clock, means that a process which was frozen as a whole is not taken for stuck.
	missed atomic.Int64
}

func (h *heartbeat) beat() { h.missed.Store(0) }

// runWatchdog returns an error once a loop has been stuck for its limit, and nil when ctx ends.
// It takes no lock and calls no library, so whatever stops the loops cannot stop it.
func runWatchdog(ctx context.Context, loops []*heartbeat) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchdogTick):
		}
		for _, loop := range loops {
			if time.Duration(loop.missed.Add(1))*watchdogTick > loop.limit {
				return fmt.Errorf("this node's %s has been stuck for %s: start the node again", loop.name, loop.limit)
			}
		}
	}
}
