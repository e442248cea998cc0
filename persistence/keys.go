package persistence

import (
	"bytes"
	"encoding/binary"

	"github.com/callboard/callboard/protocol/ident"
)

// Key is a slot (2 bytes), a tenant (16), a table (1) and the table's own part.
// A shard, a slot and a tenant are therefore each one range of keys.
type Key []byte

const (
	tenantPrefixLen = 2 + len(ident.ID{})
	tablePrefixLen  = tenantPrefixLen + 1
)

// Table names one kind of record. The values are part of the stored format.
type Table byte

// Tables whose tenant is a slot's ident.Root.
const (
	Orgs        Table = 'O'
	Projects    Table = 'P'
	Credentials Table = 'K'
	Members     Table = 'M'
	LastUses    Table = 'U'
	Erasures    Table = 'E'
	FirstStart  Table = 'I'
	Sessions    Table = 'S'
	staged      Table = 'T'
	Budgets     Table = 'B'
)

// Tables whose tenant is a project.
const (
	TraceHeaders Table = 'h'
	Chunks       Table = 'c'
	Annotations  Table = 'n'
	IndexQueue   Table = 'q'
	Removals     Table = 'r'
	Usage        Table = 'u'
	Manifest     Table = 'm'
	Segments     Table = 'x'

	SessionIndex Table = 's'

	Groups             Table = 'g'
	Detections         Table = 'd'
	Backfills          Table = 'b'
	JudgeTasks         Table = 'j'
	InvestigationQueue Table = 'i'
	Fixes              Table = 'f'
	Versions           Table = 'v'
	FixInvestigations  Table = 't'
)

// Tables that describe this copy of the store. They are in no shard, so they are
// never replicated or backed up.
const (
	format    Table = 'F'
	positions Table = 'A'
	purges    Table = 'Z'
)

// localKey has the shape of any other key, with a slot past the last.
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

// TenantKey returns the prefix of everything that a tenant has stored.
func TenantKey(tenant ident.ID) Key {
	key := make(Key, 0, 64)
	key = binary.BigEndian.AppendUint16(key, uint16(tenant.Slot()))
	return append(key, tenant[:]...)
}

// Number encodes a key part that sorts as the number does.
func Number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// Suffix returns the table's own part of the key.
func (k Key) Suffix() []byte { return k[tablePrefixLen:] }

// InShard reports whether a key from outside the store is well formed, and of the shard.
func (k Key) InShard(shard ident.Shard) bool {
	return len(k) >= tablePrefixLen && k.slot() < ident.Slots && k.slot().Shard() == shard
}

// Tenant returns the project, or the slot's root, that the key belongs to.
func (k Key) Tenant() ident.ID { return ident.ID(k[2:]) }

// Table returns the kind of record that the key is of.
func (k Key) Table() Table { return Table(k[tenantPrefixLen]) }

// Staged reports whether the key holds a piece of a batch that has not taken effect.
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
