package detections

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// The most that one project has.
const (
	MaxDetections = 500
	MaxGroups     = 500
)

// Store keeps one project's detections and groups, and caches them in memory. At most one is
// open for a project, and it is safe for concurrent use.
type Store struct {
	// Compiled caches the compiled rules, for the package that runs them. That package holds
	// Compiling while it compiles.
	Compiled  atomic.Value
	Compiling *semaphore.Weighted

	store   *persistence.Store
	project ident.ID
	created wire.Time

	mu      sync.Mutex // Held across a load or an edit.
	current atomic.Pointer[Snapshot]
	// hidden are the defaults that were left out because a stored detection has their name. An
	// edit stores them as deleted, so that they stay out if it frees that name.
	hidden []*Detection
}

// Snapshot is an immutable copy of a project's groups and detections, in order of creation.
// Each edit makes a new one.
type Snapshot struct {
	Groups     []Group
	Detections []*Detection
	// Context is cancelled when a later snapshot replaces this one.
	Context context.Context

	cancel  context.CancelFunc
	project ident.ID
	byKey   map[string]*Detection
}

// Open returns a project's Store, without any I/O. created is the project's creation time,
// which the default detections take as theirs.
func Open(store *persistence.Store, project ident.ID, created wire.Time) *Store {
	return &Store{Compiling: semaphore.NewWeighted(1), store: store, project: project, created: created}
}

// Current returns the cached snapshot, without waiting for an edit that is under way.
func (s *Store) Current(ctx context.Context) (*Snapshot, error) {
	if snapshot := s.current.Load(); snapshot != nil {
		return snapshot, nil
	}
	return s.Latest(ctx)
}

// Latest waits for any edit under way, and then returns the snapshot. It is for a caller
// that may have seen that edit's commit in the store.
func (s *Store) Latest(ctx context.Context) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load(ctx)
}

// WithLock calls use with the latest snapshot, and keeps edits waiting until it returns.
func (s *Store) WithLock(ctx context.Context, use func(*Snapshot) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, err := s.load(ctx)
	if err != nil {
		return err
	}
	return use(snapshot)
}

// load returns the cached snapshot, or builds it from the defaults and the stored records.
// The caller holds the lock.
func (s *Store) load(ctx context.Context) (*Snapshot, error) {
	if snapshot := s.current.Load(); snapshot != nil {
		return snapshot, nil
	}
	err := s.store.Read(ctx, s.project.Slot(), func(r persistence.Reader) error {
		groups, err := persistence.LoadAll[Group](r, persistence.Groups.Key(s.project))
		if err != nil {
			return err
		}
		stored, err := persistence.LoadAll[*Detection](r, persistence.Detections.Key(s.project))
		if err != nil {
			return err
		}
		slices.SortFunc(groups, func(x, y Group) int {
			return cmp.Or(cmp.Compare(x.CreatedAt, y.CreatedAt), cmp.Compare(x.Name, y.Name))
		})
		slices.SortFunc(stored, func(x, y *Detection) int {
			return cmp.Or(cmp.Compare(x.CreatedAt, y.CreatedAt), cmp.Compare(x.Name, y.Name))
		})
		firstGroups, detections := defaults(s.project, s.created)
		detections, s.hidden = withoutTakenNames(detections, stored)
		for _, d := range stored {
			detections = upsertOrDelete(detections, d)
		}
		s.publish(append(firstGroups, groups...), detections)
		return nil
	})
	return s.current.Load(), err
}

// upsertOrDelete puts d in place of the detection with its id, or appends it. If d is
// Deleted, it removes that detection.
func upsertOrDelete(detections []*Detection, d *Detection) []*Detection {
	switch at := slices.IndexFunc(detections, func(other *Detection) bool { return other.ID == d.ID }); {
	case at < 0 && d.Deleted:
		return detections
	case at < 0:
		return append(detections, d)
	case d.Deleted:
		return slices.Delete(detections, at, at+1)
	default:
		detections[at] = d
		return detections
	}
}

// publish makes a new snapshot current, and cancels the context of the one before.
func (s *Store) publish(groups []Group, detections []*Detection) {
	snapshot := &Snapshot{Groups: groups, Detections: detections, project: s.project, byKey: map[string]*Detection{}}
	for _, d := range detections {
		snapshot.byKey[d.Key()] = d
	}
	snapshot.Context, snapshot.cancel = context.WithCancel(context.Background())
	if replaced := s.current.Swap(snapshot); replaced != nil {
		replaced.cancel()
	}
}

// AddGroup stores a new group. It refuses a name that is taken, or a group past MaxGroups.
func (s *Store) AddGroup(ctx context.Context, name string) (Group, error) {
	group := Group{ID: ident.New(s.project.Slot()), Name: name, CreatedAt: wire.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, err := s.load(ctx)
	if err != nil {
		return group, err
	}
	for _, other := range snapshot.Groups {
		if Slug(other.Name) == Slug(name) {
			return group, fault.New(fault.Conflict, "The group %q exists already. Use its id: %s.", other.Name, other.ID)
		}
	}
	if len(snapshot.Groups) >= MaxGroups {
		return group, fault.Invalid("The project is at the limit of %d groups. Use one from list_detection_groups.", MaxGroups)
	}
	err = s.store.ForTenant(s.project).Update(ctx, func(batch *persistence.Batch) error {
		batch.Put(persistence.Groups.Key(s.project, group.ID[:]), group)
		audit.Record(ctx, batch, audit.Subject{Target: group.ID.String(), TargetName: name})
		return nil
	})
	if err == nil {
		s.publish(append(slices.Clone(snapshot.Groups), group), snapshot.Detections)
	}
	return group, err
}

// Save creates, changes or deletes a detection. edit gets the latest snapshot and returns
// the detection as it is to be. If its Backfill has changed, that backfill is queued in the
// same commit.
func (s *Store) Save(ctx context.Context, edit func(*Snapshot) (Detection, error)) (*Detection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	d, err := edit(snapshot)
	if err != nil {
		return nil, err
	}
	before, _ := snapshot.Detection(d.ID)
	if err := snapshot.validate(&d, before == nil); err != nil {
		return nil, err
	}
	err = s.store.ForTenant(s.project).Update(ctx, func(batch *persistence.Batch) error {
		for _, hidden := range s.hidden {
			batch.Put(persistence.Detections.Key(s.project, hidden.ID[:]), Detection{ID: hidden.ID, Deleted: true})
		}
		key := persistence.Detections.Key(s.project, d.ID[:])
		if d.Deleted && !snapshot.isDefault(d.ID) {
			batch.Delete(key)
		} else {
			batch.Put(key, d)
		}
		if before == nil || before.Backfill != d.Backfill {
			Backfill{Detection: d.ID, RequestedAt: d.Backfill}.Put(batch, s.project)
		}
		audit.Record(ctx, batch, audit.Subject{Target: d.ID.String(), TargetName: cmp.Or(before, &d).Name})
		return nil
	})
	if err == nil {
		s.hidden = nil
		s.publish(snapshot.Groups, upsertOrDelete(slices.Clone(snapshot.Detections), &d))
	}
	return &d, err
}
