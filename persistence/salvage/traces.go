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

// repairer makes a project's heads, chunks, notes and count of bytes agree again.
type repairer struct {
	store   *persistence.Store
	project ident.ID

	// hasHeader has each trace of which a chunk is left, and whether its head is too.
	hasHeader map[trace.ID]bool
	// The chunks and notes of the traces that have lost their heads.
	orphanChunks, orphanAnnotations []persistence.Key
	lost                            int
}

// repairTraces returns how many traces have nothing left. It drops the index, and queues the rest.
func repairTraces(ctx context.Context, store *persistence.Store, project ident.ID) (lost int, err error) {
	m := repairer{store: store, project: project, hasHeader: map[trace.ID]bool{}}
	if err := m.update(ctx, m.reconcile); err != nil {
		return 0, err
	}
	log := spans.Open(store, project, func() {})
	for _, key := range slices.Concat(m.orphanChunks, m.orphanAnnotations) {
		if err := m.update(ctx, func(b *persistence.Batch) error { return reingest(ctx, b, log, key) }); err != nil {
			return 0, err
		}
	}
	var queued []spans.Annotation
	for id := range m.hasHeader {
		queued = append(queued, spans.Annotation{Trace: id})
	}
	for notes := range slices.Chunk(queued, queueBatch) {
		if _, err := log.Annotate(ctx, notes, 0); err != nil {
			return 0, err
		}
	}
	return m.lost, nil
}

func (m *repairer) update(ctx context.Context, build func(*persistence.Batch) error) error {
	return m.store.Update(ctx, m.project.Slot().Shard(), build)
}

// reconcile deletes what belongs to no chunk, and counts the bytes that will stay where they are.
func (m *repairer) reconcile(b *persistence.Batch) error {
	var stored int64
	err := b.Scan(persistence.Chunks.Key(m.project), func(key persistence.Key, value []byte) error {
		id := trace.ID(key.Suffix()[8:])
		head, err := spans.ReadHeader(b, m.project, id)
		if m.hasHeader[id] = head.Exists(); head.Exists() {
			stored += int64(len(value))
		} else {
			m.orphanChunks = append(m.orphanChunks, bytes.Clone(key))
		}
		if errors.Is(err, persistence.ErrDamaged) {
			return nil
		}
		return err
	})
	err = errors.Join(err, b.Scan(persistence.TraceHeaders.Key(m.project), func(key persistence.Key, _ []byte) error {
		headed, left := m.hasHeader[trace.ID(key.Suffix())]
		if !headed {
			b.Delete(key)
		}
		if !left {
			m.lost++
		}
		return nil
	}), b.Scan(persistence.Annotations.Key(m.project), func(key persistence.Key, value []byte) error {
		headed, left := m.hasHeader[trace.ID(key.Suffix())]
		if !left {
			b.Delete(key)
			return nil
		}
		if stored += int64(len(value)); !headed {
			m.orphanAnnotations = append(m.orphanAnnotations, bytes.Clone(key))
		}
		return nil
	}))
	for _, table := range []persistence.Table{persistence.Manifest, persistence.Segments, persistence.Usage} {
		b.DeletePrefix(table.Key(m.project))
	}
	b.Set(persistence.Usage.Key(m.project, persistence.Number(0)), binary.AppendVarint(nil, stored))
	return err
}

// reingest writes a stray row as if it had just been sent, which gives its trace a head.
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
	records, err := otlp.Unpack(value, nil)
	if err == nil {
		_, err = log.Append(ctx, otlp.Pack(records), 0)
	}
	return err
}
