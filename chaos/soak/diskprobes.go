package soak

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/protocol/wire"
)

// probeCluster compares a node's /readyz with what its peers report, until ctx ends.
func (t target) probeCluster(ctx context.Context) error {
	var probes []checks.Probe
	for pause(ctx, 500*time.Millisecond) {
		probe := checks.Probe{At: t.now(), Node: t.name, Ready: t.server.Ready()}
		for _, other := range t.others() {
			if view, err := t.viewFrom(other); err == nil {
				probe.Views = append(probe.Views, view)
			}
		}
		probes = append(probes, probe)
		timeline := t.timeline()
		err := errors.Join(
			t.judged(checks.Unready, 1, checks.Readiness(probes, timeline)),
			t.judged(checks.Available, 1, checks.Ownership(probes, timeline)),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// viewFrom asks one node, once, for the cluster's status.
func (r *run) viewFrom(n *node) (view checks.Cluster, err error) {
	got := r.askNode(n, "GET /admin/cluster")
	if err = wantAnswer(got, checks.OK); err == nil {
		err = wire.Unmarshal([]byte(got.Reply), &view)
	}
	return view, err
}

// watchFreeSpace records the least free space that any node has outside the faults of its disk.
func (r *run) watchFreeSpace(ctx context.Context) error {
	for pause(ctx, 50*time.Millisecond) {
		for _, n := range r.fleet.all() {
			before := n.diskFault.Load()
			// It fails for a directory that is not there yet, or has just been wiped.
			if free, err := n.server.FreeBytes(); err == nil && !before && !n.diskFault.Load() {
				r.locked(func() { r.found.Disk.Observe(free) })
			}
		}
	}
	return nil
}
