// Package salvage makes a sound store from what can still be read of a damaged one. It
// imports persistence, its directory, spans, detections and fixes, and protocol.
package salvage

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// Report says what the damage has cost.
type Report struct {
	// Gaps counts the ranges of records that could not be read.
	Gaps int
	// Directory is set if one of them may have held keys, members or whole organizations.
	Directory bool
	// Projects are those that may have lost records.
	Projects []Loss
}

// Loss describes a project that may have lost records.
type Loss struct {
	ID   ident.ID
	Name string
	// Traces counts those of which no span is left.
	Traces int
}

// batchBytes is the size of the records after which a batch is committed.
const batchBytes = 2 << 20

// Into fills an empty store from the damaged one in dir. After an error the store must
// be thrown away.
func Into(ctx context.Context, store *persistence.Store, dir string) (report Report, err error) {
	copied := copier{store: store, tenants: map[ident.Slot]map[ident.ID]bool{}}
	gaps, err := persistence.ReadSalvageable(dir, func(key persistence.Key, value []byte) error { return copied.add(ctx, key, value) })
	if err != nil {
		return report, err
	}
	if err := copied.commit(ctx); err != nil {
		return report, err
	}
	touched := func(tenant ident.ID) bool {
		return slices.ContainsFunc(gaps, func(gap persistence.Gap) bool { return gap.Overlaps(persistence.TenantKey(tenant)) })
	}
	report.Gaps = len(gaps)
	for slot := range ident.Slot(ident.Slots) {
		report.Directory = report.Directory || touched(ident.Root(slot))
	}
	for _, slot := range slices.Sorted(maps.Keys(copied.tenants)) {
		projects, err := repairOwners(ctx, store, slot, copied.tenants[slot])
		if err != nil {
			return report, err
		}
		for _, project := range projects {
			if !touched(project.ID) {
				continue
			}
			lost, err := repairTraces(ctx, store, project.ID)
			if err != nil {
				return report, err
			}
			// A record that cannot be decoded is no reason to give up all the others.
			if err := repairRecords(ctx, store, project); err != nil && !errors.Is(err, persistence.ErrDamaged) {
				return report, err
			}
			report.Projects = append(report.Projects, Loss{project.ID, project.Name, lost})
		}
	}
	return report, nil
}

// copier commits records in batches, and collects the tenants that they belong to.
type copier struct {
	store   *persistence.Store
	tenants map[ident.Slot]map[ident.ID]bool

	shard ident.Shard
	page  persistence.Page
	bytes int
}

func (c *copier) add(ctx context.Context, key persistence.Key, value []byte) error {
	slot := key.Tenant().Slot()
	if slot.Shard() != c.shard || c.bytes > batchBytes {
		if err := c.commit(ctx); err != nil {
			return err
		}
	}
	if c.tenants[slot] == nil {
		c.tenants[slot] = map[ident.ID]bool{}
	}
	c.tenants[slot][key.Tenant()] = true
	c.shard, c.bytes = slot.Shard(), c.bytes+len(key)+len(value)
	c.page = append(c.page, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
	return nil
}

func (c *copier) commit(ctx context.Context) error {
	page := c.page
	c.page, c.bytes = nil, 0
	return c.store.Update(ctx, c.shard, func(b *persistence.Batch) error {
		for _, record := range page {
			b.Set(record[0], record[1])
		}
		return nil
	})
}
