package persistence

import (
	"bytes"
	"encoding/binary"

	"github.com/callboard/callboard/protocol/ident"
)

// Key is the key of a stored record: a slot (2 bytes), a tenant (16), a table (1) and a
// suffix that the table defines. A shard, a slot and a tenant are therefore each one range
// of keys.
type Key []byte

const (
	tenantPrefixLen = 2 + len(ident.ID{})
	tablePrefixLen  = tenantPrefixLen + 1
)

// Table names one kind of record. The values are part of the stored format.
type Table byte

// Tables whose tenant is a slot's ident.Root.
const (
	Orgs        Table = 'O' // Organizations.
	Projects    Table = 'P' // Projects.
	Credentials Table = 'K' // Keys, service accounts, OAuth grants and sign-ins.
	Members     Table = 'M' // Members of organizations.
	LastUses    Table = 'U' // When each credential was last used.
	Erasures    Table = 'E' // Deleted projects whose data may still be on disk.
	FirstStart  Table = 'I' // The project that the first start made.
	Sessions    Table = 'S' // Open MCP sessions.
	staged      Table = 'T' // Fragments of a replicated batch that is not yet whole.
	Budgets     Table = 'B' // Each project's recent calls.
	Alerts      Table = 'L' // Where each project's events are sent.
	AuditLog    Table = 'G' // Who changed what, in each organization.
)

// Tables whose tenant is a project.
const (
	TraceHeaders Table = 'h' // One summary record for each trace.
	Chunks       Table = 'c' // A trace's spans and logs, one record for each request.
	Annotations  Table = 'n' // Evaluations, embeddings, verdicts and quotations of traces.
	IndexQueue   Table = 'q' // Writes that the indexer has yet to process.
	Removals     Table = 'r' // Deleted ranges that have yet to be purged from the disk.
	Usage        Table = 'u' // Counters whose sum is the project's stored bytes.
	Manifest     Table = 'm' // The list of the index's segments.
	Segments     Table = 'x' // The index's segments.

	Dictionaries     Table = 'w' // The text that chunks share, and the traces that use it.
	DictionaryCopies Table = 'a' // A second copy of that text.

	SessionIndex Table = 's' // The traces of each session id and prompt id.

	Groups             Table = 'g' // Groups of detections.
	Detections         Table = 'd' // Detections.
	Backfills          Table = 'b' // The progress of unfinished backfills.
	JudgeTasks         Table = 'j' // Traces that await a judge's verdict.
	InvestigationQueue Table = 'i' // Markers that the investigator has new failures to look at.
	Fixes              Table = 'f' // Fixes.
	Versions           Table = 'v' // The versions of each fix's text.
	FixInvestigations  Table = 't' // The investigation behind each fix.
	Changes            Table = 'k' // Changes for the worse in each workflow.
	ChangeQueue        Table = 'p' // The workflows that the change detector has yet to examine.

	Outbox     Table = 'o' // Events that have yet to be delivered to an alert.
	Deliveries Table = 'e' // The results of recent deliveries.
	Monitors   Table = 'y' // Whether each monitor is firing.
)

// Tables that describe this copy of the store. They are in no shard, so they are
// never replicated or backed up.
const (
	format    Table = 'F' // The format version.
	positions Table = 'A' // How much of each shard's log has been applied.
	purges    Table = 'Z' // The work that Purge has yet to do.
)

// localKey returns the key of a record that belongs to this node and to no shard. Its slot
// is one past the last.
func localKey(table Table, parts ...[]byte) Key {
	key := table.Key(ident.ID{}, parts...)
	binary.BigEndian.PutUint16(key, ident.Slots)
	return key
}

// shardRange returns a shard's first key, and the first key after it.
func shardRange(shard ident.Shard) (first, end Key) {
	slot := uint16(shard.FirstSlot())
	return binary.BigEndian.AppendUint16(nil, slot), binary.BigEndian.AppendUint16(nil, slot+ident.SlotsPerShard)
}

// Key returns the key of a record of the tenant. With fewer parts than the
// table's keys have, it is a prefix to scan.
func (t Table) Key(tenant ident.ID, parts ...[]byte) Key {
	key := append(TenantKey(tenant), byte(t))
	for _, part := range parts {
		key = append(key, part...)
	}
	return key
}

// RootKey returns the key of an object's record, in a table whose tenant is the root
// of the object's slot.
func (t Table) RootKey(id ident.ID) Key { return t.Key(ident.Root(id.Slot()), id[:]) }

// TenantKey returns the prefix of everything that a tenant has stored.
func TenantKey(tenant ident.ID) Key {
	key := make(Key, 0, 64)
	key = binary.BigEndian.AppendUint16(key, uint16(tenant.Slot()))
	return append(key, tenant[:]...)
}

// Number encodes a key part that sorts as the number does.
func Number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// Suffix returns what follows the slot, the tenant and the table.
func (k Key) Suffix() []byte { return k[tablePrefixLen:] }

// InShard reports whether a key from outside the store is well formed, and of the shard.
func (k Key) InShard(shard ident.Shard) bool {
	return len(k) >= tablePrefixLen && k.slot() < ident.Slots && k.slot().Shard() == shard
}

// Tenant returns the project, or the slot's root, that the key belongs to.
func (k Key) Tenant() ident.ID { return ident.ID(k[2:]) }

// Table returns the kind of record that the key is of.
func (k Key) Table() Table { return Table(k[tenantPrefixLen]) }

// Staged reports whether the key holds a fragment of a batch that has not taken effect.
func (k Key) Staged() bool { return k.Table() == staged }

func (k Key) slot() ident.Slot { return ident.Slot(binary.BigEndian.Uint16(k)) }

// end returns the first key after all that start with k. A slot's first byte is
// below 0xff, so there is one.
func (k Key) end() Key {
	end := bytes.Clone(k)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
