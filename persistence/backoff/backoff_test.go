package backoff

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheDelayDoublesUpToTheLongestAndStartsAgainAfterASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backoff
		for _, seconds := range []int{1, 2, 4, 5, 5} {
			began := time.Now()
			if err := b.Sleep(t.Context(), time.Second, 5*time.Second); err != nil || time.Since(began) != time.Duration(seconds)*time.Second {
				t.Fatalf("slept %v, want %v: %v", time.Since(began), time.Duration(seconds)*time.Second, err)
			}
			if _, waiting := b.Waiting(); waiting || !b.Failing() {
				t.Fatalf("after the delay: waiting %t, failing %t", waiting, b.Failing())
			}
		}
		b.Reset()
		if b.Failing() {
			t.Error("still failing after a success")
		}
		b.Fail(time.Second, 5*time.Second)
		if until, waiting := b.Waiting(); !waiting || time.Until(until) != time.Second {
			t.Errorf("waiting %t, for %v", waiting, time.Until(until))
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := new(Backoff).Sleep(ctx, time.Hour, time.Hour); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
