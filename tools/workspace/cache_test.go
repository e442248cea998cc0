package workspace

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/protocol/trace"
)

const hugeTrace = 256 << 20

func decodeEmpty() (*trace.Trace, error) { return new(trace.Trace), nil }

// acquireWithin asks the cache for a trace, and gives up after a second.
func acquireWithin(c *traceCache, id byte, size int, decode func() (*trace.Trace, error)) (*cacheEntry, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return c.acquire(ctx, revision{trace: trace.ID{id}}, size, func(wait func()) { wait() }, decode)
}

func mustAcquire(t *testing.T, c *traceCache, id byte, size int) *cacheEntry {
	t.Helper()
	entry, err := acquireWithin(c, id, size, decodeEmpty)
	if err != nil {
		t.Fatalf("trace %d: %v", id, err)
	}
	return entry
}

func TestReadersShareATraceAndAThirdHugeOneWaitsUntilAnotherIsUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache traceCache
		first := mustAcquire(t, &cache, 1, hugeTrace)
		mustAcquire(t, &cache, 2, hugeTrace)
		again := mustAcquire(t, &cache, 1, hugeTrace)
		if again.decoded != first.decoded {
			t.Fatalf("got %p, and the same trace again as %p", first.decoded, again.decoded)
		}
		first.release()
		if _, err := acquireWithin(&cache, 3, hugeTrace, decodeEmpty); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a third trace gave %v while two were in use", err)
		}
		time.AfterFunc(time.Millisecond, again.release)
		mustAcquire(t, &cache, 3, hugeTrace)
	})
}

func TestASmallTraceDoesNotQueueBehindAHugeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache traceCache
		held := mustAcquire(t, &cache, 1, 100<<20)
		mustAcquire(t, &cache, 2, 100<<20)
		waited := make(chan error)
		go func() {
			_, err := acquireWithin(&cache, 3, hugeTrace, decodeEmpty)
			waited <- err
		}()
		synctest.Wait()
		mustAcquire(t, &cache, 4, 50<<20).release()
		held.release()
		if err := <-waited; err != nil {
			t.Fatal(err)
		}
	})
}

func TestAKeptTraceIsReusedUntilItExpiresOrItsMemoryIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache traceCache
		readAndKeep := func() *trace.Trace {
			entry := mustAcquire(t, &cache, 1, hugeTrace)
			defer entry.release()
			cache.keep(entry, nil)
			return entry.decoded
		}
		first := readAndKeep()
		if readAndKeep() != first {
			t.Error("a kept trace was decoded again")
		}
		time.Sleep(cachedFor + time.Second)
		synctest.Wait()
		if cache.used != 0 || readAndKeep() == first {
			t.Error("the trace outlived its time in the cache")
		}
		mustAcquire(t, &cache, 2, hugeTrace)
		mustAcquire(t, &cache, 3, hugeTrace)
	})
}

func TestAFailedDecodeFreesItsMemoryAndTheNextReaderTriesAgain(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New("damaged") },
		"panic": func() error { panic("damaged") },
	} {
		synctest.Test(t, func(t *testing.T) {
			var cache traceCache
			go func() {
				defer func() { _ = recover() }()
				_, _ = acquireWithin(&cache, 1, hugeTrace, func() (*trace.Trace, error) {
					time.Sleep(time.Millisecond)
					return nil, fail()
				})
			}()
			synctest.Wait()
			mustAcquire(t, &cache, 1, hugeTrace).release()
			if cache.used != 0 || len(cache.entries) != 0 {
				t.Errorf("after one %s, %d entries still hold %d bytes", name, len(cache.entries), cache.used)
			}
		})
	}
}
