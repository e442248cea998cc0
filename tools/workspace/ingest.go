package workspace

import (
	"context"
	"math"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
)

// Ingest is slowed while the index is behind, and refused if it stays so. That
// keeps the wait of a read short, and the backlog bounded.
const (
	slowAtLag      = time.Second
	refuseAtLag    = 2 * time.Second
	maxIngestDelay = 3 * time.Second
)

var errIndexBehind = &fault.Error{
	Code: fault.Unavailable, Reason: fault.IndexBehind, RetryAfter: time.Second,
	Message: "Traces are arriving faster than this project's index can take them. Nothing was stored: send them again.",
}

// IngestResult says how many spans of a write were not stored, and why.
type IngestResult struct {
	Rejected int
	Reason   string
}

// IngestStats is an amount to add to the totals of ingest: the spans of a write that was
// acknowledged, or the compressed Bytes of a commit.
type IngestStats struct {
	Spans, Rejected int
	Bytes           int64
}

// Ingest stores chunks of distinct traces, and returns once they are durable.
func (w *Workspace) Ingest(ctx context.Context, chunks []otlp.Chunk) (IngestResult, error) {
	project, ok := w.services.Directory.Project(w.ID)
	switch {
	case !ok:
		return IngestResult{}, fault.NotFoundf("This project has been deleted.")
	case project.Archived:
		return IngestResult{}, ErrArchived
	}
	if err := w.CheckDiskSpace(spans.DataSize(chunks)); err != nil {
		return IngestResult{}, err
	}
	if _, err := w.Spans.Backlog.AwaitLag(ctx, slowAtLag, maxIngestDelay); err != nil {
		return IngestResult{}, err
	}
	if lag, _ := w.Spans.Backlog.Lag(); lag > refuseAtLag {
		return IngestResult{}, errIndexBehind
	}
	rejected, err := w.Spans.Append(ctx, chunks, w.Cutoff())
	if err == nil && w.services.Ingested != nil {
		stats := IngestStats{Rejected: rejected.Count}
		for n := range chunks {
			stats.Spans += chunks[n].Spans
		}
		w.services.Ingested(stats)
	}
	return IngestResult{rejected.Count, rejected.Reason}, err
}

// storageLimit returns the most bytes that the project may store.
func (w *Workspace) storageLimit() int64 {
	if project, ok := w.services.Directory.Project(w.ID); ok && project.Limits.StorageBytes != nil {
		return *project.Limits.StorageBytes
	}
	return math.MaxInt64
}

// StoredBytes returns what counts against a project's storage_bytes, without opening it.
func (s *Services) StoredBytes(ctx context.Context, project ident.ID) (bytes int64, err error) {
	err = s.Store.Read(ctx, project.Slot(), func(r persistence.Reader) error {
		bytes, err = spans.StoredBytes(r, project)
		return err
	})
	return bytes, err
}
