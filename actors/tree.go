package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// The limits that stand in for zeros in a Config.
const (
	DefaultProjectSessions = 128
	DefaultOrgSessions     = 256
	DefaultCallsPerMinute  = 60
	DefaultIdleTimeout     = 10 * time.Minute
	DefaultCallTimeout     = 15 * time.Second
)

// Config is what a Tree is made of. An organization's or a project's own limits
// override those here.
type Config struct {
	ProjectSessions int
	OrgSessions     int
	CallsPerMinute  int
	IdleTimeout     time.Duration
	CallTimeout     time.Duration

	Catalog  *tools.Catalog
	Services *workspace.Services
	// Workers gives a project's background jobs, without I/O. It may be nil.
	Workers func(*workspace.Workspace) []workspace.Worker
	// CloseStream ends a client's stream. Actors call it concurrently, so it must not
	// block or call the tree.
	CloseStream func(StreamID)
	// Part limits the tree to some shards, as on a node of a cluster. Its streams are
	// then taken to outlive it: they are stored, and not closed when it stops. Nil is
	// every shard.
	Part []ident.Shard
	// System may be shared by several trees. If it is nil, the tree makes its own.
	System *System
	// Log may be nil.
	Log *slog.Logger
}

// Tree is the running actors of some shards. It is safe for concurrent use.
type Tree struct {
	config    Config
	directory *directory.Directory
	system    *System
	shards    []*shardRef
	byNumber  [ident.Shards]*shardRef // Nil outside the part.
	scheduler actorRef

	started   time.Time
	startedAt wire.Time
	draining  atomic.Bool

	// life ends at Stop.
	life      context.Context
	end       context.CancelFunc
	leavePool func()
}

// New starts the tree, with the sessions and budgets that the store remembers.
func New(config Config) (*Tree, error) {
	config.ProjectSessions = cmp.Or(config.ProjectSessions, DefaultProjectSessions)
	config.OrgSessions = cmp.Or(config.OrgSessions, DefaultOrgSessions)
	config.CallsPerMinute = cmp.Or(config.CallsPerMinute, DefaultCallsPerMinute)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	config.CallTimeout = cmp.Or(config.CallTimeout, DefaultCallTimeout)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.System == nil {
		config.System = NewSystem(config.Log)
	}
	t := &Tree{config: config, directory: config.Services.Directory, system: config.System, started: time.Now()}
	t.startedAt = wire.At(t.started)
	t.life, t.end = context.WithCancel(context.Background())
	t.system.pool.addTrees(1)
	t.leavePool = sync.OnceFunc(func() { t.system.pool.addTrees(-1) })
	part := config.Part
	if part == nil {
		part = ident.AllShards()
	}
	for _, id := range part {
		t.byNumber[id] = spawnShard(t, id)
		t.shards = append(t.shards, t.byNumber[id])
	}
	t.scheduler = spawnScheduler(t)
	t.directory.Watch(t.onChange)
	if err := t.eachShard(t.restore); err != nil {
		return nil, errors.Join(fmt.Errorf("restore sessions: %w", err), t.Stop(context.Background()))
	}
	t.tell(t.scheduler.pid, tick{})
	return t, nil
}

// Draining reports whether the tree refuses new work.
func (t *Tree) Draining() bool { return t.draining.Load() }

// Drain refuses new work with ErrDraining, and waits for running calls until ctx ends.
func (t *Tree) Drain(ctx context.Context) {
	t.draining.Store(true)
	for _, s := range t.shards {
		for _, p := range s.projects.values() {
			idle := awaitIdle{newReply[done]()}
			t.tell(p.pid, idle)
			select {
			case <-idle.reply:
			case <-p.stopped:
			case <-ctx.Done():
			}
		}
	}
}

// Disconnect ends all that a client is waiting on: it cancels the calls that remain, and
// closes every stream. The sessions stay open. It follows Drain.
func (t *Tree) Disconnect() { _ = t.eachShard(t.disconnectShard) } // Stop reports a failure.

func (t *Tree) disconnectShard(s *shardRef) (err error) {
	for _, p := range s.projects.values() {
		t.tell(p.pid, interruptCalls{})
	}
	for _, session := range s.sessions.values() {
		failure := retry(func() error {
			m := disconnect{newReply[done]()}
			_, err := askSession(t, session, m, m.reply)
			return err
		})
		if !errors.Is(failure, ErrNoSession) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// Stop cancels whatever still runs, stores the sessions and budgets, and waits
// for every actor to end. Once it has returned nil, the store may be closed.
func (t *Tree) Stop(ctx context.Context) error {
	defer t.leavePool()
	t.draining.Store(true)
	t.end()
	t.tell(t.scheduler.pid, stop{})
	<-t.scheduler.stopped
	return t.eachShard(func(s *shardRef) error {
		err := errors.Join(t.disconnectShard(s), s.writer.close(context.WithoutCancel(ctx)))
		t.tell(s.pid, stop{})
		select {
		case <-s.stopped:
			return err
		case <-ctx.Done():
			return errors.Join(err, fmt.Errorf("shard %d still has work running: %w", s.id, ctx.Err()))
		}
	})
}

// Flush stores every change to sessions and budgets that was made before the call.
func (t *Tree) Flush(ctx context.Context) (err error) {
	for _, s := range t.shards {
		err = errors.Join(err, s.writer.flush(ctx))
	}
	return err
}

// NeedsFlush reports whether a tree in a cluster has opened, changed or closed a session since its
// last Flush, or admitted a call that no stored reservation covers.
func (t *Tree) NeedsFlush() bool {
	return slices.ContainsFunc(t.shards, func(s *shardRef) bool { return s.writer.required.Load() != s.writer.flushed.Load() })
}

func (t *Tree) eachShard(do func(*shardRef) error) error {
	var group errgroup.Group
	for _, s := range t.shards {
		group.Go(func() error { return do(s) })
	}
	return group.Wait()
}

func (t *Tree) shardOf(id ident.ID) *shardRef { return t.byNumber[(id.Slot() % ident.Slots).Shard()] }

// project returns a running project, and starts it and its organization if need be.
func (t *Tree) project(record *directory.Project) (*projectRef, error) {
	s := t.shardOf(record.ID)
	for {
		if p := s.projects.get(record.ID); p != nil {
			return p, nil
		}
		findOrg := startOrganization{newReply[actorRef](), record.Org}
		org, err := ask(t, s.actorRef, findOrg, findOrg.reply)
		if errors.Is(err, errStopped) {
			return nil, ErrDraining
		} else if err != nil {
			return nil, err
		}
		findProject := startProject{newReply[*projectRef](), record.ID}
		if p, err := ask(t, org, findProject, findProject.reply); !errors.Is(err, errStopped) {
			return p, err
		}
	}
}

// inProject calls use with the running project. If that was just stopping for lack of
// use, it calls use again with the next.
func (t *Tree) inProject(record *directory.Project, use func(*projectRef) error) error {
	for {
		p, err := t.project(record)
		if err != nil {
			return err
		}
		if err = use(p); !errors.Is(err, errStopped) {
			return err
		}
		<-p.stopped
	}
}

// tell sends a message without waiting. One to an actor that has stopped is dropped.
func (t *Tree) tell(to *actor.PID, message any) { t.system.root.Send(to, message) }

// isReplicated reports whether the tree is part of a cluster, in which its streams outlive it.
func (t *Tree) isReplicated() bool { return t.config.Part != nil }

// now is the tree's clock. It starts at the wall clock and never steps.
func (t *Tree) now() wire.Time { return t.startedAt.Add(time.Since(t.started)) }
