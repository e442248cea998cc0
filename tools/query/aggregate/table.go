package aggregate

import "math/bits"

// table numbers 64-bit hashes from 1, in the order that they are added. It is a hash table with
// linear probing, which is several times faster than a map here because the keys are hashes already.
type table struct {
	slots  []uint32 // A hash's number, or zero if the slot is empty. The length is a power of two.
	hashes []uint64 // By number.
}

func newTable() table { return table{make([]uint32, 64), make([]uint64, 1)} }

// find returns the number of a hash, or zero if it has not been added.
func (t *table) find(hash uint64) uint32 {
	for at := hash; ; at++ {
		if number := t.slots[at&uint64(len(t.slots)-1)]; number == 0 || t.hashes[number] == hash {
			return number
		}
	}
}

// add adds a hash that is not in the table, and returns its number.
func (t *table) add(hash uint64) uint32 {
	number := uint32(len(t.hashes))
	t.makeRoom(len(t.hashes) + 1)
	t.hashes = append(t.hashes, hash)
	t.place(number)
	return number
}

// makeRoom grows the table so that it can hold count hashes in all.
func (t *table) makeRoom(count int) {
	// A small table is kept sparse, so that nearly every lookup ends at its first slot.
	const small = 1 << 18
	size := max(2*count, min(6*count, small))
	if size <= len(t.slots) {
		return
	}
	t.slots = make([]uint32, 1<<bits.Len(uint(size-1)))
	t.hashes = reserve(t.hashes, count-len(t.hashes))
	for number := 1; number < len(t.hashes); number++ {
		t.place(uint32(number))
	}
}

func (t *table) place(number uint32) {
	mask := uint64(len(t.slots) - 1)
	at := t.hashes[number] & mask
	for t.slots[at] != 0 {
		at = (at + 1) & mask
	}
	t.slots[at] = number
}

// combine returns the hash of a sequence, given the hashes of its start and of its last item.
func combine(start, last uint64) uint64 { return start*0x9e3779b97f4a7c15 + last }
