package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// scanEvery is how often the scheduler looks at every project.
const scanEvery = time.Hour

// scheduler starts the stopped projects that have background work waiting. It looks at
// all of them after a start and then hourly, and at one when its workers asked for that.
// Its Receive blocks while it reads the store.
type scheduler struct {
	tree     *Tree
	stopped  chan struct{}
	nextScan wire.Time
	visits   map[ident.ID]wire.Time // Those that are due before the next scan.
	alarm    alarm
}

// visitProject comes from a project that is stopping, and has a worker due at that time.
type visitProject struct {
	project ident.ID
	at      time.Time
}

func spawnScheduler(t *Tree) actorRef {
	s := &scheduler{tree: t, stopped: make(chan struct{}), visits: map[ident.ID]wire.Time{}}
	return actorRef{t.system.spawnRoot(s), s.stopped}
}

// Receive handles one message.
func (s *scheduler) Receive(ctx actor.Context) {
	defer addStack()
	switch m := ctx.Message().(type) {
	case visitProject:
		at := s.tree.now().Add(time.Until(m.at))
		if earlier, planned := s.visits[m.project]; time.Until(m.at) < scanEvery && (!planned || at < earlier) {
			s.visits[m.project] = at
			s.alarm.tickBy(s.tree, ctx.Self(), at)
		}
	case tick:
		s.alarm.clear()
		s.alarm.tickBy(s.tree, ctx.Self(), s.visitDue())
	case stop:
		s.alarm.clear()
		ctx.Stop(ctx.Self())
	case *actor.Stopped:
		close(s.stopped)
	}
}

// visitDue makes the visits that are due, and returns the time of the next.
func (s *scheduler) visitDue() (next wire.Time) {
	now := s.tree.now()
	if s.nextScan <= now {
		s.nextScan = now.Add(scanEvery)
		for _, record := range s.tree.directory.AllProjects() {
			s.visit(record.ID)
		}
	}
	next = s.nextScan
	for id, at := range s.visits {
		if at > now {
			next = min(next, at)
			continue
		}
		delete(s.visits, id)
		s.visit(id)
	}
	return next
}

// visit starts a project if it has work waiting.
func (s *scheduler) visit(id ident.ID) {
	t := s.tree
	record, exists := t.directory.Project(id)
	if !exists || t.Draining() {
		return
	}
	needed, err := t.config.Services.NeedsWork(t.life, record)
	if needed {
		_, err = t.project(record)
	}
	if err != nil && !t.Draining() {
		t.config.Log.Error("could not look for waiting work", "project", id, "error", err)
	}
}
