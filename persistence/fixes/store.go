package fixes

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Store is one project's fixes. At most one is open for a project. Writes take
// turns, each from its read to its commit, so they are linearizable.
type Store struct {
	store   *persistence.Store
	project ident.ID

	mu         sync.Mutex
	lastNumber int64
}

// OpenStore does no I/O.
func OpenStore(store *persistence.Store, project ident.ID) *Store {
	return &Store{store: store, project: project}
}

// ThreadOf returns the id of a fix's investigation.
func ThreadOf(fix ident.ID) ident.ID { return ident.Derive(fix, "thread") }

func (b *Store) fixKey(id ident.ID) persistence.Key { return persistence.Fixes.Key(b.project, id[:]) }

func (b *Store) versionKey(id ident.ID, number int) persistence.Key {
	return persistence.Versions.Key(b.project, id[:], persistence.Number(uint64(number)))
}

// investigationRecord leads from a thread back to its fix.
type investigationRecord struct {
	Fix ident.ID `json:"fix"`
	Investigation
}

func (b *Store) putInvestigation(batch *persistence.Batch, fix *Fix, trail Investigation) {
	batch.Put(persistence.FixInvestigations.Key(b.project, fix.Thread[:]), investigationRecord{fix.ID, trail})
}

// Create stores a draft with its first version and its trail. It does nothing if a
// fix has the id already.
func (b *Store) Create(ctx context.Context, fix Fix, content Content, author string, trail Investigation) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := wire.Now()
	b.lastNumber = max(b.lastNumber+1, int64(now))
	fix.Thread, fix.Status, fix.Versions, fix.CreatedAt, fix.UpdatedAt, fix.Number = ThreadOf(fix.ID), Draft, 1, now, now, b.lastNumber
	fix.EditsChecked = true
	return b.store.Update(ctx, b.project.Slot().Shard(), func(batch *persistence.Batch) error {
		if _, exists, err := b.Find(batch, fix.ID); exists || err != nil {
			return err
		}
		batch.Put(b.fixKey(fix.ID), fix)
		batch.Put(b.versionKey(fix.ID, 1), Version{1, content, author, now})
		b.putInvestigation(batch, &fix, trail)
		return nil
	})
}

// Edit is one change to a fix.
type Edit struct {
	*Fix
	Now   wire.Time
	fixes *Store
	batch *persistence.Batch
}

// Reader returns the store as it is before the edit.
func (e *Edit) Reader() persistence.Reader { return e.batch }

// Version reads one of the fix's versions.
func (e *Edit) Version(number int) (Version, error) { return e.fixes.Version(e.batch, e.Fix, number) }

// AddVersion adds a version.
func (e *Edit) AddVersion(content Content, author string) {
	e.Versions++
	e.batch.Put(e.fixes.versionKey(e.ID, e.Versions), Version{e.Versions, content, author, e.Now})
}

// SetInvestigation replaces the trail with that of a later investigation.
func (e *Edit) SetInvestigation(trail Investigation) { e.fixes.putInvestigation(e.batch, e.Fix, trail) }

// Edit is the one way in which a fix changes. It returns the fix as it then is. A
// change that gives no new Basis is a user's, and leaves the fix with none.
func (b *Store) Edit(ctx context.Context, id ident.ID, change func(*Edit) (changed bool, err error)) (fix Fix, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err = b.store.Update(ctx, b.project.Slot().Shard(), func(batch *persistence.Batch) error {
		if fix, err = b.Get(batch, id); err != nil {
			return err
		}
		edit, basis := Edit{&fix, wire.Now(), b, batch}, fix.Basis
		changed, err := change(&edit)
		if changed {
			if fix.UpdatedAt = edit.Now; fix.Basis == basis {
				fix.Basis = nil
			}
			batch.Put(b.fixKey(id), fix)
		}
		return err
	})
	return fix, err
}

// Find reads a fix, if there is one.
func (b *Store) Find(r persistence.Reader, id ident.ID) (Fix, bool, error) {
	return persistence.Load[Fix](r, b.fixKey(id))
}

// Exists reports whether a project has the fix, without decoding it.
func Exists(r persistence.Reader, project, id ident.ID) (bool, error) {
	return r.View(persistence.Fixes.Key(project, id[:]), func([]byte) error { return nil })
}

// Get reads a fix, and fails if there is none.
func (b *Store) Get(r persistence.Reader, id ident.ID) (Fix, error) {
	fix, found, err := b.Find(r, id)
	if err == nil && !found {
		err = fault.NotFoundf("Fix not found: %s. triage_list gives each fix's triage_id.", id)
	}
	return fix, err
}

// All reads every fix, newest first.
func (b *Store) All(r persistence.Reader) ([]Fix, error) {
	all, err := persistence.LoadAll[Fix](r, persistence.Fixes.Key(b.project))
	slices.SortFunc(all, func(x, y Fix) int { return cmp.Compare(y.Number, x.Number) })
	return all, err
}

// Version reads one version, and fails if there is none.
func (b *Store) Version(r persistence.Reader, fix *Fix, number int) (Version, error) {
	version, found, err := persistence.Load[Version](r, b.versionKey(fix.ID, number))
	if err == nil && !found {
		err = fault.NotFoundf("Version %d not found: this fix has versions 1 to %d.", number, fix.Versions)
	}
	return version, err
}

// Investigation reads an investigation, and says which fix it made.
func (b *Store) Investigation(r persistence.Reader, thread ident.ID) (fix ident.ID, trail Investigation, err error) {
	record, found, err := persistence.Load[investigationRecord](r, persistence.FixInvestigations.Key(b.project, thread[:]))
	if err == nil && !found {
		err = fault.NotFoundf("Investigation not found: %s. Give a fix's thread_id, not its triage_id.", thread)
	}
	return record.Fix, record.Investigation, err
}
