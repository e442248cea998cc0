package retention_test

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestDeletingAUsersTracesLeavesTheOthers(t *testing.T) {
	p := New(t)
	of := func(user string) Span { return Span{Input: "private", Attrs: Args{"user.id": user}} }
	first, other := Trace(of("bob")), Trace(of("Bob"))
	p.Send(first, Trace(of("bob")), other)
	p.Call("log_evaluation", Args{"trace_id": ID(first), "question": "Right?"})
	Has(t, p.Call("delete_traces", Args{"user_id": "bob"}), Args{"deleted": 2})
	for _, mode := range []string{"keyword", "semantic"} {
		if got := p.Found(Args{"query": "private", "mode": mode}); !slices.Equal(got, []string{ID(other)}) {
			t.Errorf("%s search finds %v", mode, got)
		}
	}
	p.Fails(fault.NotFound, "get_trace_context", Args{"trace_id": ID(first)})
	p.Fails(fault.NotFound, "delete_traces", Args{"trace_id": ID(first)})
	p.Fails(fault.InvalidArgument, "delete_traces", nil)
	p.Send(first)
	Has(t, p.Call("get_trace_evaluations", Args{"trace_id": ID(first)}), Args{"total": 0})
}

func TestRetentionCountsFromTheLastArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		p.Edit(func(record *directory.Project) { record.Retention = new(directory.Duration(10 * time.Minute)) })
		old, renewed := Trace(Span{Children: []Span{{}}}), Trace(Span{Children: []Span{{}}})
		p.Send(old, renewed[:1])
		time.Sleep(9 * time.Minute)
		p.Send(renewed[1:])
		Has(t, p.Call("search_traces", nil), Args{"total": 2})
		time.Sleep(time.Minute + time.Millisecond)
		Has(t, p.Call("search_traces", nil), Args{"results.#.trace_id": []string{ID(renewed)}, "total": 1})
		p.Fails(fault.NotFound, "get_trace_context", Args{"trace_id": ID(old)})
		p.Send(old[:1])
		Has(t, p.Call("get_trace_context", Args{"trace_id": ID(old)}), Args{"span_count": 1})

		time.Sleep(2 * time.Hour)
		err := p.Read(t.Context(), func(r persistence.Reader) error {
			return r.Scan(persistence.TenantKey(p.ID), func(key persistence.Key, _ []byte) error {
				if bytes.Contains(key, old[0].TraceID[:]) || bytes.HasPrefix(key, persistence.Segments.Key(p.ID)) {
					t.Errorf("%x is still stored", key)
				}
				return nil
			})
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestExpiredTracesMakeRoomAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		old, renewed, next := Trace(Span{Input: strings.Repeat(rand.Text(), 9)}), Trace(Span{Children: []Span{{}}}), Trace(Span{})
		p.Send(renewed[:1], old)
		time.Sleep(5 * time.Minute)
		p.Send(renewed[1:])
		stored, err := p.StoredBytes(t.Context(), p.ID)
		if err != nil {
			t.Fatal(err)
		}
		p.Edit(func(record *directory.Project) {
			record.Retention, record.Limits.StorageBytes = new(directory.Duration(10*time.Minute)), &stored
		})
		if _, err := p.Ingest(t.Context(), otlp.Pack(next)); fault.Public(err).Reason != fault.StorageFull {
			t.Fatalf("a full project answered %v", err)
		}
		time.Sleep(6 * time.Minute)
		p.Send(next)
		Has(t, p.Call("search_traces", nil), Args{"total": 2})
		Has(t, p.Call("get_trace_context", Args{"trace_id": ID(renewed)}), Args{"span_count": 2})
	})
}

func TestADeletedTraceLeavesTheDisk(t *testing.T) {
	dir := t.TempDir()
	onDisk := func(data []byte) (found bool) {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			contents, _ := os.ReadFile(path) // A folder, or a file that has just been removed.
			found = found || bytes.Contains(contents, data)
			return nil
		})
		return found
	}
	synctest.Test(t, func(t *testing.T) {
		p := NewIn(t, dir)
		secret := Trace(Span{Input: rand.Text() + rand.Text() + rand.Text()})
		chunk := otlp.Pack(secret)[0].Data
		stored := chunk[len(chunk)/2:][:16]
		p.Send(secret, Trace(Span{}), Trace(Span{}), Trace(Span{}))
		if p.Found(nil); !onDisk(stored) {
			t.Fatal("the trace was never on the disk")
		}
		p.Call("delete_traces", Args{"trace_id": ID(secret)})
		p.Reopen()
		time.Sleep(24 * time.Hour)
		if onDisk(stored) {
			t.Error("the trace is still on the disk")
		}
		view, err := p.View(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer view.Close()
		for _, part := range view.Parts {
			if slices.Contains(part.Trace, secret[0].TraceID) {
				t.Error("the trace is still in a segment")
			}
		}
	})
}
