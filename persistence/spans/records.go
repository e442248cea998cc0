package spans

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Header summarizes a stored trace. Every write to the trace updates it.
type Header struct {
	// First and Last are when spans arrived. Last differs after every write, so it
	// is also the trace's revision.
	First, Last wire.Time
	// Spans and Size, in uncompressed bytes, are upper bounds: they count repeats.
	Spans, Size int
	// AnnotationBytes is zero if the trace has none, and otherwise about their size.
	AnnotationBytes int
	// Own describes the records that came with the trace's id, if they have a session
	// or a prompt id. Attached describes the log records that came without it.
	Own, Attached trace.Correlation
}

// Exists reports whether the trace is stored.
func (h Header) Exists() bool { return h.Last != 0 }

// liveAt reports whether the trace is stored, and has not expired at the cutoff.
func (h Header) liveAt(cutoff wire.Time) bool { return h.Exists() && h.Last >= cutoff }

// expiredAt reports whether the trace is stored, but was last written before the cutoff.
func (h Header) expiredAt(cutoff wire.Time) bool { return h.Exists() && h.Last < cutoff }

func (h Header) encode() (value []byte) {
	for _, n := range [...]int64{int64(h.First), int64(h.Last - h.First), int64(h.Spans), int64(h.Size), int64(h.AnnotationBytes)} {
		value = binary.AppendVarint(value, n)
	}
	if h.Own.HasKey() || h.Attached.HasKey() {
		value = appendCorrelation(value, h.Own)
	}
	if h.Attached.HasKey() {
		value = appendCorrelation(value, h.Attached)
	}
	return value
}

// ReadHeader reads a trace's header. It returns the zero Header for a trace that is not
// stored.
func ReadHeader(r persistence.Reader, project ident.ID, id trace.ID) (header Header, err error) {
	_, err = r.View(headerKey(project, id), func(value []byte) (err error) {
		header, err = decodeHeader(value)
		return err
	})
	return header, err
}

func decodeHeader(value []byte) (Header, error) {
	var fields [5]int64
	for n := range fields {
		field, size := binary.Varint(value)
		if size <= 0 {
			return Header{}, persistence.Damaged(errors.New("the head of a trace is cut short"))
		}
		fields[n], value = field, value[size:]
	}
	header := Header{First: wire.Time(fields[0]), Last: wire.Time(fields[0] + fields[1]), Spans: int(fields[2]), Size: int(fields[3]), AnnotationBytes: int(fields[4])}
	header.Own, value = cutCorrelation(value)
	header.Attached, _ = cutCorrelation(value)
	return header, nil
}

// headerFromChunks rebuilds a damaged header, so that its trace can still be deleted or
// added to. It reads the keys of all the project's chunks.
func headerFromChunks(r persistence.Reader, project ident.ID, id trace.ID) (header Header, err error) {
	err = r.Scan(persistence.Chunks.Key(project), func(key persistence.Key, _ []byte) error {
		if owner, first := parseTimedKey(key); owner == id {
			header = Header{First: first, Last: chunkArrival(key), Spans: MaxSpans, Size: MaxBytes, AnnotationBytes: 1}
		}
		return nil
	})
	return header, err
}

// ReadRecords returns a trace's spans in the order of their arrival, repeats included.
func ReadRecords(ctx context.Context, r persistence.Reader, project ident.ID, id trace.ID, header Header) (records []trace.Record, err error) {
	unpack := func(data []byte) (err error) {
		if records, err = UnpackChunk(r, project, id, data, records); err != nil {
			return err
		}
		return ctx.Err()
	}
	if header.First == header.Last { // One chunk, and a look-up costs half of a scan.
		_, err = r.View(chunkKey(project, id, header), unpack)
	} else {
		err = r.Scan(chunkPrefix(project, id, header), func(_ persistence.Key, data []byte) error { return unpack(data) })
	}
	return records, err
}

func headerKey(project ident.ID, id trace.ID) persistence.Key {
	return persistence.TraceHeaders.Key(project, id[:])
}

// chunkPrefix returns the prefix of a trace's chunks. It starts with the trace's first
// arrival, not its random id. New traces then go at the end of the table, and Pebble seldom
// has to rewrite the old ones.
func chunkPrefix(project ident.ID, id trace.ID, header Header) persistence.Key {
	return persistence.Chunks.Key(project, persistence.Number(uint64(header.First)), id[:])
}

// chunkKey returns the key of the trace's last chunk.
func chunkKey(project ident.ID, id trace.ID, header Header) persistence.Key {
	return binary.BigEndian.AppendUint64(chunkPrefix(project, id, header), uint64(header.Last))
}

// chunkArrival returns when the chunk with that key arrived.
func chunkArrival(key persistence.Key) wire.Time {
	return wire.Time(binary.BigEndian.Uint64(key[len(key)-8:]))
}

// queueKey returns the key that queues one write for the indexer. It starts with the time,
// so that the queue is one short, moving run of keys.
func queueKey(project ident.ID, id trace.ID, arrival wire.Time) persistence.Key {
	return persistence.IndexQueue.Key(project, persistence.Number(uint64(arrival)), id[:])
}

// parseTimedKey reads the trace and the leading time of a queue key or a chunk's.
func parseTimedKey(key persistence.Key) (trace.ID, wire.Time) {
	return trace.ID(key.Suffix()[8:]), wire.Time(binary.BigEndian.Uint64(key.Suffix()))
}
