package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/actors/caps"
	"github.com/callboard/callboard/protocol/ident"
)

// organization owns its session count and cap: it grants and takes back slots. It
// supervises its projects, and runs while any of them does.
type organization struct {
	tree       *Tree
	shard      *shardRef
	id         ident.ID
	slots      caps.Slots[*Session]
	projects   map[ident.ID]*projectRef
	projectIDs map[string]ident.ID // By the id of the project's PID.
	stopping   bool
}

// The messages of an organization.
type (
	// startProject asks for a project's actor, which is started if need be.
	startProject struct {
		reply[*projectRef]
		id ident.ID
	}
	// requestSlot comes from a project, which gets a slotDecision in return.
	requestSlot struct {
		opening     *openSession
		overProject int
	}
	// releaseSlot comes from a project, when one of its sessions has ended.
	releaseSlot struct{ session *Session }
	// offerSlot comes from a session whose client seems to have gone.
	offerSlot struct {
		session *Session
		offer   caps.Offer
	}
	// withdrawOffer comes from a session whose client is back.
	withdrawOffer struct{ session *Session }
)

func newOrganization(t *Tree, shard *shardRef, id ident.ID) *organization {
	return &organization{tree: t, shard: shard, id: id, projects: map[ident.ID]*projectRef{}, projectIDs: map[string]ident.ID{}}
}

// Receive handles one message.
func (o *organization) Receive(ctx actor.Context) {
	defer addStack()
	switch m := ctx.Message().(type) {
	case requestSlot:
		ctx.Send(m.opening.session.project.pid, o.decide(m))
	case releaseSlot:
		o.slots.Release(m.session)
	case offerSlot:
		o.slots.Offer(m.session, m.offer)
	case withdrawOffer:
		o.slots.Withdraw(m.session)
	case startProject:
		m.send(o.project(ctx, m.id))
	case stop:
		o.stopping = true
		for _, p := range o.projects {
			ctx.Send(p.pid, stop{})
		}
	case *actor.Terminated:
		o.forget(m.Who)
	}
	if len(o.projects) == 0 && !isLifecycle(ctx.Message()) {
		stopOnceChildless(ctx)
	}
}

// decide grants a slot, refuses one, or names the sessions that must yield first.
func (o *organization) decide(m requestSlot) slotDecision {
	session, decision := m.opening.session, slotDecision{opening: m.opening}
	if m.opening.restored != nil {
		o.slots.Take(session)
		return decision
	}
	newcomer := caps.Newcomer{Project: session.project.id, OverProject: m.overProject}
	switch verdict, yielding := o.slots.Request(session, newcomer, o.tree.orgSessions(o.id), o.tree.now()); verdict {
	case caps.ProjectFull:
		decision.err = ErrProjectFull
	case caps.OrganizationFull:
		decision.err = ErrOrgFull
	case caps.AfterYielding:
		decision.err = mustYield(yielding)
	}
	return decision
}

func (o *organization) project(ctx actor.Context, id ident.ID) (*projectRef, error) {
	if o.stopping {
		return nil, ErrDraining
	}
	if o.projects[id] == nil {
		ref := &projectRef{actorRef: actorRef{stopped: make(chan struct{})}, id: id, orgID: o.id, org: ctx.Self(), shard: o.shard}
		ref.pid = ctx.Spawn(o.tree.system.props(func() actor.Actor { return newProject(o.tree, ref) }, actor.WithDispatcher(batching{&o.tree.system.pool})))
		o.projects[id], o.projectIDs[ref.pid.Id] = ref, id
		o.shard.projects.put(id, ref)
		ctx.Send(ref.pid, startWorkers{})
	}
	return o.projects[id], nil
}

// forget removes a project that has stopped, and wakes those who wait for it.
func (o *organization) forget(pid *actor.PID) {
	if id, known := o.projectIDs[pid.Id]; known {
		o.shard.projects.remove(id)
		close(o.projects[id].stopped)
		delete(o.projectIDs, pid.Id)
		delete(o.projects, id)
	}
}
