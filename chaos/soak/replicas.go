package soak

import (
	"context"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/protocol/wire"
)

// clusterStatus fetches the cluster's status from any node, with retries. query is appended to the
// path.
func (r *run) clusterStatus(ctx context.Context, query string) (cluster checks.ClusterStatus, err error) {
	got, err := r.mustAdminRequest(ctx, "GET /admin/cluster"+query, nil)
	if err == nil {
		err = wire.Unmarshal([]byte(got.Reply), &cluster)
	}
	return cluster, err
}

// awaitHealth waits until the cluster is healthy, so that the next fault may begin, and then compares
// the replicas under load.
func (r *run) awaitHealth(ctx context.Context) error {
	err := r.retry(ctx, func() error {
		cluster, err := r.clusterStatus(ctx, "")
		if err != nil {
			return err
		}
		return checks.Health(cluster, len(r.deployment.allNodes()))
	})
	if err := r.countCheck(checks.ClusterRebalances, 1, err); err != nil {
		return err
	}
	_, err = r.compareReplicas(ctx)
	return err
}

// compareReplicas checks that replicas at the same log position have the same digest. The first
// difference ends the run, since waiting might let a fresh copy hide it.
func (r *run) compareReplicas(ctx context.Context) (checks.ClusterStatus, error) {
	cluster, err := r.clusterStatus(ctx, "?digests=true")
	if err == nil {
		err = r.countCheck(checks.ReplicasIdentical, len(cluster.Shards), checks.ReplicaAgreement(cluster))
	}
	r.failOnError(err)
	return cluster, err
}

// awaitConvergence waits until the shards are spread evenly and all their replicas are identical. The
// load must have stopped. Shards move one at a time, so the timeout starts again whenever the balance
// improves.
func (r *run) awaitConvergence(ctx context.Context) error {
	for best := checks.MaxImbalance; best > 0; {
		err := r.retry(ctx, func() error {
			cluster, err := r.clusterStatus(ctx, "")
			if err == nil {
				best, err = checks.Rebalancing(cluster, best)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return r.retry(ctx, func() error {
		sleep(ctx, 500*time.Millisecond)
		cluster, err := r.compareReplicas(ctx)
		if err != nil {
			return err
		}
		return checks.Convergence(cluster)
	})
}
