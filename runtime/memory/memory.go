// Package memory tunes the garbage collector for the whole process. It imports nothing of the
// project.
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
	// targetLimit is the soft memory limit while the live data fits well within it. Left
	// alone, the collector lets the heap double, and the largest requests would take over 1
	// GiB.
	targetLimit = 700 << 20
	// unlimitedAboveLive is the amount of live data above which the soft limit is lifted: the
	// machine evidently has memory to trade for speed.
	unlimitedAboveLive = 1 << 30
	// steadyWindowSeconds is how long data must stay live to count as steady and not as a
	// burst. Steady data gets the usual headroom, or many open sessions would be traced over
	// and over.
	steadyWindowSeconds = 60

	// After burstBytes have been allocated, the first second that allocates less than
	// idleBytes returns unused memory to the operating system.
	burstBytes = 256 << 20
	idleBytes  = 1 << 20
)

// TuneGC adjusts the Go runtime's soft memory limit every second, and frees memory after
// bursts, until ctx ends. It keeps the heap within the container's limit, or within GOMEMLIMIT
// if that is set.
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

// limitFor returns the soft memory limit for the live bytes, of which steady have been live
// for the whole window. It always leaves some headroom, or the collector would run without
// pause.
func limitFor(live, steady int64) int64 {
	if live > unlimitedAboveLive {
		return math.MaxInt64
	}
	return max(targetLimit, live+max(live/6, steady))
}
