package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/callboard/callboard/chaos/durability"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/salvage"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

const salvagedTraces = 400

// corruptStore writes a store of one file, and flips a byte at each of the fractions of its length. It
// returns the store's one project and its traces.
func corruptStore(t *testing.T, dir string, flips ...float64) (project *directory.Project, sent [][]trace.Record) {
	node := durability.Start(t, dir, persistence.Options{})
	c := node.ClientFor(node.NewKey("shop"))
	for range salvagedTraces {
		sent = append(sent, orderTrace())
	}
	durability.Must(t, c.Send(sent...))
	Has(t, c.Call("search_traces", nil), Args{"total": salvagedTraces})
	project = node.Directory.AllProjects()[0]
	node.Close()

	tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
	table, err := os.ReadFile(tables[0])
	durability.Must(t, err)
	for _, flip := range flips {
		table[int(flip*float64(len(table)))] ^= 1
	}
	durability.Must(t, os.WriteFile(tables[0], table, 0o600))
	return project, sent
}

func TestASalvagedStoreHasAllButTheBadBlocksAndItsViewsAgree(t *testing.T) {
	// In order, the file has the directory, chunks, heads and the index.
	for _, flips := range [][]float64{{0, 0.58}, {0.15, 0.5, 0.9}} {
		t.Run(fmt.Sprint(flips), func(t *testing.T) {
			damaged, sound := t.TempDir(), t.TempDir()
			project, sent := corruptStore(t, damaged, flips...)
			store, err := persistence.Open(sound, persistence.Options{})
			durability.Must(t, err)
			report, err := salvage.Into(t.Context(), store, damaged)
			durability.Must(t, err)
			durability.Must(t, store.Close())

			node := durability.Start(t, sound, persistence.Options{})
			defer node.Close()
			_, key, err := node.Directory.CreateKey(t.Context(), directory.Credential{Project: project.ID})
			durability.Must(t, err)
			c, left := node.ClientFor(key), 0
			for _, records := range sent {
				if got, err := c.Try("get_trace_context", Args{"trace_id": ID(records)}); err == nil {
					Has(t, got, Args{"span_count": len(records)})
					left++
				}
			}
			// A trace whose head and chunks shared a bad block is in no count.
			const mostInABlock = 40
			lost := 0
			for _, loss := range report.Projects {
				lost += loss.Traces
			}
			if report.Gaps != len(flips) || left+lost > salvagedTraces || salvagedTraces-left > mostInABlock*len(flips) {
				t.Errorf("%d traces are left, and the report is %+v", left, report)
			}
			Has(t, c.Call("search_traces", Args{"query": "declined"}), Args{"total": left})
			durability.Must(t, node.Store.Read(t.Context(), project.ID.Slot(), func(r persistence.Reader) error {
				uncounted, err := spans.StoredBytes(r, project.ID)
				for _, table := range []persistence.Table{persistence.Chunks, persistence.Dictionaries, persistence.DictionaryCopies, persistence.Annotations} {
					durability.Must(t, r.Scan(table.Key(project.ID), func(_ persistence.Key, value []byte) error {
						uncounted -= int64(len(value))
						return nil
					}))
				}
				if uncounted != 0 {
					t.Errorf("the count of stored bytes is off by %d", uncounted)
				}
				return err
			}))
		})
	}
}
