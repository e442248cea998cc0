package cluster

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestBusyCallersShareEachRunAndALoneOneNeverWaits(t *testing.T) {
	const calls, run, turnaround = 100, 4 * time.Millisecond, time.Millisecond
	for callers, extraRuns := range map[int]int{1: 0, 3: 1} {
		synctest.Test(t, func(t *testing.T) {
			var runs int
			var lastBegan time.Time
			var mu sync.Mutex
			shared := groupCommit{linger: time.Second, do: func() error {
				began := time.Now()
				time.Sleep(run)
				mu.Lock()
				defer mu.Unlock()
				runs, lastBegan = runs+1, began
				return nil
			}}
			began := time.Now()
			var all sync.WaitGroup
			for n := range callers {
				all.Go(func() {
					time.Sleep(time.Duration(n) * time.Microsecond)
					for range calls {
						joined := time.Now()
						_ = shared.join()
						if mu.Lock(); lastBegan.Before(joined) {
							t.Error("a caller got the result of a run that began before it joined")
						}
						mu.Unlock()
						time.Sleep(turnaround)
					}
				})
			}
			all.Wait()
			took, allowed := time.Since(began), calls*(run+turnaround)+time.Duration(extraRuns)*2*run
			if time.Sleep(time.Second); runs != calls+extraRuns || took > allowed {
				t.Errorf("%d callers took %d runs and %v", callers, runs, took)
			}
		})
	}
}
