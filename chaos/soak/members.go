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

// failover is how much longer than its timeout a call may take in a cluster.
const failover = 10 * time.Second

// members takes the place of processes in a cluster. Its faults harm one node, and end
// when the cluster has healed. None is on the timeline as a kill, so nothing may be forgotten.
var members = &lane{processes.name, 25 * time.Second, []fault{
	{Kill, 1, healing(killForLong)},
	{Kill, 1, healing(killBriefly)},
	{"SIGSTOP", 1, healing(freezeMember)},
	{"rolling restart", 1, healing(roll)},
	{"disk wiped", 1, healing(wipe)},
	{"partition", 1, healing(partition((*relay.Relay).Hold))},
	{"partition: cannot hear", 1, healing(partition(func(r *relay.Relay) func() { return r.In.Hold() }))},
	{"partition: is not heard", 1, healing(partition(func(r *relay.Relay) func() { return r.Out.Hold() }))},
}}

var growth = &fault{"node added", 1, healing(func(ctx context.Context, t target) error {
	if err := t.fleet.grow(ctx, 1); err != nil {
		return checks.Balanced.Broken("%v", err)
	}
	return nil
})}

func healing(harm func(context.Context, target) error) func(context.Context, target) error {
	return func(ctx context.Context, t target) error {
		if err := harm(ctx, t); err != nil {
			return err
		}
		return t.awaitHealth(ctx)
	}
}

// withdraw does something to a node's process while new clients go to the others.
func (t target) withdraw(do func(*process.Server) error) error {
	t.away.Store(true)
	defer t.away.Store(false)
	return t.judged(checks.Alive, 1, t.control(do))
}

// killBriefly brings the node back before the others have missed it.
func killBriefly(ctx context.Context, t target) error {
	return t.withdraw(func(*process.Server) error { return t.restart(ctx) })
}

// killForLong also deletes a trace while the node is down, which must leave its disk once it is back.
func killForLong(ctx context.Context, t target) error {
	m, err := t.writeMarked(ctx, t.rude())
	if err != nil {
		return err
	}
	return t.withdraw(func(server *process.Server) error {
		server.Kill()
		t.check(t.doWithout(ctx))
		t.check(t.deleteMarked(ctx, m, byUserID, " while a node was down"))
		return t.restart(ctx)
	})
}

func freezeMember(ctx context.Context, t target) error {
	return t.withdraw(func(server *process.Server) error {
		if err := server.Pause(); err != nil {
			return err
		}
		defer t.begin(&t.excuses.Freezes)()
		t.check(t.doWithout(ctx))
		return cmp.Or(server.Ended(), server.Resume())
	})
}

// roll waits only for /readyz between nodes, as an operator would.
func roll(ctx context.Context, t target) error {
	for _, t.node = range t.fleet.all() {
		if err := t.withdraw(func(*process.Server) error { return t.stopAndStart(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func wipe(ctx context.Context, t target) error {
	return t.withdraw(func(server *process.Server) error {
		if err := server.Wipe(); err != nil {
			return err
		}
		return t.restart(ctx)
	})
}

// partition leaves the node its clients. What was held arrives late, as after a real one.
func partition(hold func(*relay.Relay) (release func())) func(context.Context, target) error {
	return func(ctx context.Context, t target) error {
		defer hold(t.peers)()
		// It is asked about every tenant at once, while it still believes that it owns some.
		calls := make([]checks.Call, len(t.standing))
		var asking sync.WaitGroup
		for n, tenant := range t.standing {
			asking.Go(func() { calls[n] = t.askNode(t.node, "GET /admin/projects/"+tenant.id).Call })
		}
		err := t.doWithout(ctx)
		asking.Wait()
		return errors.Join(err, t.judged(checks.Fenced, len(calls), checks.Minority(calls)))
	}
}

// doWithout lasts for the fault's length, or until the other nodes serve every shard if that is later.
func (t target) doWithout(ctx context.Context) error {
	began := t.now()
	for _, other := range t.others() {
		for t.askNode(other, "GET /admin/status").Answer != checks.OK { // It needs an answer from every shard.
			if err := checks.Failover(t.since(began), t.timeline()); err != nil {
				return fmt.Errorf("%w: %s", err, t.askNode(other, "GET /admin/cluster").Reply)
			}
			if !pause(ctx, 500*time.Millisecond) {
				return context.Cause(ctx)
			}
		}
	}
	t.locked(func() { t.found.Failovers = append(t.found.Failovers, (t.now() - began).Seconds()) })
	pause(ctx, began+t.length-t.now())
	return t.judged(checks.Available, 1, nil)
}

// others returns the nodes that the fault spares.
func (t target) others() []*node {
	return slices.DeleteFunc(t.fleet.all(), func(n *node) bool { return n == t.node })
}

// askNode makes an admin request of one node, round its relay.
func (r *run) askNode(n *node, route string) reply {
	return r.observe(checks.Call{Name: route}, func() (string, error) {
		return fetch(client.Endpoint{Addr: n.server.Addr, Key: r.fleet.adminToken}, route, nil)
	})
}
