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

// beginAfresh notes what the servers hold once they have nothing left to do from the storm.
func (r *run) beginAfresh(ctx context.Context) (least checks.Holdings, err error) {
	if r.clustered() {
		err = r.awaitConvergence(ctx)
	} else {
		end := r.begin(&r.excuses.NodeFaults)
		err = terminate(ctx, target{run: r, node: r.fleet.all()[0]})
		end()
	}
	if err != nil {
		return least, err
	}
	// A project starts its workers, and loads its index, when it is first used.
	for _, t := range r.standing {
		c := r.caller(t, client.Stateless)
		_, err := c.learn(ctx, "search_traces", client.Params{"query": commonWord, "limit": 1})
		if c.hangUp(); err != nil {
			return least, err
		}
	}
	// The look with the fewest goroutines is the one least disturbed by work left from the storm.
	for look := range 4 {
		pause(ctx, 500*time.Millisecond)
		held, err := r.holdings(ctx)
		if err != nil {
			return least, err
		}
		if look == 0 || held.Goroutines <= least.Goroutines {
			least = held
		}
	}
	return least, nil
}

// awaitRest gives abandoned sessions and background work time to end.
func (r *run) awaitRest(ctx context.Context, rest *report.Rest) error {
	return r.judged(checks.Tidy, 1, r.persist(ctx, func() (err error) {
		pause(ctx, 500*time.Millisecond)
		if rest.After, err = r.holdings(ctx); err != nil {
			return err
		}
		return checks.Leaks(rest.Before, rest.After)
	}))
}

// holdings are those of all the nodes together, since a shard takes its share to each new owner.
func (r *run) holdings(ctx context.Context) (held checks.Holdings, err error) {
	status, err := r.administer(ctx, "GET /admin/status", nil)
	held.Sessions, held.Calls = int(status.get("sessions").Int()), int(status.get("calls_in_flight").Int())
	for _, n := range r.fleet.all() {
		profile := func(name string) string {
			body, failure := fetch(client.Endpoint{Addr: n.server.Addr, Key: r.fleet.adminToken}, "GET /debug/pprof/"+name, nil)
			err = errors.Join(err, failure)
			return body
		}
		held.Goroutines += busyGoroutines(profile("goroutine?debug=1"))
		profile("heap?gc=1") // It takes two collections to empty a sync.Pool.
		held.Heap += heapOutsideStore(profile("heap?gc=1&debug=1"))
		err = errors.Join(err, n.control(func(server *process.Server) error {
			open, err := server.Descriptors()
			held.Descriptors += len(slices.DeleteFunc(open, func(name string) bool {
				return strings.HasPrefix(name, filepath.Join(server.Data(), "store")) || strings.HasPrefix(name, filepath.Join(server.Data(), "cluster"))
			}))
			return err
		}))
	}
	return held, err
}

// records returns each stack of a profile in text form, beginning with its figures.
func records(profile string) []string {
	_, body, _ := strings.Cut(profile, "\n")
	return strings.Split(body, "\n\n")
}

// busyGoroutines leaves out the workers that fasthttp keeps for up to 20 seconds between connections.
func busyGoroutines(profile string) (total int) {
	for _, record := range records(profile) {
		var count int
		pooled := strings.Contains(record, "workerFunc") && !strings.Contains(record, "serveConn")
		if _, err := fmt.Sscanf(record, "%d @", &count); err == nil && !pooled {
			total += count
		}
	}
	return total
}

// fixedSize matches what grows on first use, and only so far: Pebble's block cache and
// memtables, which are on Go's heap without cgo, a zstd coder for each core, and the
// caches of a cluster's logs.
var fixedSize = regexp.MustCompile(`pebble/v2/internal/|compress/zstd\.|server\.\(\*msgBlock\)`)

// heapOutsideStore scales a heap profile's samples as pprof does.
func heapOutsideStore(profile string) int {
	const bytesPerSample = 512 << 10
	var total float64
	for _, record := range records(profile) {
		var objects, size float64
		if _, err := fmt.Sscanf(record, "%g: %g", &objects, &size); err == nil && objects > 0 && !fixedSize.MatchString(record) {
			total += size / (1 - math.Exp(-size/objects/bytesPerSample))
		}
	}
	return int(total)
}
