package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/relay"
)

// failoverAllowance is how much longer than its timeout a call may take in a cluster.
const failoverAllowance = 10 * time.Second

// clusterFaults replaces processFaults in a cluster. Each fault affects one node, and ends when the
// cluster is healthy again. None is recorded as a kill, so a cluster may forget no session or debit.
var clusterFaults = &faultGroup{processFaults.name, 25 * time.Second, []fault{
	{KillFaultName, 1, thenAwaitHealth(killForLong)},
	{KillFaultName, 1, thenAwaitHealth(killBriefly)},
	{"SIGSTOP", 1, thenAwaitHealth(freezeClusterNode)},
	{"rolling restart", 1, thenAwaitHealth(rollingRestart)},
	{"disk wiped", 1, thenAwaitHealth(wipeDisk)},
	{"partition", 1, thenAwaitHealth(partition((*relay.Relay).Hold))},
	{"partition: cannot hear", 1, thenAwaitHealth(partition(func(r *relay.Relay) func() { return r.In.Hold() }))},
	{"partition: is not heard", 1, thenAwaitHealth(partition(func(r *relay.Relay) func() { return r.Out.Hold() }))},
}}

// addNodeFault adds a node to the cluster.
var addNodeFault = &fault{"node added", 1, thenAwaitHealth(func(ctx context.Context, t faultTarget) error {
	if err := t.deployment.addClusterNodes(ctx, 1); err != nil {
		return checks.ClusterRebalances.Violatedf("%v", err)
	}
	return nil
})}

// thenAwaitHealth wraps a fault so that it ends only when the cluster is healthy again.
func thenAwaitHealth(inject func(context.Context, faultTarget) error) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		if err := inject(ctx, t); err != nil {
			return err
		}
		return t.awaitHealth(ctx)
	}
}

// withNodeExcluded runs do on the node's process while new clients go to the other nodes.
func (t faultTarget) withNodeExcluded(do func(*process.Server) error) error {
	t.excluded.Store(true)
	defer t.excluded.Store(false)
	return t.countCheck(checks.ServerSurvives, 1, t.withProcess(do))
}

// killBriefly kills the node and restarts it before its peers notice.
func killBriefly(ctx context.Context, t faultTarget) error {
	return t.withNodeExcluded(func(*process.Server) error { return t.restart(ctx) })
}

// killForLong kills the node and restarts it after the failover. Meanwhile it deletes a trace, which
// must leave the node's disk once it is back.
func killForLong(ctx context.Context, t faultTarget) error {
	m, err := t.writeMarked(ctx, t.misbehavingTenant())
	if err != nil {
		return err
	}
	return t.withNodeExcluded(func(server *process.Server) error {
		server.Kill()
		t.failOnError(t.awaitFailover(ctx))
		t.failOnError(t.deleteMarked(ctx, m, byUserID, " while a node was down"))
		return t.restart(ctx)
	})
}

// freezeClusterNode suspends the node with SIGSTOP until after the failover. When it wakes, requests
// with keys that were deleted meanwhile are waiting for it.
func freezeClusterNode(ctx context.Context, t faultTarget) error {
	keys, err := t.newSpareKeys(ctx)
	if err != nil {
		return err
	}
	return t.withNodeExcluded(func(server *process.Server) error {
		if err := server.Pause(); err != nil {
			return err
		}
		defer t.beginInterval(&t.faultTimeline.Freezes)()
		t.failOnError(t.awaitFailover(ctx))
		check := t.useDeletedKeys(keys)
		sleep(ctx, 50*time.Millisecond)
		err := cmp.Or(server.ExitError(), server.Resume())
		t.failOnError(check())
		return err
	})
}

// rollingRestart restarts each node in turn. It waits only for /readyz between nodes, as an operator
// would.
func rollingRestart(ctx context.Context, t faultTarget) error {
	for _, t.node = range t.deployment.allNodes() {
		if err := t.withNodeExcluded(func(*process.Server) error { return t.stopAndStart(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

// wipeDisk kills the node, deletes its data and starts it again.
func wipeDisk(ctx context.Context, t faultTarget) error {
	return t.withNodeExcluded(func(server *process.Server) error {
		if err := server.Wipe(); err != nil {
			return err
		}
		return t.restart(ctx)
	})
}

// partition returns a fault that holds the traffic between a node and its peers. Clients still reach
// the node. The held bytes arrive late, as after a real partition.
func partition(hold func(*relay.Relay) (release func())) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		keys, err := t.newSpareKeys(ctx)
		if err != nil {
			return err
		}
		defer hold(t.peerRelay)()
		// It is asked about every tenant as its leases end, while it still believes that it owns some.
		calls := make([]checks.Call, len(t.permanentTenants))
		var requests sync.WaitGroup
		for n, tenant := range t.permanentTenants {
			requests.Go(func() {
				sleep(ctx, leaseAllowance)
				calls[n] = t.adminRequestTo(t.node, "GET /admin/projects/"+tenant.id).Call
			})
		}
		err = errors.Join(t.awaitFailover(ctx), t.useDeletedKeys(keys)())
		requests.Wait()
		return errors.Join(err, t.countCheck(checks.MinorityFenced, len(calls), checks.Fencing(calls)))
	}
}

// awaitFailover waits until the other nodes serve every shard, and records how long that took. It then
// waits out the rest of the fault's length.
func (t faultTarget) awaitFailover(ctx context.Context) error {
	began := t.now()
	for _, other := range t.otherNodes() {
		for t.adminRequestTo(other, "GET /admin/status").Outcome != checks.OK { // It needs an answer from every shard.
			if err := checks.Failover(t.since(began), t.timeline()); err != nil {
				return fmt.Errorf("%w: %s", err, t.adminRequestTo(other, "GET /admin/cluster").Reply)
			}
			if !sleep(ctx, 500*time.Millisecond) {
				return context.Cause(ctx)
			}
		}
	}
	t.locked(func() { t.report.Failovers = append(t.report.Failovers, (t.now() - began).Seconds()) })
	sleep(ctx, began+t.length-t.now())
	return t.countCheck(checks.MajorityAvailable, 1, nil)
}

// otherNodes returns every node but the target.
func (t faultTarget) otherNodes() []*node {
	return slices.DeleteFunc(t.deployment.allNodes(), func(n *node) bool { return n == t.node })
}

// adminRequestTo sends an admin request straight to one node, bypassing its relay.
func (r *run) adminRequestTo(n *node, route string) reply {
	return r.observe(checks.Call{Name: route}, func() (string, error) {
		return fetch(client.Endpoint{Addr: n.server.Addr, Key: r.deployment.adminToken}, route, nil)
	})
}
