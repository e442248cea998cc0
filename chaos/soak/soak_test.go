package soak

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"testing"
	"time"
)

func planned(seed uint64, duration time.Duration, clustered bool) (schedule []string, counts map[string]int) {
	faultPhase, last := planPhases(rand.New(rand.NewPCG(seed, 0)), duration, clustered)
	counts = map[string]int{}
	for _, g := range append([]*faultGroup{processFaults, clusterFaults, receiverFaults}, sharedFaultGroups...) {
		for _, next := range slices.Concat(faultPhase.injections[g], last.injections[g]) {
			schedule = append(schedule, fmt.Sprint(next.name, next.at, next.length))
			counts[next.name]++
		}
	}
	return schedule, counts
}

func TestTheSeedFixesTheSchedule(t *testing.T) {
	first, _ := planned(1, time.Minute, false)
	again, _ := planned(1, time.Minute, false)
	other, _ := planned(2, time.Minute, false)
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("seed 1 gave %v and %v, and seed 2 %v", first, again, other)
	}
}

func TestAShortRunHasEveryFaultAndHalfAnHourHasOver200Kills(t *testing.T) {
	for seed := range uint64(20) {
		_, counts := planned(seed, MinDuration, false)
		for _, g := range append([]*faultGroup{processFaults, receiverFaults}, sharedFaultGroups...) {
			for _, f := range g.faults {
				if counts[f.name] == 0 {
					t.Errorf("seed %d has no %s", seed, f.name)
				}
			}
		}
		_, counts = planned(seed, 30*time.Minute, false)
		if counts[KillFaultName] <= 200 {
			t.Errorf("seed %d has %d kills", seed, counts[KillFaultName])
		}
	}
}

func TestAClusterGrowsOnceAndTwentyMinutesHarmItsNodesOver30Times(t *testing.T) {
	for seed := range uint64(20) {
		_, short := planned(seed, minDurationToAddNode, true)
		_, long := planned(seed, 20*time.Minute, true)
		nodeFaults := 0
		for _, f := range clusterFaults.faults {
			nodeFaults += long[f.name]
			if short[f.name] == 0 {
				t.Errorf("seed %d has no %s", seed, f.name)
			}
		}
		if nodeFaults <= 30 || short[addNodeFault.name] != 1 || long[addNodeFault.name] != 1 {
			t.Errorf("seed %d has %v, and in a short run %v", seed, long, short)
		}
	}
}

func TestEveryRunFillsADiskBrieflyAndForLong(t *testing.T) {
	for seed := range uint64(20) {
		for duration, want := range map[time.Duration]int{MinDuration: 1, time.Minute: 1, 20 * time.Minute: 4} {
			for _, clustered := range []bool{false, true} {
				if _, counts := planned(seed, duration, clustered); counts[briefFullDisk.name] != want || counts[longFullDisk.name] != want {
					t.Errorf("seed %d has %v in %v", seed, counts, duration)
				}
			}
		}
	}
}

func TestProfilesShowLeakedGoroutinesAndMemory(t *testing.T) {
	read := func(name string) string {
		runtime.GC()
		var text bytes.Buffer
		if err := pprof.Lookup(name).WriteTo(&text, 1); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	goroutines, heap := busyGoroutines(read("goroutine")), heapOutsideStore(read("heap"))
	leaked := make([][]byte, 16<<10)
	for n := range leaked {
		leaked[n] = make([]byte, 4<<10)
	}
	for range 10 {
		go func() { <-t.Context().Done() }()
	}
	if more := busyGoroutines(read("goroutine")) - goroutines; more != 10 {
		t.Errorf("%d more goroutines, want 10", more)
	}
	if more := (heapOutsideStore(read("heap")) - heap) >> 20; more < 32 || more > 128 {
		t.Errorf("%d MiB more, want about 64", more)
	}
	runtime.KeepAlive(leaked)
}
