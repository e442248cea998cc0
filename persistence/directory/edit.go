package directory

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// Change names an object that was created, updated or deleted: the credential or the alert
// if one is set, else the project, else the organization. The other ids are its owners. A change
// to a member is reported as one to each of their credentials.
type Change struct {
	Deleted                         bool
	Org, Project, Credential, Alert ident.ID
}

// Watch registers a function to call after each committed change, before the method that
// made it returns, and with no lock held. A deletion reports what the object owned first.
// Concurrent changes are reported in any order, so a watcher looks up the present record.
func (d *Directory) Watch(watcher func(Change)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watchers = append(d.watchers, watcher)
}

// edit is one atomic change to a shard: its batch, and what follows the commit.
type edit struct {
	shard   *shard
	batch   *persistence.Batch
	effects []func()
	changes []Change
	// erased lists the deleted projects.
	erased []ident.ID
}

// afterCommit defers a change to the shard's memory until the batch is durable.
func (e *edit) afterCommit(effect func()) { e.effects = append(e.effects, effect) }

// addChange records a Change for the watchers, unless it is zero.
func (e *edit) addChange(change Change, deleted bool) {
	if change != (Change{}) {
		change.Deleted = deleted
		e.changes = append(e.changes, change)
	}
}

// commit stores the edit that plan builds, tells the watchers, and erases any project that
// it deleted. Every change to the directory goes through it.
func (d *Directory) commit(ctx context.Context, slot ident.Slot, plan func(*edit) error) error {
	e := &edit{shard: d.shard(slot)}
	if err := e.apply(ctx, d.store, slot.Shard(), plan); err != nil {
		return err
	}
	d.mu.Lock()
	watchers := d.watchers
	d.mu.Unlock()
	for _, change := range e.changes {
		for _, watcher := range watchers {
			watcher(change)
		}
	}
	return d.erase(context.WithoutCancel(ctx), e.erased)
}

// apply commits the edit under the shard's writer lock, and then updates the shard's memory.
func (e *edit) apply(ctx context.Context, store *persistence.Store, number ident.Shard, plan func(*edit) error) error {
	e.shard.writer.Lock()
	defer e.shard.writer.Unlock()
	err := store.Update(ctx, number, func(b *persistence.Batch) error {
		e.batch = b
		return plan(e)
	})
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	clear(e.shard.pausedCutoffs)
	if err != nil {
		return err
	}
	for _, effect := range e.effects {
		effect()
	}
	return nil
}
