package retention_test

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	. "github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// randomText returns text that compresses little.
func randomText(random *rand.ChaCha8, size int) string {
	data := make([]byte, size*3/4)
	_, _ = random.Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

// storeFiles returns the contents of a store's files, end to end, once it is at rest.
func storeFiles(t *testing.T, dir string) (all []byte) {
	synctest.Wait()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		contents, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		all = append(all, contents...)
	}
	return all
}

func segmentIDs(t *testing.T, p *Project) (ids []uint64) {
	synctest.Wait()
	must(t, p.Read(t.Context(), func(r persistence.Reader) error {
		manifest, err := index.ReadManifest(r, p.ID)
		for _, segment := range manifest.Segments {
			ids = append(ids, segment.ID)
		}
		return err
	}))
	return ids
}

func TestAProjectUnderRetentionKeepsASteadySize(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		const retainedHours, hourlyBytes = 3, 512 << 10
		p, random := NewIn(t, dir), rand.NewChaCha8([32]byte{1})
		p.Edit(func(record *directory.Project) { record.Retention = new(directory.Duration(retainedHours * time.Hour)) })
		time.Sleep(30 * time.Minute)
		var sizes []int
		for range 20 {
			for range 4 {
				p.Send(Trace(Span{Input: randomText(random, hourlyBytes/4)}))
			}
			time.Sleep(time.Hour)
			sizes = append(sizes, len(storeFiles(t, dir)))
		}
		t.Log("bytes on disk, by hour:", sizes)
		// The store's list of files grows until it is rewritten at 1 MiB.
		if steady := sizes[retainedHours+1:]; slices.Max(steady) > slices.Min(steady)+hourlyBytes/2 {
			t.Error("the size is not steady")
		}
	})
}

func TestAPurgeRewritesOnlyTheSegmentsOfTheDeletedTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		grown, deleted := Trace(Span{Children: []Span{{}}}), Trace(Span{})
		for _, batch := range [][]trace.Record{slices.Concat(grown[:1], Trace(Span{})), slices.Concat(deleted, Trace(Span{})), grown[1:]} {
			p.Send(batch)
			p.Found(nil)
		}
		before := segmentIDs(t, p)
		p.Call("delete_traces", Args{"trace_id": ID(deleted)})
		time.Sleep(11 * time.Second)
		// The first segment has a dead document too, but of a trace that still exists.
		if after := segmentIDs(t, p); !slices.Contains(after, before[0]) || slices.Contains(after, before[1]) {
			t.Errorf("the segments were %v, and are %v", before, after)
		}
	})
}

func TestDeletedTextLeavesChunksNotesAndOldSegments(t *testing.T) {
	for name, listsRanges := range map[string]bool{"a removal with ranges": true, "a removal with an empty value": false} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			synctest.Test(t, func(t *testing.T) {
				p, random := NewIn(t, dir), rand.NewChaCha8([32]byte{2})
				tool, question := randomText(random, 40), randomText(random, 40)
				secret := Trace(Span{Input: randomText(random, 200), Children: []Span{{Name: tool, Kind: "TOOL"}}})
				chunk := otlp.Pack(secret)[0].Data
				p.Send(secret)
				p.Call("log_evaluation", Args{"trace_id": ID(secret), "question": question})
				for range 8 { // The trace's first segment is merged away.
					p.Send(Trace(Span{}))
					p.Found(nil)
				}
				onDisk := func() (count int) {
					files := storeFiles(t, dir)
					for _, text := range [][]byte{chunk[len(chunk)/2:][:16], []byte(tool[8:32]), []byte(question[8:32])} {
						if bytes.Contains(files, text) {
							count++
						}
					}
					return count
				}
				if count := onDisk(); count != 3 {
					t.Fatalf("only %d of the texts were ever on the disk", count)
				}
				p.Call("delete_traces", Args{"trace_id": ID(secret)})
				if !listsRanges {
					must(t, p.Update(t.Context(), func(b *persistence.Batch) error {
						return b.Scan(persistence.Removals.Key(p.ID), func(key persistence.Key, _ []byte) error {
							b.Set(key, nil)
							return nil
						})
					}))
				}
				p.Reopen()
				time.Sleep(15 * time.Second)
				if count := onDisk(); count > 0 {
					t.Errorf("%d of the texts are still on the disk", count)
				}
			})
		})
	}
}

func TestUnderTheReserveMergesWaitAndPurgesGoOn(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		store, err := persistence.Open(dir, persistence.Options{ReserveBytes: 1 << 60})
		must(t, err)
		t.Cleanup(func() { must(t, store.Close()) })
		p := New(t, func(config *workspace.Config) { config.Store = store })
		var last []trace.Record
		for range 6 {
			last = Trace(Span{})
			_, err := p.Spans.Append(t.Context(), otlp.Pack(slices.Concat(last, Trace(Span{}))), wire.Earliest)
			must(t, err)
			p.Found(nil)
		}
		before := segmentIDs(t, p)
		p.Call("delete_traces", Args{"trace_id": ID(last)})
		time.Sleep(time.Minute)
		if after := segmentIDs(t, p); len(before) != 6 || !slices.Equal(after[:5], before[:5]) || slices.Contains(after, before[5]) {
			t.Errorf("the segments were %v, and are %v", before, after)
		}
	})
}
