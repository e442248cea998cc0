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

// clusterFaults takes the place of processes in a cluster. Its faults harm one node, and end
// when the cluster has healed. None is on the timeline as a kill, so nothing may be forgotten.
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

var addNodeFault = &fault{"node added", 1, thenAwaitHealth(func(ctx context.Context, t faultTarget) error {
	if err := t.deployment.addClusterNodes(ctx, 1); err != nil {
		return checks.ClusterRebalances.Violatedf("%v", err)
	}
	return nil
})}

func thenAwaitHealth(inject func(context.Context, faultTarget) error) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		if err := inject(ctx, t); err != nil {
			return err
		}
		return t.awaitHealth(ctx)
	}
}

// withNodeExcluded does something to a node's process while new clients go to the others.
func (t faultTarget) withNodeExcluded(do func(*process.Server) error) error {
	t.excluded.Store(true)
	defer t.excluded.Store(false)
	return t.countCheck(checks.ServerSurvives, 1, t.withProcess(do))
}

// killBriefly brings the node back before the others have missed it.
func killBriefly(ctx context.Context, t faultTarget) error {
	return t.withNodeExcluded(func(*process.Server) error { return t.restart(ctx) })
}

// killForLong also deletes a trace while the node is down, which must leave its disk once it is back.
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

func freezeClusterNode(ctx context.Context, t faultTarget) error {
	return t.withNodeExcluded(func(server *process.Server) error {
		if err := server.Pause(); err != nil {
			return err
		}
		defer t.beginInterval(&t.faultTimeline.Freezes)()
		t.failOnError(t.awaitFailover(ctx))
		return cmp.Or(server.ExitError(), server.Resume())
	})
}

// rollingRestart waits only for /readyz between nodes, as an operator would.
func rollingRestart(ctx context.Context, t faultTarget) error {
	for _, t.node = range t.deployment.allNodes() {
		if err := t.withNodeExcluded(func(*process.Server) error { return t.stopAndStart(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func wipeDisk(ctx context.Context, t faultTarget) error {
	return t.withNodeExcluded(func(server *process.Server) error {
		if err := server.Wipe(); err != nil {
			return err
		}
		return t.restart(ctx)
	})
}

// partition leaves the node its clients. What was held arrives late, as after a real one.
func partition(hold func(*relay.Relay) (release func())) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		defer hold(t.peerRelay)()
		// It is asked about every tenant at once, while it still believes that it owns some.
		calls := make([]checks.Call, len(t.permanentTenants))
		var requests sync.WaitGroup
		for n, tenant := range t.permanentTenants {
			requests.Go(func() { calls[n] = t.adminRequestTo(t.node, "GET /admin/projects/"+tenant.id).Call })
		}
		err := t.awaitFailover(ctx)
		requests.Wait()
		return errors.Join(err, t.countCheck(checks.MinorityFenced, len(calls), checks.Fencing(calls)))
	}
}

// awaitFailover lasts for the fault's length, or until the other nodes serve every shard if that is later.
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

// otherNodes returns the nodes that the fault spares.
func (t faultTarget) otherNodes() []*node {
	return slices.DeleteFunc(t.deployment.allNodes(), func(n *node) bool { return n == t.node })
}

// adminRequestTo makes an admin request of one node, round its relay.
func (r *run) adminRequestTo(n *node, route string) reply {
	return r.observe(checks.Call{Name: route}, func() (string, error) {
		return fetch(client.Endpoint{Addr: n.server.Addr, Key: r.deployment.adminToken}, route, nil)
	})
}
