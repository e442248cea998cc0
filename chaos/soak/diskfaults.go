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
	briefFullDisk = &fault{"disk full briefly", 1, supervised(fillBriefly)}
	longFullDisk  = &fault{"disk full for long", 1, supervised(fillForLong)}
)

// supervised makes a fault of a function that fills a disk. The fault ends once the servers have recovered.
func supervised(harm func(context.Context, target, *supervisor) error) func(context.Context, target) error {
	return func(ctx context.Context, t target) error {
		t.mu.Lock() // The node's lock, for the supervisor.
		defer t.mu.Unlock()
		if err := t.alive(); err != nil {
			return err
		}
		if t.fleet.tmpfs {
			if err := t.persist(ctx, t.hasBallast); err != nil {
				return err
			}
		}
		t.diskFault.Store(true)
		defer t.diskFault.Store(false)
		defer t.begin(&t.excuses.DiskFaults)()

		s := &supervisor{target: t}
		watching, stop := context.WithCancel(ctx)
		var watchers sync.WaitGroup
		defer watchers.Wait()
		defer stop()
		watchers.Go(func() { t.check(s.watch(watching)) })
		if t.clustered() {
			watchers.Go(func() { t.check(t.probeCluster(watching)) })
		}
		if err := errors.Join(harm(ctx, t, s), s.free()); err != nil {
			return err
		}
		return t.judged(checks.DiskTolerant, 1, t.awaitRecovery(ctx, s))
	}
}

// hasBallast fails until the node has both the files that it gives up on a full disk. It
// writes them soon after it first starts, and again after a disk fault.
func (n *node) hasBallast() error {
	files, err := filepath.Glob(filepath.Join(n.server.Data(), "store", "ballast*"))
	if err == nil && len(files) < 2 {
		return checks.DiskTolerant.Broken("on a small disk, the server keeps only the ballast files %q", files)
	}
	return err
}

// fillBriefly fills the disk for some milliseconds. The node must recover, and then still obey SIGTERM.
func fillBriefly(ctx context.Context, t target, s *supervisor) error {
	if err := s.fill(); err != nil {
		return err
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { t.ingestAtNode(t.rude()) }) // The paced load alone would often miss so short a fault.
	pause(ctx, t.length)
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
func fillForLong(ctx context.Context, t target, s *supervisor) error {
	m, err := t.writeMarked(ctx, t.rude())
	if err != nil {
		return err
	}
	if err := s.fill(); err != nil {
		return err
	}
	pause(ctx, t.length)
	if !t.fleet.tmpfs { // With injected errors no write can succeed, and the free space looks normal.
		return s.terminate()
	}
	if err := t.awaitStrictly(ctx, "on a full disk", func() error { return t.servesOnFullDisk(s, m) }); err != nil {
		return err
	}
	t.expectErasure(m, byTraceID.name+" on a full disk")
	if err := s.terminate(); err != nil {
		return err
	}
	return t.awaitStrictly(ctx, "started on a full disk", func() error {
		_, err := s.ready()
		return err
	})
}

// servesOnFullDisk fails unless the node is ready, its lack of space shows, and a read and the deletion of m succeed.
func (t target) servesOnFullDisk(s *supervisor, m *markedTrace) error {
	if _, err := s.ready(); err != nil {
		return err
	}
	if err := t.showsLowDisk(); err != nil {
		return err
	}
	c := t.caller(m.owner, client.Stateless)
	defer c.hangUp()
	if err := wantAnswer(c.call("search_traces", client.Params{"query": commonWord, "limit": 1}), checks.OK); err != nil {
		return err
	}
	got := t.askNode(t.node, "DELETE "+byTraceID.path(m))
	if got.Answer == checks.HTTP(404) { // An attempt with an unknown answer took effect.
		return nil
	}
	return wantAnswer(got, checks.OK)
}

// showsLowDisk fails unless a single server refuses ingest, or a peer lists the node as short of disk.
func (t target) showsLowDisk() error {
	if !t.clustered() {
		return wantAnswer(t.ingestAtNode(t.rude()), checks.HTTP(503))
	}
	view, err := t.viewFrom(t.others()[0])
	if err != nil {
		return err
	}
	return checks.LowDisk(view, t.name, diskReserve)
}

// awaitRecovery waits until one process of the node has stayed ready and accepted writes for
// long enough that a write which failed earlier would have ended it, and a cluster is healthy.
func (t target) awaitRecovery(ctx context.Context, s *supervisor) error {
	steady := time.Second
	if t.clustered() {
		steady = 4 * time.Second // Peers take three seconds to list a node as down.
	}
	err := t.awaitStrictly(ctx, "with room on the disk again", func() error {
		before, err := s.ready()
		if err != nil {
			return err
		}
		if err := wantAnswer(t.ingestAtNode(t.rude()), checks.OK); err != nil {
			return err
		}
		pause(ctx, steady)
		if t.clustered() {
			view, err := t.viewFrom(t.others()[0])
			if err != nil {
				return err
			}
			if err := checks.Health(view, len(t.fleet.all())); err != nil {
				return err
			}
		}
		after, err := s.ready()
		if err == nil && after != before {
			return checks.DiskTolerant.Broken("the server keeps exiting")
		}
		return err
	})
	if err == nil && t.clustered() {
		_, err = t.compareReplicas(ctx)
	}
	return err
}

// awaitStrictly repeats an attempt like persist, but excuses no time: a server that can
// never start would otherwise be excused for ever.
func (t target) awaitStrictly(ctx context.Context, situation string, attempt func() error) error {
	if err := t.persistOn(ctx, func() checks.Timeline { return checks.Timeline{Slack: t.Slack} }, attempt); err != nil {
		return fmt.Errorf("%s: %w", situation, err)
	}
	return nil
}

// ingestAtNode sends a small trace straight to the node.
func (t target) ingestAtNode(owner tenant) reply {
	s := story{id: t.uniqueTraceID(), workflow: "disk", steps: []string{owner.mark + " wrote this"}}
	return t.sendTo(client.Endpoint{Addr: t.server.Addr, Key: owner.key}, owner, ingestRoute, export(s))
}

func wantAnswer(got reply, want checks.Answer) error {
	if got.Answer != want {
		return checks.DiskTolerant.Broken("%s got %q instead of %q: %.300s", got.Name, got.Answer, want, got.Reply)
	}
	return nil
}
