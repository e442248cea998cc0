package detections

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// The most that one project has.
const (
	MaxDetections = 500
	MaxGroups     = 500
)

// Store is one project's detections and groups. At most one is open for a project,
// and it is safe for concurrent use.
type Store struct {
	// Compiled is for the package that runs the rules, to keep what it makes of them.
	// It holds Compiling while it makes that.
	Compiled  atomic.Value
	Compiling *semaphore.Weighted

	store   *persistence.Store
	project ident.ID
	created wire.Time

	mu      sync.Mutex // Held across a load or an edit.
	current atomic.Pointer[Snapshot]
}

// Snapshot is the book between two edits, in order of creation. It is never changed.
type Snapshot struct {
	Groups     []Group
	Detections []*Detection
	// Context ends when a later edition replaces this one.
	Context context.Context

	cancel  context.CancelFunc
	project ident.ID
	byKey   map[string]*Detection
}

// Open does no I/O. created is when the project was.
func Open(store *persistence.Store, project ident.ID, created wire.Time) *Store {
	return &Store{Compiling: semaphore.NewWeighted(1), store: store, project: project, created: created}
}

// Current returns the latest edition.
func (b *Store) Current(ctx context.Context) (*Snapshot, error) {
	if edition := b.current.Load(); edition != nil {
		return edition, nil
	}
	return b.Latest(ctx)
}

// Latest is Current once any edit under way has ended. It is for a caller that may
// have seen that edit's commit in the store.
func (b *Store) Latest(ctx context.Context) (*Snapshot, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.load(ctx)
}

// WithLock calls use with the latest edition, and keeps edits waiting until it returns.
func (b *Store) WithLock(ctx context.Context, use func(*Snapshot) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	edition, err := b.load(ctx)
	if err != nil {
		return err
	}
	return use(edition)
}

func (b *Store) load(ctx context.Context) (*Snapshot, error) {
	if edition := b.current.Load(); edition != nil {
		return edition, nil
	}
	err := b.store.Read(ctx, b.project.Slot(), func(r persistence.Reader) error {
		groups, err := persistence.LoadAll[Group](r, persistence.Groups.Key(b.project))
		if err != nil {
			return err
		}
		stored, err := persistence.LoadAll[*Detection](r, persistence.Detections.Key(b.project))
		if err != nil {
			return err
		}
		slices.SortFunc(groups, func(x, y Group) int {
			return cmp.Or(cmp.Compare(x.CreatedAt, y.CreatedAt), cmp.Compare(x.Name, y.Name))
		})
		slices.SortFunc(stored, func(x, y *Detection) int {
			return cmp.Or(cmp.Compare(x.CreatedAt, y.CreatedAt), cmp.Compare(x.Name, y.Name))
		})
		firstGroups, detections := defaults(b.project, b.created)
		for _, d := range stored {
			detections = upsertOrDelete(detections, d)
		}
		b.publish(append(firstGroups, groups...), detections)
		return nil
	})
	return b.current.Load(), err
}

// upsertOrDelete replaces, adds or removes a detection.
func upsertOrDelete(detections []*Detection, d *Detection) []*Detection {
	switch at := slices.IndexFunc(detections, func(other *Detection) bool { return other.ID == d.ID }); {
	case at < 0:
		return append(detections, d)
	case d.Deleted:
		return slices.Delete(detections, at, at+1)
	default:
		detections[at] = d
		return detections
	}
}

func (b *Store) publish(groups []Group, detections []*Detection) {
	edition := &Snapshot{Groups: groups, Detections: detections, project: b.project, byKey: map[string]*Detection{}}
	for _, d := range detections {
		edition.byKey[d.Key()] = d
	}
	edition.Context, edition.cancel = context.WithCancel(context.Background())
	if replaced := b.current.Swap(edition); replaced != nil {
		replaced.cancel()
	}
}

// AddGroup refuses a name that is taken.
func (b *Store) AddGroup(ctx context.Context, name string) (Group, error) {
	group := Group{ID: ident.New(b.project.Slot()), Name: name, CreatedAt: wire.Now()}
	b.mu.Lock()
	defer b.mu.Unlock()
	edition, err := b.load(ctx)
	if err != nil {
		return group, err
	}
	for _, other := range edition.Groups {
		if Slug(other.Name) == Slug(name) {
			return group, fault.New(fault.Conflict, "The group %q exists already. Use its id: %s.", other.Name, other.ID)
		}
	}
	if len(edition.Groups) >= MaxGroups {
		return group, fault.Invalid("The project is at the limit of %d groups. Use one from list_detection_groups.", MaxGroups)
	}
	err = b.store.Update(ctx, b.project.Slot().Shard(), func(batch *persistence.Batch) error {
		batch.Put(persistence.Groups.Key(b.project, group.ID[:]), group)
		return nil
	})
	if err == nil {
		b.publish(append(slices.Clone(edition.Groups), group), edition.Detections)
	}
	return group, err
}

// Save is the one way in which a detection is made, changed or deleted. edit gets
// the latest edition and returns the detection as it is to be. If its Backfill has
// changed, that backfill is queued in the same commit.
func (b *Store) Save(ctx context.Context, edit func(*Snapshot) (Detection, error)) (*Detection, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edition, err := b.load(ctx)
	if err != nil {
		return nil, err
	}
	d, err := edit(edition)
	if err != nil {
		return nil, err
	}
	before, _ := edition.Detection(d.ID)
	if err := edition.validate(&d, before == nil); err != nil {
		return nil, err
	}
	err = b.store.Update(ctx, b.project.Slot().Shard(), func(batch *persistence.Batch) error {
		key := persistence.Detections.Key(b.project, d.ID[:])
		if d.Deleted && !edition.isDefault(d.ID) {
			batch.Delete(key)
		} else {
			batch.Put(key, d)
		}
		if before == nil || before.Backfill != d.Backfill {
			Backfill{Detection: d.ID, RequestedAt: d.Backfill}.Put(batch, b.project)
		}
		return nil
	})
	if err == nil {
		b.publish(edition.Groups, upsertOrDelete(slices.Clone(edition.Detections), &d))
	}
	return &d, err
}
