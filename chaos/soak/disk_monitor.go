package soak

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/protocol/wire"
)

// probeCluster compares a node's /readyz with what its peers report, until ctx ends.
func (t faultTarget) probeCluster(ctx context.Context) error {
	var probes []checks.ReadinessProbe
	for sleep(ctx, 500*time.Millisecond) {
		probe := checks.ReadinessProbe{At: t.now(), Node: t.name, Ready: t.server.Ready()}
		for _, other := range t.otherNodes() {
			if view, err := t.clusterStatusFrom(other); err == nil {
				probe.PeerStatuses = append(probe.PeerStatuses, view)
			}
		}
		probes = append(probes, probe)
		timeline := t.timeline()
		err := errors.Join(
			t.countCheck(checks.FailureReported, 1, checks.Readiness(probes, timeline)),
			t.countCheck(checks.MajorityAvailable, 1, checks.Ownership(probes, timeline)),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// clusterStatusFrom asks one node, once, for the cluster's status.
func (r *run) clusterStatusFrom(n *node) (view checks.ClusterStatus, err error) {
	got := r.adminRequestTo(n, "GET /admin/cluster")
	if err = wantOutcome(got, checks.OK); err == nil {
		err = wire.Unmarshal([]byte(got.Reply), &view)
	}
	return view, err
}

// watchFreeSpace records the least free space that any node has outside the faults of its disk.
func (r *run) watchFreeSpace(ctx context.Context) error {
	for sleep(ctx, 50*time.Millisecond) {
		for _, n := range r.deployment.allNodes() {
			before := n.inDiskFault.Load()
			// It fails for a directory that is not there yet, or has just been wiped.
			if free, err := n.server.FreeBytes(); err == nil && !before && !n.inDiskFault.Load() {
				r.locked(func() { r.report.Disk.Observe(free) })
			}
		}
	}
	return nil
}
