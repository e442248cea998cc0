package dispatch_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/runtime/dispatch"
)

var unlimited = actors.Config{ProjectSessions: 1 << 30, OrgSessions: 1 << 30, CallsPerMinute: 1 << 30}

// hotPath is a request whose cost is a headline. Its limit leaves room for the
// race detector, which makes pools forget.
type hotPath struct {
	name        string
	allocations float64
	run         func(buffer []byte)
}

func hotPaths(w *fixture) []hotPath {
	key, ctx := w.newClient(), w.Context()
	session := key.open()
	post := func(request *dispatch.Request) func([]byte) {
		return func(buffer []byte) { must(w.Post(ctx, request, buffer)) }
	}
	opening := key.request(initialize)
	return []hotPath{
		{"call", 44, post(session.request(callOf("whoami")))},
		{"stateless call", 44, post(key.stateless("tools/call", "whoami"))},
		{"list", 3, post(session.request(listTools))},
		{"open and close", 58, func(buffer []byte) { w.ok(w.Delete(key.caller, must(w.Post(ctx, opening, buffer)).Session.String())) }},
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for _, path := range hotPaths(newFixture(b, unlimited)) {
		b.Run(path.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(64)
			b.RunParallel(func(pb *testing.PB) {
				buffer := make([]byte, 0, 1<<16)
				for pb.Next() {
					path.run(buffer)
					runtime.Gosched() // As a connection does between requests.
				}
			})
		})
	}
}

func TestHotPathsAllocateLittle(t *testing.T) {
	withFixture(t, unlimited, func(w *fixture) {
		for _, path := range hotPaths(w) {
			buffer := make([]byte, 0, 1<<16)
			w.pass(0)
			if got := testing.AllocsPerRun(500, func() { path.run(buffer); runtime.Gosched() }); got > path.allocations {
				w.Errorf("%s: %v allocations, over the limit of %v", path.name, got, path.allocations)
			}
		}
	})
}

func TestIdleSessionsAreSmallAndAllExpireOnTime(t *testing.T) {
	const count = 10_000
	withFixture(t, unlimited, func(w *fixture) {
		key := w.newClient()
		before := heap()
		for range count {
			key.open()
			w.pass(0)
		}
		each := (heap() - before) / count
		w.Logf("%d bytes of heap a session", each)
		w.want("under 1.5 KiB", each < 1536, true)
		w.pass(10 * time.Minute)
		w.want("sessions", w.Tree.Status().Sessions, 0)
	})
}

func heap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
