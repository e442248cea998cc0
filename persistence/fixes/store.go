package fixes

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Store keeps one project's fixes, with their versions and investigations. At most one is
// open for a project. Each write holds a lock from its read to its commit, so writes are
// linearizable.
type Store struct {
	// Announcer, unless it is nil, is told of each event of a fix. It is set before the first write.
	Announcer Announcer

	store   *persistence.Store
	project ident.ID

	mu         sync.Mutex
	lastNumber int64
}

// OpenStore returns a project's Store, without any I/O.
func OpenStore(store *persistence.Store, project ident.ID) *Store {
	return &Store{store: store, project: project}
}

// ThreadOf returns the id of a fix's investigation.
func ThreadOf(fix ident.ID) ident.ID { return ident.Derive(fix, "thread") }

func (s *Store) fixKey(id ident.ID) persistence.Key { return persistence.Fixes.Key(s.project, id[:]) }

func (s *Store) versionKey(id ident.ID, number int) persistence.Key {
	return persistence.Versions.Key(s.project, id[:], persistence.Number(uint64(number)))
}

// investigationRecord is a stored investigation, with the id of its fix.
type investigationRecord struct {
	Fix ident.ID `json:"fix"`
	Investigation
}

func (s *Store) putInvestigation(batch *persistence.Batch, fix *Fix, investigation Investigation) {
	batch.Put(persistence.FixInvestigations.Key(s.project, fix.Thread[:]), investigationRecord{fix.ID, investigation})
}

// Create stores a draft with its first version and its investigation. It does nothing if a
// fix has the id already.
func (s *Store) Create(ctx context.Context, fix Fix, content Content, author string, investigation Investigation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := wire.Now()
	s.lastNumber = max(s.lastNumber+1, int64(now))
	fix.Thread, fix.Status, fix.Versions, fix.CreatedAt, fix.UpdatedAt, fix.Number = ThreadOf(fix.ID), Draft, 1, now, now, s.lastNumber
	fix.EditsChecked = true
	fix.concealConditions()
	return s.commit(ctx, func(batch *persistence.Batch) (*Fix, directory.Event, error) {
		if _, exists, err := s.Find(batch, fix.ID); exists || err != nil {
			return nil, "", err
		}
		batch.Put(s.fixKey(fix.ID), fix)
		batch.Put(s.versionKey(fix.ID, 1), Version{1, content, author, now})
		s.putInvestigation(batch, &fix, investigation)
		return &fix, directory.FixDrafted, nil
	})
}

// Edit is a change to a fix that is in progress. Store.Edit commits it.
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

// AddVersion stores the content as the fix's next version.
func (e *Edit) AddVersion(content Content, author string) {
	e.Versions++
	e.batch.Put(e.fixes.versionKey(e.ID, e.Versions), Version{e.Versions, content, author, e.Now})
}

// Edit applies a person's change: it calls change on a fix, stores the result if change reports
// one, and returns the fix as it then is. The fix loses its Basis, so the investigator no longer
// rewrites it.
func (s *Store) Edit(ctx context.Context, id ident.ID, change func(*Edit) (changed bool, err error)) (Fix, error) {
	return s.update(ctx, id, func(e *Edit) (bool, error) {
		dismissal := e.Dismissal
		changed, err := change(e)
		if changed {
			e.UpdatedAt, e.Basis = e.Now, nil
			e.Revision++
			if dismissal != nil {
				dismissal.Basis = nil
			}
		}
		return changed, err
	})
}

// update reads a fix, calls change on it, and stores the result if change reports one.
func (s *Store) update(ctx context.Context, id ident.ID, change func(*Edit) (changed bool, err error)) (fix Fix, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.commit(ctx, func(batch *persistence.Batch) (*Fix, directory.Event, error) {
		if fix, err = s.Get(batch, id); err != nil {
			return nil, "", err
		}
		status, severity := fix.Status, fix.Severity
		changed, err := change(&Edit{&fix, wire.Now(), s, batch})
		if !changed || err != nil {
			return nil, "", err
		}
		batch.Put(s.fixKey(id), fix)
		return &fix, fix.eventSince(status, severity), nil
	})
	return fix, err
}

// Find reads a fix, if there is one.
func (s *Store) Find(r persistence.Reader, id ident.ID) (Fix, bool, error) {
	return persistence.Load[Fix](r, s.fixKey(id))
}

// Get reads a fix, and fails if there is none.
func (s *Store) Get(r persistence.Reader, id ident.ID) (Fix, error) {
	fix, found, err := s.Find(r, id)
	if err == nil && !found {
		err = fault.NotFoundf("Fix not found: %s. triage_list gives each fix's triage_id.", id)
	}
	return fix, err
}

// All reads every fix, newest first.
func (s *Store) All(r persistence.Reader) ([]Fix, error) {
	all, err := persistence.LoadAll[Fix](r, persistence.Fixes.Key(s.project))
	slices.SortFunc(all, func(x, y Fix) int { return cmp.Compare(y.Number, x.Number) })
	return all, err
}

// Version reads one version, and fails if there is none.
func (s *Store) Version(r persistence.Reader, fix *Fix, number int) (Version, error) {
	version, found, err := persistence.Load[Version](r, s.versionKey(fix.ID, number))
	if err == nil && !found {
		err = fault.NotFoundf("Version %d not found: this fix has versions 1 to %d.", number, fix.Versions)
	}
	return version, err
}

// Investigation reads an investigation, and says which fix it made.
func (s *Store) Investigation(r persistence.Reader, thread ident.ID) (fix ident.ID, investigation Investigation, err error) {
	record, found, err := persistence.Load[investigationRecord](r, persistence.FixInvestigations.Key(s.project, thread[:]))
	if err == nil && !found {
		err = fault.NotFoundf("Investigation not found: %s. Give a fix's thread_id, not its triage_id.", thread)
	}
	return record.Fix, record.Investigation, err
}
