package audit

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Filter selects entries. A zero field selects all.
type Filter struct {
	Org ident.ID
	// Projects, unless it is nil, lists the projects that an entry may be about.
	Projects       []ident.ID
	Action, Target string
	// Actor is an id or an email address.
	Actor string
}

func (f *Filter) matches(entry []byte) bool {
	is := func(wanted string, paths ...string) bool {
		return wanted == "" || slices.ContainsFunc(paths, func(path string) bool { return strings.EqualFold(gjson.GetBytes(entry, path).Str, wanted) })
	}
	if f.Projects != nil && !slices.ContainsFunc(f.Projects, func(id ident.ID) bool { return is(id.String(), "project_id") }) {
		return false
	}
	return is(f.Action, "action") && is(f.Target, "target") && is(f.Actor, "actor.id", "actor.email", "actor.claimed_email")
}

// List returns the newest entries of some shards that pass a filter, as JSON, and counts all that do.
func List(ctx context.Context, store *persistence.Store, shards []ident.Shard, filter Filter, limit int) (newest []wire.Raw, total int, err error) {
	type found struct {
		order string
		entry wire.Raw
	}
	var kept []found
	keptOfOrg := map[string]int{} // By the key up to its time.
	for _, prefix := range filter.prefixes(shards) {
		err := store.Read(ctx, prefix.Tenant().Slot(), func(r persistence.Reader) error {
			return r.Scan(prefix, func(key persistence.Key, value []byte) error {
				if !filter.matches(value) {
					return nil
				}
				total++
				log, order := key[:len(key)-8], key[len(key)-8:]
				if keptOfOrg[string(log)] < limit {
					keptOfOrg[string(log)]++
					kept = append(kept, found{string(order), bytes.Clone(value)})
				}
				return ctx.Err()
			})
		})
		if err != nil {
			return nil, 0, err
		}
	}
	slices.SortFunc(kept, func(a, b found) int { return cmp.Compare(a.order, b.order) })
	for _, f := range kept[:min(len(kept), limit)] {
		newest = append(newest, f.entry)
	}
	return newest, total, nil
}

// prefixes returns the prefixes of the keys that the filter may select.
func (f *Filter) prefixes(shards []ident.Shard) (prefixes []persistence.Key) {
	if !f.Org.IsZero() {
		return []persistence.Key{Prefix(f.Org)}
	}
	for _, shard := range shards {
		for slot := range ident.Slot(ident.SlotsPerShard) {
			prefixes = append(prefixes, persistence.AuditLog.Key(ident.Root(shard.FirstSlot()+slot)))
		}
	}
	return prefixes
}
