package directory

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// table is one kind of record: where it is stored, and where a shard holds it.
type table[T record] struct {
	noun   string
	stored persistence.Table
	rows   func(*shard) map[ident.ID]*T
	// check cleans a record that is about to be saved, or refuses it.
	check func(*T, *shard) error
	// derive, if set, fills in the fields that only the directory writes, before each put.
	derive func(*edit, *T)
	// index, if set, is given each record just before the shard comes to hold it.
	index func(*shard, *T)
}

var (
	orgs = table[Org]{
		noun: "organization", stored: persistence.Orgs, check: (*Org).check,
		rows: func(s *shard) map[ident.ID]*Org { return s.orgs },
	}
	projects = table[Project]{
		noun: "project", stored: persistence.Projects, check: (*Project).check, derive: setExpiry,
		rows: func(s *shard) map[ident.ID]*Project { return s.projects },
	}
	credentials = table[Credential]{
		noun: "credential", stored: persistence.Credentials, check: (*Credential).check,
		rows:  func(s *shard) map[ident.ID]*Credential { return s.credentials },
		index: (*shard).indexSecret,
	}
	members = table[Member]{
		noun: "member", stored: persistence.Members, check: (*Member).check, derive: reportCredentials,
		rows:  func(s *shard) map[ident.ID]*Member { return s.members },
		index: setDefaultRole,
	}
	alerts = table[Alert]{
		noun: "alert", stored: persistence.Alerts, check: (*Alert).check,
		rows: func(s *shard) map[ident.ID]*Alert { return s.alerts },
	}
)

func (t *table[T]) get(d *Directory, id ident.ID) (*T, bool) {
	s := d.shard(id.Slot())
	s.mu.RLock()
	row, ok := t.rows(s)[id]
	s.mu.RUnlock()
	return row, ok
}

func (t *table[T]) all(d *Directory) (rows []*T) {
	for number := range d.shards {
		s := &d.shards[number]
		s.mu.RLock()
		rows = slices.AppendSeq(rows, maps.Values(t.rows(s)))
		s.mu.RUnlock()
	}
	return oldestFirst(rows)
}

// list returns the records of a slot's shard that match, oldest first.
func (t *table[T]) list(d *Directory, slot ident.Slot, match func(*T) bool) []*T {
	s := d.shard(slot)
	s.mu.RLock()
	defer s.mu.RUnlock()
	return oldestFirst(t.where(s, match))
}

// where returns the shard's records that match. The caller holds one of the shard's locks.
func (t *table[T]) where(s *shard, match func(*T) bool) (rows []*T) {
	for _, row := range t.rows(s) {
		if match(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func oldestFirst[T record](rows []*T) []*T {
	slices.SortFunc(rows, func(a, b *T) int {
		idA, createdA := (*a).identity()
		idB, createdB := (*b).identity()
		return cmp.Or(cmp.Compare(createdA, createdB), bytes.Compare(idA[:], idB[:]))
	})
	return rows
}

func (t *table[T]) load(s *shard, r persistence.Reader, root ident.ID) error {
	rows, err := persistence.LoadAll[*T](r, t.stored.Key(root))
	if err != nil {
		return err
	}
	for _, row := range rows {
		t.cache(s, row)
	}
	return nil
}

// cache puts a record in the shard's memory.
func (t *table[T]) cache(s *shard, row *T) {
	id, _ := (*row).identity()
	if t.index != nil {
		t.index(s, row)
	}
	t.rows(s)[id] = row
}

// put adds the saving of a record to an edit.
func (t *table[T]) put(e *edit, row *T) {
	if t.derive != nil {
		t.derive(e, row)
	}
	id, _ := (*row).identity()
	e.batch.Put(t.stored.RootKey(id), row)
	e.afterCommit(func() { t.cache(e.shard, row) })
	e.addChange((*row).asChange(), false)
}

// drop adds the removal of a record, and of nothing that it owns, to an edit.
func (t *table[T]) drop(e *edit, row *T) {
	id, _ := (*row).identity()
	e.batch.Delete(t.stored.RootKey(id))
	e.afterCommit(func() { delete(t.rows(e.shard), id) })
	e.addChange((*row).asChange(), true)
}

// save checks a record, puts it, and records that in the audit log.
func (t *table[T]) save(ctx context.Context, e *edit, row *T) error {
	if err := t.check(row, e.shard); err != nil {
		return err
	}
	t.put(e, row)
	audit.Record(ctx, e.batch, (*row).asSubject())
	return nil
}

// create stores a new record. If one has its id already, it returns that one and ErrRepeated.
func (t *table[T]) create(ctx context.Context, d *Directory, row *T) (*T, error) {
	id, _ := (*row).identity()
	var existing *T
	err := d.commit(ctx, id.Slot(), func(e *edit) error {
		existing = t.rows(e.shard)[id]
		if existing != nil {
			return ErrRepeated
		}
		return t.save(ctx, e, row)
	})
	if err != nil {
		return existing, err
	}
	return row, nil
}

// editExisting commits an edit that starts from an existing record.
func (t *table[T]) editExisting(ctx context.Context, d *Directory, id ident.ID, plan func(*edit, *T) error) error {
	return d.commit(ctx, id.Slot(), func(e *edit) error {
		row, ok := t.rows(e.shard)[id]
		if !ok {
			return fault.NotFoundf("There is no %s %s.", t.noun, id)
		}
		return plan(e, row)
	})
}

// update stores what change makes of a deep copy of a record. It copies because readers
// share the record and what it points to.
func (t *table[T]) update(ctx context.Context, d *Directory, id ident.ID, change func(*T) error) (*T, error) {
	next := new(T)
	err := t.editExisting(ctx, d, id, func(e *edit, row *T) error {
		stored, err := wire.Marshal(row)
		if err != nil {
			return err
		}
		if err := wire.Unmarshal(stored, next); err != nil {
			return err
		}
		if err := change(next); err != nil {
			return err
		}
		if (*next).asChange() != (*row).asChange() {
			return fault.Invalid("The id and the owner of this %s cannot be changed.", t.noun)
		}
		return t.save(ctx, e, next)
	})
	if err != nil {
		return nil, err
	}
	return next, nil
}

// remove commits what cascade plans for the record, and records that in the audit log.
func (t *table[T]) remove(ctx context.Context, d *Directory, id ident.ID, cascade func(*edit, *T)) error {
	return t.editExisting(ctx, d, id, func(e *edit, row *T) error {
		cascade(e, row)
		audit.Record(ctx, e.batch, (*row).asSubject())
		return nil
	})
}
