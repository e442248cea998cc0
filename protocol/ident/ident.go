// Package ident makes the UUIDs of sessions, tenants and their objects. Each
// carries its organization's slot, so a request is routed without a directory.
// It imports nothing of the project.
package ident

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/google/uuid"
)

// An organization lives wholly in one slot, and a shard is a run of slots.
// Issued keys and stored data depend on both numbers.
const (
	Slots         = 4096
	Shards        = 32
	SlotsPerShard = Slots / Shards
)

// Slot is the unit by which organizations are placed in a cluster: a number below Slots
// that each of an organization's ids carries.
type Slot uint16

// Shard is a run of SlotsPerShard slots that is stored and replicated together. It is a
// number below Shards.
type Shard uint8

// Shard returns the shard that holds the slot.
func (s Slot) Shard() Shard { return Shard(s / SlotsPerShard) }

// FirstSlot returns the lowest slot of the shard.
func (s Shard) FirstSlot() Slot { return Slot(s) * SlotsPerShard }

// AllShards lists the shards in order.
func AllShards() []Shard {
	all := make([]Shard, Shards)
	for n := range all {
		all[n] = Shard(n)
	}
	return all
}

// RandomSlot returns a random slot in one of the given shards, for a new organization.
func RandomSlot(shards []Shard) Slot {
	drawn := random()
	return shards[int(drawn[0])%len(shards)].FirstSlot() + drawn.Slot()%SlotsPerShard
}

// ID is a version 4 UUID whose last 12 bits are a slot. The other 110 are random.
type ID [16]byte

// New returns a fresh id in the slot.
func New(slot Slot) ID { return random().withSlot(slot) }

// Derive returns a deterministic id for a name within its owner, in the owner's slot.
func Derive(owner ID, name string) ID {
	sum := sha256.Sum256(append(owner[:], name...))
	return ID(sum[:16]).withSlot(owner.Slot())
}

// Root returns the id under which a slot keeps records that belong to no one
// tenant. It is not a valid UUID, so no object has it.
func Root(slot Slot) (id ID) {
	binary.BigEndian.PutUint16(id[14:], uint16(slot))
	return id
}

// Parse reads a UUID in upper or lower case, and reports whether it is valid.
func Parse(text string) (ID, bool) {
	id, err := uuid.Parse(text)
	return ID(id), err == nil
}

// Slot returns the slot that the id carries.
func (id ID) Slot() Slot { return Slot(binary.BigEndian.Uint16(id[14:]) % Slots) }

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id == ID{} }

// String returns the usual form of a UUID, with hyphens.
func (id ID) String() string { return uuid.UUID(id).String() }

// MarshalText writes the usual form with hyphens.
func (id ID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// AppendText appends the usual form with hyphens to dst, without allocating.
func (id ID) AppendText(dst []byte) ([]byte, error) {
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst, nil
}

// UnmarshalText reads a UUID in upper or lower case.
func (id *ID) UnmarshalText(text []byte) error { return (*uuid.UUID)(id).UnmarshalText(text) }

func random() (id ID) {
	_, _ = rand.Read(id[:]) // It never fails.
	return id
}

// withSlot sets the UUID's version and variant bits, and puts the slot in its last 12
// bits.
func (id ID) withSlot(slot Slot) ID {
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	id[14] = id[14]&0xf0 | byte(slot>>8)
	id[15] = byte(slot)
	return id
}
