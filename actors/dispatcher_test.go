package actors

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestThePoolNeverQueuesAndLetsIdleGoroutinesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool goroutinePool
		pool.addTrees(1)
		idle := func() int {
			synctest.Wait()
			pool.mu.Lock()
			defer pool.mu.Unlock()
			return len(pool.idle)
		}
		// Each job waits for all the others, so one that was queued would hang them.
		burst := func(jobs int) {
			var started sync.WaitGroup
			started.Add(jobs)
			for range jobs {
				pool.Schedule(func() {
					started.Done()
					started.Wait()
				})
			}
		}
		for _, jobs := range []int{50, 20} {
			if burst(jobs); idle() != 50 {
				t.Errorf("after %d jobs, %d goroutines are idle", jobs, idle())
			}
		}
		for range 30 {
			burst(2)
			time.Sleep(idleGoroutineLife / 10)
		}
		if idle() != 2 {
			t.Errorf("two jobs at a time keep %d goroutines", idle())
		}
		if pool.addTrees(-1); idle() != 0 {
			t.Errorf("%d goroutines outlast the last tree", idle())
		}
	})
}
