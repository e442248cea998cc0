package guard

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

func TestABreakerOpensAfterFiveFailuresInARowAndClosesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Breakers
		broken := errors.New("broken")
		run := func(name Backend, result error) error {
			return b.Guard(t.Context(), name, func() error { return result })
		}
		for _, result := range []error{
			broken, broken, broken, broken, nil,
			broken, context.DeadlineExceeded, fault.Invalid("mine"), context.Canceled, broken, broken, broken,
		} {
			if err := run(Search, result); !errors.Is(err, result) {
				t.Fatalf("got %v, want %v", err, result)
			}
		}
		time.Sleep(3 * time.Second)
		if err := run(Search, nil); err == nil || fault.Public(err).Code != fault.Unavailable || fault.Public(err).RetryAfter != OpenFor-3*time.Second {
			t.Fatalf("an open breaker gave %#v", err)
		}
		if err := run(Analytics, nil); err != nil {
			t.Fatalf("another backend: %v", err)
		}
		time.Sleep(OpenFor)
		if err := run(Search, nil); err != nil || b.States()[Search] != "closed" {
			t.Fatalf("after its rest: %v, %v", err, b.States())
		}
	})
}

func TestSlotsRotateAmongTheProjectsOfAnOrganization(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scheduler := NewFairScheduler(1)
		var order []string
		ask := func(ctx context.Context, name string) {
			go func() {
				_ = scheduler.Run(ctx, ident.ID{name[0]}, ident.ID{name[1]}, Reading, func() error {
					scheduler.mu.Lock()
					order = append(order, name)
					length := time.Second + time.Duration(len(order))*time.Millisecond // No two end together.
					scheduler.mu.Unlock()
					time.Sleep(length)
					return nil
				})
			}()
			synctest.Wait()
		}
		impatient, cancel := context.WithCancel(t.Context())
		for _, name := range []string{"a1", "a1", "a1", "a2", "a2"} {
			ask(t.Context(), name)
		}
		ask(impatient, "a3")
		cancel()
		time.Sleep(time.Minute)
		scheduler.mu.Lock()
		defer scheduler.mu.Unlock()
		if want := []string{"a1", "a2", "a1", "a2", "a1"}; !slices.Equal(order, want) || scheduler.held != 0 || len(scheduler.orgs) > 0 {
			t.Errorf("got %v with %d held, want %v", order, scheduler.held, want)
		}
	})
}

// occupy asks for turns that last until the test ends, and counts those that were given.
func occupy(t *testing.T, scheduler *FairScheduler, org byte, count int) (given *atomic.Int32, finish chan struct{}) {
	given, finish = new(atomic.Int32), make(chan struct{})
	for range count {
		go scheduler.Run(t.Context(), ident.ID{org}, ident.ID{org}, Reading, func() error { //nolint:errcheck // The test's end cancels it.
			given.Add(1)
			defer given.Add(-1)
			select {
			case <-finish:
			case <-t.Context().Done():
			}
			return nil
		})
	}
	synctest.Wait()
	return given, finish
}

func TestATenantWithNoSlotNeverWaitsAndIsLeftOneForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scheduler := NewFairScheduler(4)
		greedy, finish := occupy(t, scheduler, 1, 100)
		expectAfterATurn := func(want int32) {
			t.Helper()
			finish <- struct{}{}
			if synctest.Wait(); greedy.Load() != want {
				t.Fatalf("the greedy tenant holds %d scheduler, want %d", greedy.Load(), want)
			}
		}
		expectAfterATurn(4)
		if err := scheduler.Run(t.Context(), ident.ID{2}, ident.ID{2}, Reading, func() error { return nil }); err != nil {
			t.Fatal(err)
		}
		expectAfterATurn(3)
		time.Sleep(contentionWindow)
		expectAfterATurn(4)
	})
}

func TestIngestDoesNotQueueBehindSearches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scheduler, ingested := NewFairScheduler(1), make(chan error)
		_, finish := occupy(t, scheduler, 1, 100)
		go func() {
			ingested <- scheduler.Run(t.Context(), ident.ID{1}, ident.ID{1}, Ingesting, func() error { return nil })
		}()
		synctest.Wait()
		finish <- struct{}{}
		if err := <-ingested; err != nil {
			t.Fatal(err)
		}
	})
}

func TestTimeInTheQueueDoesNotOpenABreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Breakers
		scheduler := NewFairScheduler(1)
		occupy(t, scheduler, 1, 1)
		for range 2 * failuresToOpen {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			err := b.Guard(ctx, Search, func() error { return scheduler.Run(ctx, ident.ID{1}, ident.ID{1}, Reading, nil) })
			if cancel(); fault.Public(err).Code != fault.Timeout {
				t.Fatalf("got %v, want a timeout", err)
			}
		}
	})
}
