package spans

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

func (f *fixture) reopen(project ident.ID, limit int64) {
	f.Log = Open(f.store, project, func() {})
	f.Limit = func() int64 { return limit }
}

// measure returns the stored count, and what a scan of the rows adds up to.
func (f *fixture) measure() (counted, scanned int64) {
	err := f.store.Read(f.t.Context(), f.project.Slot(), func(r persistence.Reader) (err error) {
		counted, err = StoredBytes(r, f.project)
		for _, table := range []persistence.Table{persistence.Chunks, persistence.Dictionaries, persistence.DictionaryCopies, persistence.Annotations} {
			if err == nil {
				err = r.Scan(table.Key(f.project), func(_ persistence.Key, value []byte) error {
					scanned += int64(len(value))
					return nil
				})
			}
		}
		return err
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return counted, scanned
}

func chunkOf(id byte, size int) otlp.Chunk {
	return otlp.Chunk{Trace: trace.ID{id}, Spans: 1, Size: size, Data: make([]byte, size)}
}

func TestTheCountEqualsAScanOfTheRows(t *testing.T) {
	f := newFixture(t)
	ended, end := context.WithCancel(t.Context())
	end()
	rapid.Check(t, func(r *rapid.T) {
		f.reopen(ident.New(1), math.MaxInt64)
		id, size := rapid.ByteRange(1, 3), rapid.IntRange(1, 300)
		ctx := rapid.SampledFrom([]context.Context{t.Context(), t.Context(), t.Context(), ended})
		// The errors are refusals and cancellations, after which the count must hold too.
		r.Repeat(map[string]func(*rapid.T){
			"append": func(r *rapid.T) {
				cutoff := rapid.SampledFrom([]wire.Time{wire.Earliest, wire.Latest}).Draw(r, "cutoff")
				_, _ = f.Append(ctx.Draw(r, "ctx"), []otlp.Chunk{chunkOf(id.Draw(r, "id"), size.Draw(r, "size"))}, cutoff)
			},
			"annotate": func(r *rapid.T) {
				annotation := rapid.SampledFrom([]Annotation{{Kind: Evaluation}, {Kind: Embedding, Name: []byte{0}}}).Draw(r, "note")
				annotation.Trace, annotation.Value = trace.ID{id.Draw(r, "id")}, make([]byte, size.Draw(r, "size"))
				_, _ = f.Annotate(ctx.Draw(r, "ctx"), []Annotation{annotation}, wire.Earliest)
			},
			"delete": func(r *rapid.T) {
				_, _ = f.Delete(ctx.Draw(r, "ctx"), []trace.ID{{id.Draw(r, "id")}, {id.Draw(r, "another")}}, wire.Latest)
			},
			"restart": func(r *rapid.T) { f.reopen(f.project, rapid.Int64Range(500, 5000).Draw(r, "limit")) },
			"": func(r *rapid.T) {
				counted, scanned := f.measure()
				if m := &f.usage; counted != scanned || m.reserved != 0 || m.loaded && m.stored != scanned {
					r.Fatalf("the rows hold %d; the store counts %d, and memory %d with %d claimed", scanned, counted, m.stored, m.reserved)
				}
			},
		})
	})
}

func TestRacingWritesFillTheLimitExactly(t *testing.T) {
	f := newFixture(t)
	race := func() (stored int64) {
		f.reopen(f.project, 5000)
		var admitted atomic.Int64
		var writers sync.WaitGroup
		for id := range byte(200) {
			writers.Go(func() {
				if _, err := f.Append(t.Context(), []otlp.Chunk{chunkOf(id, 100)}, wire.Earliest); err == nil {
					admitted.Add(1)
				} else if fault.Public(err).Reason != fault.StorageFull {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		return admitted.Load()
	}
	first, afterRestart := race(), race()
	if counted, scanned := f.measure(); first != 50 || afterRestart != 0 || counted != 5000 || scanned != 5000 {
		t.Errorf("admitted %d and then %d; counted %d of %d bytes", first, afterRestart, counted, scanned)
	}
}

func TestARequestOfSeveralCommitsIsRefusedWhole(t *testing.T) {
	f := newFixture(t)
	f.reopen(f.project, 2*commitBytes)
	_, err := f.Append(t.Context(), []otlp.Chunk{chunkOf(1, commitBytes), chunkOf(2, commitBytes+1)}, wire.Earliest)
	if _, scanned := f.measure(); err == nil || scanned != 0 {
		t.Errorf("stored %d bytes: %v", scanned, err)
	}
	if _, err := f.Append(t.Context(), []otlp.Chunk{chunkOf(1, commitBytes), chunkOf(2, commitBytes)}, wire.Earliest); err != nil || f.usage.reserved != 0 {
		t.Errorf("at the limit: %v, with %d bytes still claimed", err, f.usage.reserved)
	}
}
