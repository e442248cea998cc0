package soak

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// The disk faults take turns with those of processes, on a single server and in a cluster.
var (
	// The disk faults never overlap with process faults. They apply to a single server and to a cluster.
	briefFullDisk = &fault{"disk full briefly", 1, diskFault(fillBriefly)}
	longFullDisk  = &fault{"disk full for long", 1, diskFault(fillForLong)}
)

// diskFault wraps a function that fills a disk, so that a supervisor restarts the node meanwhile. The
// fault ends once the disk has been freed and the servers have recovered.
func diskFault(inject func(context.Context, faultTarget, *supervisor) error) func(context.Context, faultTarget) error {
	return func(ctx context.Context, t faultTarget) error {
		t.mu.Lock() // The node's lock, for the supervisor.
		defer t.mu.Unlock()
		if err := t.checkAlive(); err != nil {
			return err
		}
		if t.deployment.tmpfs {
			if err := t.retry(ctx, t.checkBallast); err != nil {
				return err
			}
		}
		t.inDiskFault.Store(true)
		defer t.inDiskFault.Store(false)
		defer t.beginInterval(&t.faultTimeline.DiskFaults)()

		s := &supervisor{target: t}
		watching, stop := context.WithCancel(ctx)
		var watchers sync.WaitGroup
		defer watchers.Wait()
		defer stop()
		watchers.Go(func() { t.failOnError(s.watch(watching)) })
		if t.clustered() {
			watchers.Go(func() { t.failOnError(t.probeCluster(watching)) })
		}
		if err := errors.Join(inject(ctx, t, s), s.free()); err != nil {
			return err
		}
		return t.countCheck(checks.FullDiskTolerated, 1, t.awaitRecovery(ctx, s))
	}
}

// checkBallast fails until the node has both ballast files, which it deletes to make room on a full
// disk. It writes them soon after it first starts, and again after a disk fault.
func (n *node) checkBallast() error {
	files, err := filepath.Glob(filepath.Join(n.server.Data(), "store", "ballast*"))
	if err == nil && len(files) < 2 {
		return checks.FullDiskTolerated.Violatedf("on a small disk, the server keeps only the ballast files %q", files)
	}
	return err
}

// fillBriefly fills the disk for some milliseconds. The node must recover, and then still obey SIGTERM.
func fillBriefly(ctx context.Context, t faultTarget, s *supervisor) error {
	if err := s.fill(); err != nil {
		return err
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { t.ingestAtNode(t.misbehavingTenant()) }) // The paced load alone would often miss so short a fault.
	sleep(ctx, t.length)
	if err := s.free(); err != nil {
		return err
	}
	if err := t.awaitRecovery(ctx, s); err != nil {
		return err
	}
	return s.terminate()
}

// fillForLong keeps the disk full for the fault's length, and then sends SIGTERM. On a tmpfs,
// the node must first serve reads and deletes, and afterwards start with the disk still full.
func fillForLong(ctx context.Context, t faultTarget, s *supervisor) error {
	m, err := t.writeMarked(ctx, t.misbehavingTenant())
	if err != nil {
		return err
	}
	if err := s.fill(); err != nil {
		return err
	}
	sleep(ctx, t.length)
	if !t.deployment.tmpfs { // With injected errors no write can succeed, and the free space looks normal.
		return s.terminate()
	}
	if err := t.retryOnWallClock(ctx, "on a full disk", func() error { return t.servesOnFullDisk(s, m) }); err != nil {
		return err
	}
	t.expectErasure(m, byTraceID.name+" on a full disk")
	if err := s.terminate(); err != nil {
		return err
	}
	return t.retryOnWallClock(ctx, "started on a full disk", func() error {
		_, err := s.ready()
		return err
	})
}

// servesOnFullDisk fails unless the node is ready, its lack of space shows, and a read and the deletion of m succeed.
func (t faultTarget) servesOnFullDisk(s *supervisor, m *markedTrace) error {
	if _, err := s.ready(); err != nil {
		return err
	}
	if err := t.showsLowDisk(); err != nil {
		return err
	}
	c := t.newClient(m.owner, client.OpenStateless)
	defer c.closeSession()
	if err := wantOutcome(c.call("search_traces", client.Params{"query": commonWord, "limit": 1}), checks.OK); err != nil {
		return err
	}
	got := t.adminRequestTo(t.node, "DELETE "+byTraceID.path(m))
	if got.Outcome == checks.HTTP(404) { // An attempt with an unknown outcome took effect.
		return nil
	}
	return wantOutcome(got, checks.OK)
}

// showsLowDisk fails unless a single server refuses ingest, or a peer lists the node as short of disk.
func (t faultTarget) showsLowDisk() error {
	if !t.clustered() {
		return wantOutcome(t.ingestAtNode(t.misbehavingTenant()), checks.HTTP(503))
	}
	view, err := t.clusterStatusFrom(t.otherNodes()[0])
	if err != nil {
		return err
	}
	return checks.LowDisk(view, t.name, diskReserve)
}

// awaitRecovery waits until one process of the node has stayed ready and accepted writes for
// long enough that a write which failed earlier would have ended it, and a cluster is healthy.
func (t faultTarget) awaitRecovery(ctx context.Context, s *supervisor) error {
	steady := time.Second
	if t.clustered() {
		steady = 4 * time.Second // Peers take three seconds to list a node as down.
	}
	err := t.retryOnWallClock(ctx, "with room on the disk again", func() error {
		before, err := s.ready()
		if err != nil {
			return err
		}
		if err := wantOutcome(t.ingestAtNode(t.misbehavingTenant()), checks.OK); err != nil {
			return err
		}
		sleep(ctx, steady)
		if t.clustered() {
			view, err := t.clusterStatusFrom(t.otherNodes()[0])
			if err != nil {
				return err
			}
			if err := checks.Health(view, len(t.deployment.allNodes())); err != nil {
				return err
			}
		}
		after, err := s.ready()
		if err == nil && after != before {
			return checks.FullDiskTolerated.Violatedf("the server keeps exiting")
		}
		return err
	})
	if err == nil && t.clustered() {
		_, err = t.compareReplicas(ctx)
	}
	return err
}

// retryOnWallClock repeats an attempt like retry, but outages count towards the timeout. Otherwise a
// server that can never start would be waited for indefinitely.
func (t faultTarget) retryOnWallClock(ctx context.Context, situation string, attempt func() error) error {
	if err := t.retryWithTimeline(ctx, func() checks.Timeline { return checks.Timeline{Slack: t.Slack} }, attempt); err != nil {
		return fmt.Errorf("%s: %w", situation, err)
	}
	return nil
}

// ingestAtNode sends a small trace straight to the node.
func (t faultTarget) ingestAtNode(owner tenant) reply {
	s := testTrace{id: t.uniqueTraceID(), workflow: "disk", steps: []string{owner.marker + " wrote this"}}
	return t.sendTo(client.Endpoint{Addr: t.server.Addr, Key: owner.key}, owner, ingestRoute, otlpExport(s))
}

// wantOutcome returns a violation of checks.FullDiskTolerated unless the reply has the wanted outcome.
func wantOutcome(got reply, want checks.Outcome) error {
	if got.Outcome != want {
		return checks.FullDiskTolerated.Violatedf("%s got %q instead of %q: %.300s", got.Name, got.Outcome, want, got.Reply)
	}
	return nil
}
