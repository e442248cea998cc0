package spans

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// trimToLimits drops the records of a chunk that would take its trace past a limit. It
// returns the chunk to store, already counted in the header, and how many records do not
// fit.
//
// It is the slow path for a trace that seems full, because a header counts every copy of a
// span. A read decodes superseded copies too, so if they are what fills the trace, the
// returned chunk replaces all the others and leaves them out.
func (l *Log) trimToLimits(ctx context.Context, b *countingBatch, chunk otlp.Chunk, header *Header, arrival wire.Time) (fitting otlp.Chunk, left int, err error) {
	release, err := l.AcquireMemory(ctx, header.Size+chunk.Size)
	if err != nil {
		return fitting, 0, err
	}
	defer release()
	stored, err := ReadRecords(ctx, b, l.project, chunk.Trace, *header)
	if err != nil {
		return fitting, 0, err
	}
	arrived, err := otlp.Unpack(chunk.Data, nil)
	if err != nil {
		return fitting, 0, err
	}
	live := traceSize{spans: map[trace.SpanID]int{}, sources: map[*trace.Source]int{}}
	stored = lastCopies(stored)
	for n := range stored {
		live.add(&stored[n], false)
	}
	kept := arrived[:0]
	for n := range arrived {
		if live.add(&arrived[n], true) {
			kept = append(kept, arrived[n])
		}
	}
	left = len(arrived) - len(kept)
	if len(kept) == 0 {
		return fitting, left, nil
	}
	fitting = chunk
	if left > 0 {
		fitting = otlp.Pack(kept)[0]
	}
	if header.Size+fitting.Size > MaxBytes {
		fitting, header.Size = otlp.Pack(lastCopies(append(stored, kept...)))[0], 0
		var ranges []persistence.Range
		if ranges, err = l.deleteChunks(b, chunkPrefix(l.project, chunk.Trace, *header)); ranges != nil {
			l.recordRemoval(b.Batch, arrival, ranges)
		}
	}
	header.Spans, header.Size = len(live.spans), header.Size+fitting.Size
	return fitting, left, err
}

// lastCopies drops, in place, each span that a later one supersedes.
func lastCopies(records []trace.Record) []trace.Record {
	copies := make(map[trace.SpanID]int, len(records))
	for n := range records {
		if records[n].Log == nil {
			copies[records[n].ID]++
		}
	}
	return slices.DeleteFunc(records, func(r trace.Record) bool {
		if r.Log != nil {
			return false
		}
		copies[r.ID]--
		return copies[r.ID] > 0
	})
}

// traceSize measures a trace, counting one copy of each span.
type traceSize struct {
	spans   map[trace.SpanID]int  // Their weights.
	sources map[*trace.Source]int // Their weights, until they are counted.
	total   int
}

// add counts a record, unless it is limited and would take the trace past a limit.
func (t *traceSize) add(record *trace.Record, limited bool) bool {
	source, weighed := t.sources[record.Source]
	if !weighed {
		source = otlp.WeighSource(record.Source)
		t.sources[record.Source] = source
	}
	weight, before, takesPlace := otlp.Weigh(record), 0, false
	if record.Log == nil {
		before = t.spans[record.ID]
		takesPlace = before == 0
	}
	total := t.total + source + weight - before
	if limited && (total > MaxBytes || takesPlace && len(t.spans) >= MaxSpans) {
		return false
	}
	if record.Log == nil {
		t.spans[record.ID] = weight
	}
	t.total, t.sources[record.Source] = total, 0
	return true
}
