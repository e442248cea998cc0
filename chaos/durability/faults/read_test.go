package faults_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/chaos/durability"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

type toolQuery struct {
	tool      string
	arguments Args
	path      string
}

// populateStore leaves a closed store with 200 traces, and returns queries that read it.
func populateStore(t *testing.T, dir string, disk vfs.FS) (key string, queries []toolQuery) {
	node := durability.Start(t, dir, persistence.Options{FS: disk})
	defer node.Close()
	key = node.NewKey("shop")
	c := node.ClientFor(key)
	detection := c.Call("create_detection", c.Detection("Declined", "declined")).Get("id").Str
	fix := c.Call("triage_create", Args{"title": "Title", "root_cause": "Cause", "user_email": ann}).Get("triage_id").Str
	var sent [][]trace.Record
	for range 200 {
		sent = append(sent, orderTrace())
	}
	durability.Must(t, c.Send(sent...))
	Has(t, c.Call("search_traces", nil), Args{"total": 200})
	return key, []toolQuery{
		{"get_trace_context", Args{"trace_id": ID(sent[100])}, "span_count"},
		{"search_traces", Args{"query": "declined"}, "[total,results.#]"},
		{"get_project_analytics", lastHour(), "data.current.trace_count"},
		{"get_detection_trend", Args{"detection_id": detection}, "total_occurrences"},
		{"preview_detection", Args{"type": "regex", "config": Args{"output_pattern": "declined"}}, "total_count"},
		{"triage_get", Args{"triage_id": fix}, "root_cause"},
		{"triage_list", nil, "triage_cards.#"},
	}
}

func TestAFailedReadIsUnavailableAndNeverAWrongAnswer(t *testing.T) {
	memory := vfs.NewMem()
	key, queries := populateStore(t, "store", memory)
	refusals := 0
	for _, goodReads := range []int64{0, 1, 2, 3, 5, 8, 13, 21} {
		var left atomic.Int64
		left.Store(math.MaxInt64)
		disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
			return errorIf(op.Kind == errorfs.OpFileReadAt && left.Add(-1) < 0, syscall.EIO)
		}))
		node := durability.Start(t, "store", persistence.Options{FS: disk}, durability.WithoutWorkers)
		for _, q := range queries {
			left.Store(goodReads)
			got, err := node.ClientFor(key).Try(q.tool, q.arguments)
			left.Store(math.MaxInt64)
			want := node.ClientFor(key).Call(q.tool, q.arguments).Get(q.path).Raw
			if err != nil && fault.Public(err).Code == fault.Unavailable {
				refusals++
			} else if err != nil || want == "" || got.Get(q.path).Raw != want {
				t.Errorf("%s after %d reads: got %s, %v; want %s", q.tool, goodReads, got.Get(q.path).Raw, err, want)
			}
		}
		node.Close()
	}
	if refusals < 8 {
		t.Errorf("only %d reads failed", refusals)
	}
}

func TestABadBlockOnDiskFailsOnlyWhatNeedsIt(t *testing.T) {
	dir := t.TempDir()
	key, _ := populateStore(t, dir, nil)
	tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
	table, err := os.ReadFile(tables[0])
	durability.Must(t, err)
	table[len(table)/6] ^= 0xff // Among the chunks.
	durability.Must(t, os.WriteFile(tables[0], table, 0o600))

	node := durability.Start(t, dir, persistence.Options{})
	defer node.Close()
	if err := backup.Write(t.Context(), io.Discard, backup.Local(node.Store)); !errors.Is(err, persistence.ErrDamaged) {
		t.Errorf("a backup gave %v", err)
	}
	c := node.ClientFor(key)
	durability.Must(t, c.Send(orderTrace()))
	Has(t, c.Call("search_traces", Args{"query": "declined"}), Args{"total": 201})
}

func TestADamagedTraceHoldsUpNoOther(t *testing.T) {
	for name, table := range map[string]persistence.Table{"head": persistence.TraceHeaders, "chunk": persistence.Chunks} {
		t.Run(name, func(t *testing.T) {
			disk, damaged := persistence.Options{FS: vfs.NewMem()}, orderTrace()
			node := durability.Start(t, "store", disk, durability.WithoutWorkers)
			key := node.NewKey("shop")
			c := node.ClientFor(key)
			durability.Must(t, c.Send(orderTrace(), damaged, orderTrace()))
			durability.Must(t, node.Store.Update(t.Context(), c.Project.Slot().Shard(), func(b *persistence.Batch) error {
				return b.Scan(table.Key(c.Project), func(key persistence.Key, _ []byte) error {
					if bytes.Contains(key, damaged[0].TraceID[:]) {
						b.Set(key, []byte("bad"))
					}
					return nil
				})
			}))
			node.Close()

			node = durability.Start(t, "store", disk)
			defer node.Close()
			c = node.ClientFor(key)
			durability.Must(t, c.Send(orderTrace()))
			Has(t, c.Call("search_traces", Args{"query": "durable"}), Args{"total": 3})
			if _, err := c.Try("get_trace_context", Args{"trace_id": ID(damaged)}); !errors.Is(err, persistence.ErrDamaged) {
				t.Errorf("reading it gave %v", err)
			}
			Has(t, c.Call("delete_traces", Args{"trace_id": ID(damaged)}), Args{"deleted": 1})
			durability.Must(t, c.Send(damaged))
			Has(t, c.Call("search_traces", Args{"query": "durable"}), Args{"total": 4})
		})
	}
}

func TestATraceThatPanicsTheIndexerWaitsAsideUntilARestart(t *testing.T) {
	disk := persistence.Options{FS: vfs.NewMem()}
	node := durability.Start(t, "store", disk, func(config *actors.Config) {
		config.Services.Prices = func(trace.Call) (trace.Cost, bool) { panic("no price") }
	})
	key := node.NewKey("shop")
	var sent [][]trace.Record
	for range 20 {
		call := Span{Kind: trace.LLM, Attrs: Args{"llm.model_name": "any", "llm.token_count.prompt": 7.0}}
		sent = append(sent, orderTrace(), Trace(Span{Input: "durable", Children: []Span{call}}))
	}
	durability.Must(t, node.ClientFor(key).Send(sent...))
	Has(t, node.ClientFor(key).Call("search_traces", Args{"query": "durable"}), Args{"total": 20})
	node.Close()

	node = durability.Start(t, "store", disk)
	defer node.Close()
	Has(t, node.ClientFor(key).Call("search_traces", Args{"query": "durable"}), Args{"total": 40})
}

func TestABadByteInANewStoresLogIsNotTakenForItsEnd(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	store, err := persistence.Open(dir, persistence.Options{})
	durability.Must(t, err)
	defer store.Close()
	for n := range uint64(8) {
		durability.Must(t, store.Update(t.Context(), 0, func(b *persistence.Batch) error {
			b.Set(persistence.TraceHeaders.Key(ident.Root(0), persistence.Number(n)), bytes.Repeat([]byte("acknowledged"), 1000))
			return nil
		}))
	}
	files, err := os.ReadDir(dir)
	durability.Must(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if os.IsNotExist(err) { // The first log is deleted in the background.
			continue
		}
		if at := bytes.Index(data, []byte("acknowledged")); at >= 0 {
			data[at] ^= 1
		}
		durability.Must(t, errors.Join(err, os.WriteFile(filepath.Join(crashed, file.Name()), data, 0o600)))
	}
	if opened, err := persistence.Open(crashed, persistence.Options{}); err == nil {
		t.Error("the store opened without its acknowledged writes", opened.Close())
	}
}
