package persistence

import (
	"bytes"
	"errors"
	"log/slog"
	"math/big"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
)

// Gap is a range of keys, from First up to End, that could not be read.
type Gap struct{ First, End Key }

// Overlaps reports whether the gap may have held a key with the prefix.
func (g Gap) Overlaps(prefix Key) bool {
	return bytes.Compare(g.First, prefix.end()) < 0 && bytes.Compare(prefix, g.End) < 0
}

// ReadSalvageable calls emit, in no order, with each record of a damaged store that can
// still be read. It changes none of the store's data. A bad block hides the older records
// in its range too, so nothing that was deleted or replaced comes back.
func ReadSalvageable(dir string, emit func(key Key, value []byte) error) (gaps []Gap, err error) {
	monitor := &failureMonitor{log: slog.New(slog.DiscardHandler), onHalt: exitProcess}
	settings := pebbleOptions(nil, monitor, 0)
	settings.ReadOnly, settings.DisableConsistencyCheck = true, true
	db, err := openPebble(dir, settings)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// These records may be among the damaged.
	if version, _, _ := Load[int](reader{db, monitor}, formatKey); CheckVersion(version) != nil {
		return nil, CheckVersion(version)
	}
	if replicas, _ := Any(reader{db, monitor}, localKey(positions)); replicas {
		return nil, errors.New("it belongs to a node of a cluster: start that node on an empty directory, and it copies its shards from the others")
	}
	r := salvageReader{db: db, emit: emit}
	first, _ := shardRange(0)
	_, end := shardRange(ident.Shards - 1)
	err = r.read(Gap{first, end}, maxBisections)
	return r.gaps, err
}

// maxBisections is how often an unreadable range is halved without finding a record before
// it is given up. Each failed read is slow, because Pebble searches the block for a flipped
// bit.
const maxBisections = 4

// salvageReader emits the readable records of a damaged database, and collects the gaps
// between them.
type salvageReader struct {
	db   *pebble.DB
	emit func(Key, []byte) error
	gaps []Gap
}

// read emits the records of a range. It reads from both ends up to the damage, and then
// bisects what is left, to find intact records between two bad blocks.
func (r *salvageReader) read(unread Gap, tries int) error {
	for _, backwards := range []bool{false, true} {
		found, whole, err := r.advance(&unread, backwards)
		if whole || err != nil {
			return err
		}
		if found {
			tries = maxBisections
		}
	}
	if middle := r.median(unread); tries > 0 && middle != nil {
		if err := r.read(Gap{unread.First, middle}, tries-1); err != nil {
			return err
		}
		return r.read(Gap{middle, unread.End}, tries-1)
	}
	if last := len(r.gaps) - 1; last >= 0 && bytes.Equal(r.gaps[last].End, unread.First) {
		r.gaps[last].End = unread.End
	} else {
		r.gaps = append(r.gaps, unread)
	}
	return nil
}

// advance emits records from one end of a range until a read fails, and shrinks the range to
// match. It reports whether it found any record, and whether it reached the other end.
func (r *salvageReader) advance(unread *Gap, backwards bool) (found, whole bool, err error) {
	iter, err := r.db.NewIter(&pebble.IterOptions{LowerBound: unread.First, UpperBound: unread.End})
	if err != nil {
		return false, false, err
	}
	start, step := iter.First, iter.Next
	if backwards {
		start, step = iter.Last, iter.Prev
	}
	valid := start()
	for ; valid && err == nil; valid = step() {
		value, failure := iter.ValueAndErr()
		if failure != nil {
			break
		}
		found, err = true, r.emit(iter.Key(), value)
		if backwards {
			unread.End = bytes.Clone(iter.Key())
		} else {
			unread.First = append(bytes.Clone(iter.Key()), 0)
		}
	}
	return found, iter.Close() == nil && !valid, err
}

// median returns a key at which about half of a range's blocks have begun, or nil if it
// lies in one. Only the files' indexes are read. If one is bad, any key will have to do.
func (r *salvageReader) median(g Gap) Key {
	least, leastErr := r.db.EstimateDiskUsage(g.First, g.First)
	most, mostErr := r.db.EstimateDiskUsage(g.First, g.End)
	if leastErr != nil || mostErr != nil {
		return g.midpoint()
	}
	around := g
	for key := around.midpoint(); key != nil; key = around.midpoint() {
		if size, _ := r.db.EstimateDiskUsage(g.First, key); size > (least+most)/2 {
			around.End = key
		} else {
			around.First = key
		}
	}
	if bytes.Equal(around.End, g.End) {
		return nil
	}
	return around.End
}

// midpoint returns the key halfway through the gap, treating keys as base-256 fractions. It
// is nil if no key lies in between.
func (g Gap) midpoint() Key {
	length, sum := max(len(g.First), len(g.End)), new(big.Int)
	for _, key := range []Key{g.First, g.End} {
		sum.Add(sum, new(big.Int).Lsh(new(big.Int).SetBytes(key), uint(8*(length-len(key)))))
	}
	middle := sum.Rsh(sum, 1).FillBytes(make([]byte, length))
	if bytes.Compare(g.First, middle) >= 0 || bytes.Compare(middle, g.End) >= 0 {
		return nil
	}
	return middle
}
