package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/protocol/ident"
)

// shard is the root actor of the organizations that share a replicated log in a cluster.
// It starts them on first use, and supervises them and the journal.
type shard struct {
	*shardRef
	tree     *Tree
	orgs     map[ident.ID]actorRef
	orgIDs   map[string]ident.ID // By the id of the organization's PID.
	stopping bool
}

// shardRef is what others may know of a shard.
type shardRef struct {
	actorRef
	id      ident.Shard
	journal *actor.PID
	writer  *journalWriter

	// The running actors. Each entry is put and removed by the actor's supervisor.
	projects registry[ident.ID, projectRef]
	sessions registry[ident.ID, Session]
	// streams is kept by the sessions, and only if the tree stores its streams.
	streams registry[StreamID, Session]
}

// startOrganization asks a shard for an organization's actor, which it starts if need be.
type startOrganization struct {
	reply[actorRef]
	id ident.ID
}

// startJournal is a shard's first message.
type startJournal struct{ reply[*actor.PID] }

func spawnShard(t *Tree, id ident.Shard) *shardRef {
	ref := &shardRef{id: id, actorRef: actorRef{stopped: make(chan struct{})}}
	ref.writer = &journalWriter{tree: t, shard: ref}
	ref.pid = t.system.spawnRoot(&shard{shardRef: ref, tree: t, orgs: map[ident.ID]actorRef{}, orgIDs: map[string]ident.ID{}})
	_ = retry(func() (err error) { // A spawn under a new name does not fail.
		m := startJournal{newReply[*actor.PID]()}
		ref.journal, err = ask(t, ref.actorRef, m, m.reply)
		return err
	})
	return ref
}

// Receive handles one message.
func (s *shard) Receive(ctx actor.Context) {
	defer addStack()
	switch m := ctx.Message().(type) {
	case startJournal:
		m.send(ctx.Spawn(s.tree.system.props(func() actor.Actor { return newJournal(s.writer) }, inline)), nil)
	case startOrganization:
		m.send(s.organization(ctx, m.id))
	case stop:
		s.stopping = true
		for _, org := range s.orgs {
			ctx.Send(org.pid, stop{})
		}
		s.stopIfEmpty(ctx)
	case *actor.Terminated:
		s.forget(m.Who)
		s.stopIfEmpty(ctx)
	case *actor.Stopped:
		close(s.stopped)
	}
}

func (s *shard) organization(ctx actor.Context, id ident.ID) (actorRef, error) {
	if s.stopping {
		return actorRef{}, ErrDraining
	}
	if _, running := s.orgs[id]; !running {
		pid := ctx.Spawn(s.tree.system.props(func() actor.Actor { return newOrganization(s.tree, s.shardRef, id) }, inline))
		s.orgs[id], s.orgIDs[pid.Id] = actorRef{pid, make(chan struct{})}, id
	}
	return s.orgs[id], nil
}

// forget removes an organization that has stopped, and wakes those who wait for it.
func (s *shard) forget(pid *actor.PID) {
	if id, known := s.orgIDs[pid.Id]; known {
		close(s.orgs[id].stopped)
		delete(s.orgIDs, pid.Id)
		delete(s.orgs, id)
	}
}

// stopIfEmpty stops the journal after the last organization, and the shard after that.
func (s *shard) stopIfEmpty(ctx actor.Context) {
	if s.stopping && len(s.orgs) == 0 {
		ctx.Send(s.journal, stop{})
		stopOnceChildless(ctx)
	}
}
