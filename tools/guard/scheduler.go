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
	// spareSlots are for tenants that hold no turn, so that a turn of another's
	// never keeps them waiting, however long it lasts.
	spareSlots = 8
	// contentionWindow is how long after a tenant has asked for a turn the others each leave
	// a place empty. While every processor is busy, Go looks at the network only
	// every 10 ms, and a call waits as long again at each goroutine on its way.
	contentionWindow = 250 * time.Millisecond
)

// errQueued marks a context that ended while its work was waiting for a turn.
var errQueued = errors.New("while waiting for a turn")

// FairScheduler shares the processors between tenants. A free place goes to the
// organization that holds fewest, then to the one served longest ago, and within
// it to a project by the same rule. Long jobs take a turn for each piece.
type FairScheduler struct {
	slots int

	mu                               sync.Mutex
	held                             int
	served                           uint64 // Counts the turns given, as a clock.
	orgs                             []*tenant
	orgContention, projectContention contention
}

// tenant is an organization or a project that has a call of Run or Aside under way.
type tenant struct {
	id                   ident.ID
	calls, held, waiting int
	lastServed           uint64
	projects             []*tenant              // Of an organization.
	queues               [lanes][]chan struct{} // Of a project.
	lane                 Lane                   // That was served last.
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

// contention remembers the last party to ask for a turn, and when any other did.
type contention struct {
	last            ident.ID
	lastAt, otherAt time.Time
}

func (r *contention) record(id ident.ID, now time.Time) {
	if id != r.last {
		r.last, r.otherAt = id, r.lastAt
	}
	r.lastAt = now
}

func (r *contention) affects(id ident.ID, now time.Time) bool {
	if id == r.last {
		return now.Sub(r.otherAt) < contentionWindow
	}
	return now.Sub(r.lastAt) < contentionWindow
}

// NewFairScheduler shares the given number of processors.
func NewFairScheduler(places int) *FairScheduler { return &FairScheduler{slots: places} }

// Run waits for the project's turn and does work in it. Work must not wait for
// another turn, nor for other work except through Aside.
func (t *FairScheduler) Run(ctx context.Context, orgID, projectID ident.ID, lane Lane, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	granted, now := make(chan struct{}), time.Now()
	t.mu.Lock()
	org, project := t.track(orgID, projectID)
	t.orgContention.record(orgID, now)
	t.projectContention.record(projectID, now)
	project.queues[lane] = append(project.queues[lane], granted)
	org.waiting++
	project.waiting++
	t.grant(now)
	t.mu.Unlock()
	defer t.finish(org, project, &project.queues[lane], granted)

	select {
	case <-granted:
		return work()
	case <-ctx.Done():
		return fmt.Errorf("%w %w", ctx.Err(), errQueued)
	}
}

// Yield lets other work have a place of the project's for as long as wait runs.
func (t *FairScheduler) Yield(orgID, projectID ident.ID, wait func()) {
	t.mu.Lock()
	org, project := t.track(orgID, projectID)
	t.addHeld(org, project, -1)
	t.grant(time.Now())
	t.mu.Unlock()

	wait()

	t.mu.Lock()
	defer t.mu.Unlock()
	t.addHeld(org, project, 1)
	t.untrack(org, project)
}

func (t *FairScheduler) finish(org, project *tenant, queue *[]chan struct{}, granted chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at := slices.Index(*queue, granted); at >= 0 {
		*queue = slices.Delete(*queue, at, at+1)
		org.waiting--
		project.waiting--
	} else {
		t.addHeld(org, project, -1)
	}
	t.untrack(org, project)
	t.grant(time.Now())
}

func (t *FairScheduler) addHeld(org, project *tenant, places int) {
	t.held, org.held, project.held = t.held+places, org.held+places, project.held+places
}

func (t *FairScheduler) grant(now time.Time) {
	for {
		var org, project *tenant
		for _, o := range t.orgs {
			for _, p := range o.projects {
				if p.waiting > 0 && t.admits(o, p, now) && (org == nil || cmp.Or(byPriority(o, org), byPriority(p, project)) < 0) {
					org, project = o, p
				}
			}
		}
		if org == nil {
			return
		}
		t.served++
		t.addHeld(org, project, 1)
		for _, p := range [...]*tenant{org, project} {
			p.waiting, p.lastServed = p.waiting-1, t.served
		}
		if other := (project.lane + 1) % lanes; len(project.queues[other]) > 0 {
			project.lane = other
		}
		queue := &project.queues[project.lane]
		close((*queue)[0])
		*queue = (*queue)[1:]
	}
}

// admits reports whether the project may have one more turn now.
func (t *FairScheduler) admits(org, project *tenant, now time.Time) bool {
	// An organization with no rival has one spare place for all its projects.
	orgMost, projectMost := t.slots+1, t.slots
	if t.orgContention.affects(org.id, now) {
		orgMost = max(t.slots-1, 1)
	}
	if t.projectContention.affects(project.id, now) {
		projectMost = max(t.slots-1, 1)
	}
	if project.held <= 0 {
		return org.held < orgMost && t.held < t.slots+spareSlots
	}
	return org.held < orgMost && project.held < projectMost && t.held < t.slots
}

func byPriority(a, b *tenant) int {
	return cmp.Or(cmp.Compare(a.held, b.held), cmp.Compare(a.lastServed, b.lastServed))
}

func (t *FairScheduler) track(orgID, projectID ident.ID) (org, project *tenant) {
	find := func(parties *[]*tenant, id ident.ID) *tenant {
		at := slices.IndexFunc(*parties, func(p *tenant) bool { return p.id == id })
		if at < 0 {
			at, *parties = len(*parties), append(*parties, &tenant{id: id})
		}
		(*parties)[at].calls++
		return (*parties)[at]
	}
	org = find(&t.orgs, orgID)
	return org, find(&org.projects, projectID)
}

func (t *FairScheduler) untrack(org, project *tenant) {
	org.calls--
	project.calls--
	gone := func(p *tenant) bool { return p.calls == 0 }
	org.projects, t.orgs = slices.DeleteFunc(org.projects, gone), slices.DeleteFunc(t.orgs, gone)
}
