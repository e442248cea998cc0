package soak

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/filescan"
	"github.com/callboard/callboard/chaos/soak/report"
)

// A markedTrace holds two unique markers, which must leave every data directory once it is deleted.
type markedTrace struct {
	owner tenant
	id    string
	// user is the trace's user.id, and word is in its text.
	user, word filescan.Marker
	// deletion is fixed once the trace is in run.deleted.
	deletion checks.Deletion
	// cleanScans counts the scans in a row that found neither marker. Only watchErasures writes it.
	cleanScans atomic.Int32
}

// erased reports whether the markers have left the disk. That takes two scans, since one
// can miss text that a compaction is moving.
func (m *markedTrace) erased() bool { return m.cleanScans.Load() >= 2 }

// newMarker makes random text in lower case, which the search index stores unchanged.
func newMarker() filescan.Marker {
	return filescan.Marker{Text: strings.ToLower(rand.Text()), Created: time.Now()}
}

// writeMarked stores a marked trace, and waits until both its markers can be seen on disk.
func (r *run) writeMarked(ctx context.Context, owner tenant) (m *markedTrace, err error) {
	// Each attempt is a new trace, since one with an unknown outcome could still arrive after the deletion.
	_, err = r.expectOK(ctx, func() reply {
		m = &markedTrace{owner: owner, id: r.uniqueTraceID(), user: newMarker(), word: newMarker()}
		s := testTrace{id: m.id, workflow: "erasure", user: m.user.Text, steps: []string{owner.marker + " " + m.word.Text}}
		return r.send(owner, ingestRoute, otlpExport(s))
	})
	if err != nil {
		return nil, err
	}
	return m, r.retry(ctx, func() error {
		found, err := r.findMarkers(m)
		if err != nil {
			return err
		}
		user, word := found[m.user.Text], found[m.word.Text]
		if len(user) == 0 || len(word) == 0 {
			return checks.DeletedTextErased.Violatedf("a stored trace cannot be seen on disk: its user id is in %q, and its text in %q", user, word)
		}
		m.deletion.SeenIn = word[0]
		return nil
	})
}

// findMarkers returns the files of any node that hold the traces' markers, by marker text.
func (r *run) findMarkers(traces ...*markedTrace) (map[string][]string, error) {
	var dirs []string
	for _, n := range r.deployment.allNodes() {
		dirs = append(dirs, n.server.Data())
	}
	var markers []filescan.Marker
	for _, m := range traces {
		markers = append(markers, m.user, m.word)
	}
	return filescan.Find(dirs, markers)
}

// expectErasure records that a trace's deletion was acknowledged just now.
func (r *run) expectErasure(m *markedTrace, method string) {
	m.deletion.Method, m.deletion.At = method, r.now()
	r.locked(func() { r.deleted = append(r.deleted, m) })
}

// unerased returns the deleted traces that may still be on disk.
func (r *run) unerased() (traces []*markedTrace) {
	r.locked(func() { traces = slices.DeleteFunc(slices.Clone(r.deleted), (*markedTrace).erased) })
	return traces
}

// watchErasures searches the data directories for deleted text every second.
func (r *run) watchErasures(ctx context.Context) error {
	for sleep(ctx, time.Second) {
		traces, at := r.unerased(), r.now()
		if len(traces) == 0 {
			continue
		}
		found, err := r.findMarkers(traces...)
		if err != nil {
			return err
		}
		for _, m := range traces {
			scan := checks.Scan{At: at, Files: slices.Concat(found[m.user.Text], found[m.word.Text])}
			if err := checks.Erasure(m.deletion, scan, r.timeline()); err != nil {
				return err
			}
			r.recordScan(m, scan)
		}
	}
	return nil
}

// recordScan updates a trace's count of clean scans, and adds its erasure to the report once it has
// gone.
func (r *run) recordScan(m *markedTrace, scan checks.Scan) {
	if len(scan.Files) > 0 {
		m.cleanScans.Store(0)
		return
	}
	m.cleanScans.Add(1)
	if m.erased() {
		r.locked(func() {
			r.report.Observations[checks.DeletedTextErased]++
			r.report.Erasures = append(r.report.Erasures, report.Erasure{Method: m.deletion.Method, At: m.deletion.At.Seconds(), Seconds: (scan.At - m.deletion.At).Seconds()})
		})
	}
}

// awaitErasures waits until all deleted text has left the disks, and then checks that none
// has come back. It is for when the workloads have stopped.
func (r *run) awaitErasures(ctx context.Context) error {
	for len(r.unerased()) > 0 { // watchErasures ends the run if one is overdue.
		if !sleep(ctx, retryInterval) {
			return context.Cause(ctx)
		}
	}
	found, err := r.findMarkers(r.deleted...)
	if err == nil && len(found) > 0 {
		return checks.DeletedTextErased.Violatedf("text that had left the disk is back: %q", found)
	}
	return err
}
