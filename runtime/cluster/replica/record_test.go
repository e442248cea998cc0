package replica

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// The input is a record's entries. Its head is made to follow the copy, so that they are reached.
func FuzzARecordIsAppliedToItsOwnShardOrRefused(f *testing.F) {
	log := new(memoryLog)
	w, project := claim(f, newReplica(f, log), log), ident.New(0)
	must(f, w.replica.store.WithCommitter(w, nil).Update(f.Context(), 0, func(b *persistence.Batch) error {
		b.Set(key("a"), []byte("value"))
		b.DeleteSized(key("b"), 9)
		b.Delete(persistence.Removals.Key(project))
		b.Delete(persistence.Erasures.Key(ident.Root(0), project[:]))
		b.DeletePrefix(persistence.TenantKey(project))
		for _, entry := range b.Entries(64) {
			f.Add(encode(persistence.Position{}, 1, [][]byte{entry})[recordHeaderSize:])
		}
		return nil
	}))
	for _, record := range log.records {
		f.Add(record[recordHeaderSize:])
	}
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x01\x03"))                                     // An empty entry.
	f.Add([]byte("\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01")) // A batch that ends after a kind.
	f.Add([]byte("\x00\x00\x00\x02\x01\x00"))                                                 // A piece with no name.
	f.Add([]byte("\x00\x00\x00\x0d\x00\x00\x00\x00\x00\x00\x00\x00\x00\x07\x00\x00\x00"))     // A batch with a wrong count.

	store, err := persistence.Open("", persistence.Options{FS: vfs.NewMem(), OnHalt: func(cause error) { panic(cause) }})
	must(f, err)
	f.Cleanup(func() { must(f, store.Close()) })
	must(f, store.InstallPage(1, persistence.Page{{persistence.TraceHeaders.Key(ident.Root(ident.Shard(1).FirstSlot())), nil}}))
	f.Fuzz(func(t *testing.T, entries []byte) {
		_, _, _ = decode(entries, persistence.Position{})
		r := &Replica{store: store}
		err := r.apply(append(encode(r.Position(), 1, nil), entries...))
		digest, _ := contents(t, r)
		if (err == nil) != (r.Position().Seq == 1) || err != nil && digest != 0 {
			t.Errorf("it gave %v, and left the position %v and the digest %x", err, r.Position(), digest)
		}
		if _, records := contents(t, &Replica{store: store, shard: 1}); records != 1 {
			t.Errorf("the next shard has %d records", records)
		}
		if digest != 0 {
			must(t, errors.Join(r.Drop(), store.Purge(t.Context())))
		}
	})
}
