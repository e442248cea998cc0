// Package memory tunes the collector for the whole process. It imports nothing of the project.
package memory

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// targetLimit is what the process keeps under while its live data allows. Left alone, the
	// collector lets the heap double, and the largest requests would take over 1 GiB.
	targetLimit = 700 << 20
	// With more live data than roomy, the machine evidently has memory to trade for speed.
	unlimitedAboveLive = 1 << 30
	// What stays live for settling seconds is no burst. It gets the usual room, or a
	// crowd of sessions would be traced over and over.
	steadyWindowSeconds = 60

	// After a burst of allocation, the first quiet second gives back what is unused.
	burstBytes = 256 << 20
	idleBytes  = 1 << 20
)

// TuneGC runs until ctx ends. It keeps the heap within the container's limit, or
// within GOMEMLIMIT if that is set.
func TuneGC(ctx context.Context) {
	ceiling := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(ceiling)
	userLimit := ceiling != math.MaxInt64
	if container, err := memlimit.FromCgroup(); err == nil && !userLimit { // An error means that there is no limit to find.
		ceiling = int64(container / 10 * 9)
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var recent [steadyWindowSeconds]int64
	for second, before, released := 0, uint64(0), uint64(0); ; second++ {
		metrics.Read(samples)
		// Stacks count against the limit too, and with many streams they outweigh the heap.
		live, allocated := int64(samples[0].Value.Uint64()+samples[1].Value.Uint64()), samples[2].Value.Uint64()
		recent[second%steadyWindowSeconds] = live
		if !userLimit {
			debug.SetMemoryLimit(min(ceiling, limitFor(live, slices.Min(recent[:]))))
		}
		if allocated-released > burstBytes && allocated-before < idleBytes {
			runtime.GC() // Pooled buffers outlast one collection.
			debug.FreeOSMemory()
			released = allocated
		}
		before = allocated
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// limitFor always leaves some room, or the collector would run without pause.
func limitFor(live, steady int64) int64 {
	if live > unlimitedAboveLive {
		return math.MaxInt64
	}
	return max(targetLimit, live+max(live/6, steady))
}
