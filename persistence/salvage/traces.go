package salvage

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

const queueBatch = 1000

// repairer makes a project's headers, chunks, dictionaries, annotations and count of bytes agree again.
type repairer struct {
	store   *persistence.Store
	project ident.ID

	// hasHeader says, for each trace that still has a chunk, whether it has its header too.
	hasHeader map[trace.ID]bool
	// The chunks and annotations of the traces that have lost their headers.
	orphanChunks, orphanAnnotations []persistence.Key
	lost                            int
}

// repairTraces makes a project's trace records consistent, drops its index, and queues every
// remaining trace to be indexed again. It returns how many traces have nothing left.
func repairTraces(ctx context.Context, store *persistence.Store, project ident.ID) (lost int, err error) {
	r := repairer{store: store, project: project, hasHeader: map[trace.ID]bool{}}
	if err := r.update(ctx, func(b *persistence.Batch) error { return spans.RepairDictionaries(b, project) }); err != nil {
		return 0, err
	}
	if err := r.update(ctx, r.reconcile); err != nil {
		return 0, err
	}
	log := spans.Open(store, project, func() {})
	for _, key := range slices.Concat(r.orphanChunks, r.orphanAnnotations) {
		if err := r.update(ctx, func(b *persistence.Batch) error { return reingest(ctx, b, log, key) }); err != nil {
			return 0, err
		}
	}
	// No later deletion would find the text that only the lost chunks referred to.
	var dictionaries []persistence.Range
	for _, table := range spans.DictionaryTables {
		dictionaries = append(dictionaries, table.Key(project).Range())
	}
	if err := log.SweepDictionaries(ctx, dictionaries); err != nil {
		return 0, err
	}
	if err := store.PurgeRanges(ctx, dictionaries...); err != nil {
		return 0, err
	}
	var queued []spans.Annotation
	for id := range r.hasHeader {
		queued = append(queued, spans.Annotation{Trace: id})
	}
	for annotations := range slices.Chunk(queued, queueBatch) {
		if _, err := log.Annotate(ctx, annotations, 0); err != nil {
			return 0, err
		}
	}
	return r.lost, nil
}

func (r *repairer) update(ctx context.Context, build func(*persistence.Batch) error) error {
	return r.store.Update(ctx, r.project.Slot().Shard(), build)
}

// reconcile deletes what belongs to no chunk, and counts the bytes that will stay where they are.
func (r *repairer) reconcile(b *persistence.Batch) error {
	var stored int64
	err := b.Scan(persistence.Chunks.Key(r.project), func(key persistence.Key, value []byte) error {
		id := trace.ID(key.Suffix()[8:])
		header, err := spans.ReadHeader(b, r.project, id)
		r.hasHeader[id] = header.Exists()
		if header.Exists() {
			stored += int64(len(value))
		} else {
			r.orphanChunks = append(r.orphanChunks, bytes.Clone(key))
		}
		if errors.Is(err, persistence.ErrDamaged) {
			return nil
		}
		return err
	})
	err = errors.Join(err, b.Scan(persistence.TraceHeaders.Key(r.project), func(key persistence.Key, _ []byte) error {
		hasHeader, left := r.hasHeader[trace.ID(key.Suffix())]
		if !hasHeader {
			b.Delete(key)
		}
		if !left {
			r.lost++
		}
		return nil
	}), b.Scan(persistence.Annotations.Key(r.project), func(key persistence.Key, value []byte) error {
		hasHeader, left := r.hasHeader[trace.ID(key.Suffix())]
		if !left {
			b.Delete(key)
			return nil
		}
		stored += int64(len(value))
		if !hasHeader {
			r.orphanAnnotations = append(r.orphanAnnotations, bytes.Clone(key))
		}
		return nil
	}))
	for _, table := range spans.DictionaryTables {
		err = errors.Join(err, b.Scan(table.Key(r.project), func(_ persistence.Key, value []byte) error {
			stored += int64(len(value))
			return nil
		}))
	}
	for _, table := range []persistence.Table{persistence.Manifest, persistence.Segments, persistence.Usage} {
		b.DeletePrefix(table.Key(r.project))
	}
	b.Set(persistence.Usage.Key(r.project, persistence.Number(0)), binary.AppendVarint(nil, stored))
	return err
}

// reingest writes an orphaned row as if it had just been sent, which gives its trace a header.
func reingest(ctx context.Context, b *persistence.Batch, log *spans.Log, key persistence.Key) error {
	value, err := persistence.Get(b, key)
	if err != nil {
		return err
	}
	if own := key.Suffix(); key.Table() == persistence.Annotations {
		const kindAt = len(trace.ID{})
		_, err := log.Annotate(ctx, []spans.Annotation{{Trace: trace.ID(own), Kind: spans.AnnotationKind(own[kindAt]), Name: own[kindAt+1:], Value: value}}, 0)
		return err
	}
	b.Delete(key)
	records, err := spans.UnpackChunk(b, key.Tenant(), trace.ID(key.Suffix()[8:]), value, nil)
	if err == nil {
		_, err = log.Append(ctx, otlp.Pack(records), 0)
	}
	return err
}
