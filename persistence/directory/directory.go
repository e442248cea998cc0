package directory

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// Directory holds the organizations, projects, credentials, members and alerts of the shards that
// this node owns. Lookups read only memory. It is safe for concurrent use.
type Directory struct {
	store       *persistence.Store
	shards      [ident.Shards]shard
	ownedShards []ident.Shard // The others stay empty.

	// flushDue means that flushTimer is set.
	flushDue atomic.Bool
	// ctx is cancelled by Close, which then waits for the workers.
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu         sync.Mutex
	watchers   []func(Change)
	flushTimer *time.Timer
	failure    error // The last of a worker.
}

// Open loads the directory, and finishes the deletions that a crash interrupted.
func Open(store *persistence.Store) (*Directory, error) { return OpenShards(store, ident.AllShards()) }

// OpenShards loads the directory of some shards only, as Open does of all. New organizations
// are placed in those shards.
func OpenShards(store *persistence.Store, shards []ident.Shard) (*Directory, error) {
	d := &Directory{store: store, ownedShards: shards}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	for _, number := range shards {
		unerased, err := d.shards[number].load(d.ctx, store, number)
		if err == nil {
			err = d.erase(d.ctx, unerased)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("load the directory: %w", err), d.Close())
		}
	}
	return d, nil
}

// Close stops background work and flushes. It must come before the store's Close.
// Work that it cuts short, or that failed, is taken up by the next Open.
func (d *Directory) Close() error {
	d.mu.Lock()
	d.cancel()
	if d.flushTimer != nil {
		d.flushTimer.Stop()
	}
	d.mu.Unlock()
	d.workers.Wait()
	return errors.Join(d.failure, d.Flush(context.Background()))
}

// background runs work on its own goroutine, unless the directory is closed.
func (d *Directory) background(work func(context.Context) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return
	}
	d.workers.Go(func() {
		if err := work(d.ctx); err != nil && d.ctx.Err() == nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.failure = err
		}
	})
}

func (d *Directory) shard(slot ident.Slot) *shard { return &d.shards[slot.Shard()] }

// Org looks up an organization.
func (d *Directory) Org(id ident.ID) (*Org, bool) { return orgs.get(d, id) }

// Project looks up a project.
func (d *Directory) Project(id ident.ID) (*Project, bool) { return projects.get(d, id) }

// Credential looks up a credential of any kind.
func (d *Directory) Credential(id ident.ID) (*Credential, bool) { return credentials.get(d, id) }

// Member looks up a member.
func (d *Directory) Member(id ident.ID) (*Member, bool) { return members.get(d, id) }

// AllOrgs lists the organizations, oldest first, as the other lists are.
func (d *Directory) AllOrgs() []*Org { return orgs.all(d) }

// AllProjects lists the projects of every organization.
func (d *Directory) AllProjects() []*Project { return projects.all(d) }

// AllCredentials lists the credentials of every kind.
func (d *Directory) AllCredentials() []*Credential { return credentials.all(d) }

// AllMembers lists the members of every organization.
func (d *Directory) AllMembers() []*Member { return members.all(d) }

// Members lists the members of one organization.
func (d *Directory) Members(org ident.ID) []*Member {
	return members.list(d, org.Slot(), func(m *Member) bool { return m.Org == org })
}

// Projects lists the projects of one organization.
func (d *Directory) Projects(org ident.ID) []*Project {
	return projects.list(d, org.Slot(), func(p *Project) bool { return p.Org == org })
}

// Shards returns the shards that the directory holds.
func (d *Directory) Shards() []ident.Shard { return d.ownedShards }
