package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/protocol/ident"
)

const (
	// spareSlots are extra slots for tenants that hold none, so that another tenant's work
	// never keeps them waiting, however long it runs.
	spareSlots = 8
	// contentionWindow is how long after a tenant has asked for a slot the others each leave
	// one free. While every processor is busy, Go polls the network only every 10 ms, and a
	// call waits as long again at each goroutine on its way.
	contentionWindow = 250 * time.Millisecond
)

// errQueued marks a context that ended while its work was waiting for a slot.
var errQueued = errors.New("while waiting for a turn")

// FairScheduler shares the processors between tenants. It has one slot for each processor,
// and work runs while it holds a slot. A free slot goes to the organization that holds
// fewest, then to the one served longest ago, and within it to a project by the same rule.
// A long job asks for a slot for each piece. It is safe for concurrent use.
type FairScheduler struct {
	slots int

	mu                               sync.Mutex
	held                             int
	served                           uint64 // Counts the slots granted, as a logical clock.
	orgs                             []*tenant
	orgContention, projectContention contention
}

// tenant is an organization or a project that has a call of Run or Yield under way.
type tenant struct {
	id                   ident.ID
	calls, held, waiting int
	lastServed           uint64
	projects             []*tenant              // Of an organization.
	queues               [lanes][]chan struct{} // Of a project.
	lane                 Lane                   // The lane that was served last.
}

// A Lane is one of a project's queues. They are served in rotation, so that its
// ingest does not wait behind all of its searches, nor they behind its ingest.
type Lane int

// The lanes.
const (
	Reading Lane = iota
	Ingesting
	lanes
)

// contention remembers the last tenant to ask for a slot, and when any other one did.
type contention struct {
	last            ident.ID
	lastAt, otherAt time.Time
}

// record notes that a tenant has asked for a slot.
func (c *contention) record(id ident.ID, now time.Time) {
	if id != c.last {
		c.last, c.otherAt = id, c.lastAt
	}
	c.lastAt = now
}

// affects reports whether a tenant other than id has asked within contentionWindow.
func (c *contention) affects(id ident.ID, now time.Time) bool {
	if id == c.last {
		return now.Sub(c.otherAt) < contentionWindow
	}
	return now.Sub(c.lastAt) < contentionWindow
}

// NewFairScheduler returns a scheduler for the given number of processors.
func NewFairScheduler(slots int) *FairScheduler { return &FairScheduler{slots: slots} }

// Run waits for a slot, and runs work in it. Work must not call Run, nor wait for other
// work except through Yield.
func (s *FairScheduler) Run(ctx context.Context, orgID, projectID ident.ID, lane Lane, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	granted, now := make(chan struct{}), time.Now()
	s.mu.Lock()
	org, project := s.track(orgID, projectID)
	s.orgContention.record(orgID, now)
	s.projectContention.record(projectID, now)
	project.queues[lane] = append(project.queues[lane], granted)
	org.waiting++
	project.waiting++
	s.grant(now)
	s.mu.Unlock()
	defer s.finish(org, project, &project.queues[lane], granted)

	select {
	case <-granted:
		return work()
	case <-ctx.Done():
		return fmt.Errorf("%w %w", ctx.Err(), errQueued)
	}
}

// Yield gives up one of the project's slots while wait runs, and then takes it back
// without queueing.
func (s *FairScheduler) Yield(orgID, projectID ident.ID, wait func()) {
	s.mu.Lock()
	org, project := s.track(orgID, projectID)
	s.addHeld(org, project, -1)
	s.grant(time.Now())
	s.mu.Unlock()

	wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.addHeld(org, project, 1)
	s.untrack(org, project)
}

// finish ends a call of Run: it frees the slot, or leaves the queue if none was granted.
func (s *FairScheduler) finish(org, project *tenant, queue *[]chan struct{}, granted chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(*queue, granted); at >= 0 {
		*queue = slices.Delete(*queue, at, at+1)
		org.waiting--
		project.waiting--
	} else {
		s.addHeld(org, project, -1)
	}
	s.untrack(org, project)
	s.grant(time.Now())
}

// addHeld changes the number of slots that a project and its organization hold.
func (s *FairScheduler) addHeld(org, project *tenant, slots int) {
	s.held, org.held, project.held = s.held+slots, org.held+slots, project.held+slots
}

// grant hands out slots until no waiting project may have one.
func (s *FairScheduler) grant(now time.Time) {
	for {
		var org, project *tenant
		for _, o := range s.orgs {
			for _, p := range o.projects {
				if p.waiting > 0 && s.admits(o, p, now) && (org == nil || cmp.Or(byPriority(o, org), byPriority(p, project)) < 0) {
					org, project = o, p
				}
			}
		}
		if org == nil {
			return
		}
		s.served++
		s.addHeld(org, project, 1)
		for _, p := range [...]*tenant{org, project} {
			p.waiting, p.lastServed = p.waiting-1, s.served
		}
		if other := (project.lane + 1) % lanes; len(project.queues[other]) > 0 {
			project.lane = other
		}
		queue := &project.queues[project.lane]
		close((*queue)[0])
		*queue = (*queue)[1:]
	}
}

// admits reports whether the project may have one more slot now.
func (s *FairScheduler) admits(org, project *tenant, now time.Time) bool {
	// An organization with no competitor has one spare slot for all its projects.
	orgLimit, projectLimit := s.slots+1, s.slots
	if s.orgContention.affects(org.id, now) {
		orgLimit = max(s.slots-1, 1)
	}
	if s.projectContention.affects(project.id, now) {
		projectLimit = max(s.slots-1, 1)
	}
	if project.held <= 0 {
		return org.held < orgLimit && s.held < s.slots+spareSlots
	}
	return org.held < orgLimit && project.held < projectLimit && s.held < s.slots
}

// byPriority orders tenants by fewest slots held, and then by longest since served.
func byPriority(a, b *tenant) int {
	return cmp.Or(cmp.Compare(a.held, b.held), cmp.Compare(a.lastServed, b.lastServed))
}

// track counts a call for an organization and its project, adding either if it is new.
func (s *FairScheduler) track(orgID, projectID ident.ID) (org, project *tenant) {
	find := func(tenants *[]*tenant, id ident.ID) *tenant {
		at := slices.IndexFunc(*tenants, func(p *tenant) bool { return p.id == id })
		if at < 0 {
			at, *tenants = len(*tenants), append(*tenants, &tenant{id: id})
		}
		(*tenants)[at].calls++
		return (*tenants)[at]
	}
	org = find(&s.orgs, orgID)
	return org, find(&org.projects, projectID)
}

// untrack undoes track, and forgets tenants that have no call left.
func (s *FairScheduler) untrack(org, project *tenant) {
	org.calls--
	project.calls--
	gone := func(p *tenant) bool { return p.calls == 0 }
	org.projects, s.orgs = slices.DeleteFunc(org.projects, gone), slices.DeleteFunc(s.orgs, gone)
}
