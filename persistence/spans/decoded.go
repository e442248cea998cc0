package spans

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// ErrRewritten means that chunks which Decoded holds may have been replaced, so the trace
// must be read from its start.
var ErrRewritten = errors.New("the trace's chunks have been rewritten")

// maxSharedSources bounds the sources with which each chunk's own are compared.
const maxSharedSources = 16

// Decoded holds the records of a growing trace, so that each of its chunks is decoded once.
// The zero value is ready, and it is not safe for concurrent use.
type Decoded struct {
	first    wire.Time
	records  []trace.Record
	arrivals []wire.Time // Of each record's chunk.
	sources  []*trace.Source
	// movable is set if the trace had attached records, which can move to another trace.
	movable bool
}

// Read returns what ReadRecords would, and decodes only the chunks that it has yet to see.
// The header may be older than that of an earlier call. The caller must not change the
// records, and must not use d again after ErrRewritten.
func (d *Decoded) Read(ctx context.Context, r persistence.Reader, project ident.ID, id trace.ID, header Header) ([]trace.Record, error) {
	var last wire.Time
	if len(d.arrivals) > 0 {
		last = d.arrivals[len(d.arrivals)-1]
		if d.movable || header.Attached.HasKey() || header.First != d.first {
			return nil, ErrRewritten
		}
	}
	d.first, d.movable = header.First, header.Attached.HasKey()
	if header.Last > last {
		if err := d.extend(ctx, r, project, id, last); err != nil {
			return nil, err
		}
	}
	count, _ := slices.BinarySearch(d.arrivals, header.Last+1)
	if header.Last < last && (count == 0 || d.arrivals[count-1] != header.Last) {
		return nil, ErrRewritten // The header is from before a rewrite that d has seen.
	}
	return d.records[:count:count], nil
}

// extend decodes the chunks that arrived after last, which is zero for all of them. A trace at
// its limit has all of its chunks replaced at once, so if that one is stored, all before it are.
func (d *Decoded) extend(ctx context.Context, r persistence.Reader, project ident.ID, id trace.ID, last wire.Time) error {
	known := Header{First: d.first, Last: last}
	lastKey, intact := chunkKey(project, id, known), last == 0
	return r.ScanFrom(chunkPrefix(project, id, known), lastKey, func(key persistence.Key, data []byte) error {
		switch {
		case bytes.Equal(key, lastKey):
			intact = true
			return nil
		case !intact:
			return ErrRewritten
		}
		records, err := UnpackChunk(r, project, id, data, d.records)
		if err != nil {
			return err
		}
		for n := len(d.records); n < len(records); n++ {
			records[n].Source = d.share(records[n].Source)
			d.arrivals = append(d.arrivals, chunkArrival(key))
		}
		d.records = records
		return ctx.Err()
	})
}

// share returns an earlier source that equals the given one, if there is one. Each chunk has
// its own copy, and readers do less work for spans that share a source.
func (d *Decoded) share(source *trace.Source) *trace.Source {
	if at := slices.IndexFunc(d.sources, func(known *trace.Source) bool { return reflect.DeepEqual(known, source) }); at >= 0 {
		return d.sources[at]
	}
	if len(d.sources) < maxSharedSources {
		d.sources = append(d.sources, source)
	}
	return source
}
