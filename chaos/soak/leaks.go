package soak

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/report"
)

// measureBaseline returns the idle servers' resource usage between the two phases. It first restarts a
// single server, or waits for a cluster to converge, so that no work is left from the faults.
func (r *run) measureBaseline(ctx context.Context) (baseline checks.ResourceUsage, err error) {
	if r.clustered() {
		err = r.awaitConvergence(ctx)
	} else {
		end := r.beginInterval(&r.faultTimeline.NodeFaults)
		err = terminate(ctx, faultTarget{run: r, node: r.deployment.allNodes()[0]})
		end()
	}
	if err != nil {
		return baseline, err
	}
	// A project starts its workers, and loads its index, when it is first used.
	for _, t := range r.permanentTenants {
		c := r.newClient(t, client.OpenStateless)
		_, err := c.callUntilDefinite(ctx, "search_traces", client.Params{"query": commonWord, "limit": 1})
		c.closeSession()
		if err != nil {
			return baseline, err
		}
	}
	// The measurement with the fewest goroutines is the one least disturbed by work left from the faults.
	for attempt := range 4 {
		sleep(ctx, 500*time.Millisecond)
		used, err := r.resourceUsage(ctx)
		if err != nil {
			return baseline, err
		}
		if attempt == 0 || used.Goroutines <= baseline.Goroutines {
			baseline = used
		}
	}
	return baseline, nil
}

// checkLeaks fails unless resource usage returns to the baseline. It retries, to give abandoned
// sessions and background work time to end.
func (r *run) checkLeaks(ctx context.Context, idle *report.IdleUsage) error {
	return r.countCheck(checks.NoLeaks, 1, r.retry(ctx, func() (err error) {
		sleep(ctx, 500*time.Millisecond)
		if idle.After, err = r.resourceUsage(ctx); err != nil {
			return err
		}
		return checks.Leaks(idle.Before, idle.After)
	}))
}

// resourceUsage measures all the nodes and returns the sum, since a shard's resources move with it to
// each new owner.
func (r *run) resourceUsage(ctx context.Context) (used checks.ResourceUsage, err error) {
	status, err := r.mustAdminRequest(ctx, "GET /admin/status", nil)
	used.Sessions, used.Calls = int(status.get("sessions").Int()), int(status.get("calls_in_flight").Int())
	for _, n := range r.deployment.allNodes() {
		profile := func(name string) string {
			body, failure := fetch(client.Endpoint{Addr: n.server.Addr, Key: r.deployment.adminToken}, "GET /debug/pprof/"+name, nil)
			err = errors.Join(err, failure)
			return body
		}
		used.Goroutines += busyGoroutines(profile("goroutine?debug=1"))
		profile("heap?gc=1") // It takes two collections to empty a sync.Pool.
		used.Heap += heapOutsideStore(profile("heap?gc=1&debug=1"))
		err = errors.Join(err, n.withProcess(func(server *process.Server) error {
			open, err := server.Descriptors()
			used.Descriptors += len(slices.DeleteFunc(open, func(name string) bool {
				return strings.HasPrefix(name, filepath.Join(server.Data(), "store")) || strings.HasPrefix(name, filepath.Join(server.Data(), "cluster"))
			}))
			return err
		}))
	}
	return used, err
}

// profileRecords splits a pprof profile in text form into its records, each of which is some counts
// and a stack.
func profileRecords(profile string) []string {
	_, body, _ := strings.Cut(profile, "\n")
	return strings.Split(body, "\n\n")
}

// busyGoroutines counts the goroutines in a profile, except the idle workers that fasthttp keeps for
// up to 20 seconds between connections.
func busyGoroutines(profile string) (total int) {
	for _, record := range profileRecords(profile) {
		var count int
		pooled := strings.Contains(record, "workerFunc") && !strings.Contains(record, "serveConn")
		if _, err := fmt.Sscanf(record, "%d @", &count); err == nil && !pooled {
			total += count
		}
	}
	return total
}

// boundedAllocations matches what grows on first use, and only so far: Pebble's block cache and
// memtables, which are on Go's heap without cgo, a zstd coder for each core, and the
// caches of a cluster's logs.
var boundedAllocations = regexp.MustCompile(`pebble/v2/internal/|compress/zstd\.|server\.\(\*msgBlock\)`)

// heapOutsideStore estimates the live bytes in a heap profile, except boundedAllocations. It scales
// the samples as pprof does.
func heapOutsideStore(profile string) int {
	const bytesPerSample = 512 << 10
	var total float64
	for _, record := range profileRecords(profile) {
		var objects, size float64
		if _, err := fmt.Sscanf(record, "%g: %g", &objects, &size); err == nil && objects > 0 && !boundedAllocations.MatchString(record) {
			total += size / (1 - math.Exp(-size/objects/bytesPerSample))
		}
	}
	return int(total)
}
