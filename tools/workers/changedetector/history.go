package changedetector

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// A history has a workflow's latest recentTraces, and a sample of about sampledTraces from the
// sampledPeriod before those.
const (
	recentTraces  = 3000
	sampledTraces = 7000
	sampledPeriod = 28 * 24 * time.Hour
)

// workflow says where a workflow's traces are in a view.
type workflow struct {
	traces int
	oldest wire.Time
	parts  []workflowPart
}

// workflowPart is a part that has traces of a workflow, and the workflow's index in its Names.
type workflowPart struct {
	*index.Part
	ordinal uint32
}

// workflowsIn returns the workflows of a view by their concealed names.
func workflowsIn(view *index.View) map[string]*workflow {
	workflows := map[string]*workflow{}
	for n := range view.Parts {
		part := &view.Parts[n]
		byOrdinal := make([]*workflow, len(part.Names))
		for doc, ordinal := range part.Workflow {
			if !part.Has(uint32(doc)) {
				continue
			}
			if byOrdinal[ordinal] == nil {
				name := fixes.Conceal("", part.Names[ordinal])
				if workflows[name] == nil {
					workflows[name] = &workflow{oldest: wire.Latest}
				}
				byOrdinal[ordinal] = workflows[name]
				workflows[name].parts = append(workflows[name].parts, workflowPart{part, ordinal})
			}
			w := byOrdinal[ordinal]
			w.traces, w.oldest = w.traces+1, min(w.oldest, wire.Time(part.Start[doc]))
		}
	}
	return workflows
}

// row is one trace of a history.
type row struct {
	start int64
	// part is an index in history.parts.
	part, doc uint32
}

// history is the traces of one workflow that the detector looks at, in order of start. Which those
// are depends only on the traces that exist, and not on the order in which they arrived.
type history struct {
	ctx    context.Context
	reader *query.Reader
	parts  []workflowPart
	rows   []row
	// err is the first error in reading. After it, every field reads as null.
	err error
}

// readHistory selects a workflow's finalized traces.
func readHistory(ctx context.Context, reader *query.Reader, w *workflow) *history {
	h := &history{ctx: ctx, reader: reader, parts: w.parts, rows: make([]row, 0, w.traces)}
	ended, quietSince := h.columnsOf("ended"), int64(wire.Now().Add(-workspace.QuietPeriod))
	for n, part := range w.parts {
		for doc, ordinal := range part.Workflow {
			r := row{part.Start[doc], uint32(n), uint32(doc)}
			if ordinal == part.ordinal && part.Has(r.doc) && r.start != 0 && (part.Updated[doc] <= quietSince || ended.value(r.part, r.doc).Number == 1) {
				h.rows = append(h.rows, r)
			}
		}
	}
	slices.SortFunc(h.rows, func(a, b row) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return bytes.Compare(h.id(a), h.id(b))
	})
	h.sample()
	return h
}

func (h *history) id(r row) []byte { return h.parts[r.part].Trace[r.doc][:] }

// sample drops the rows that are too old, and thins those before the recent ones by a hash of
// their ids, which keeps the same traces from one pass to the next.
func (h *history) sample() {
	recent := len(h.rows) - recentTraces
	if recent <= 0 {
		return
	}
	from, _ := slices.BinarySearchFunc(h.rows, h.rows[recent].start-int64(sampledPeriod), func(r row, start int64) int { return cmp.Compare(r.start, start) })
	from = min(from, recent)
	share := sampledTraces / float64(max(1, recent-from))
	older := slices.DeleteFunc(slices.Clone(h.rows[from:recent]), func(r row) bool { return float64(xxh3.Hash(h.id(r))) > share*math.MaxUint64 })
	h.rows = append(older, h.rows[recent:]...)
}

func (h *history) starts() []wire.Time {
	starts := make([]wire.Time, len(h.rows))
	for n, r := range h.rows {
		starts[n] = wire.Time(r.start)
	}
	return starts
}

// spansOf returns where a trace's span rows start and end in its part.
func (h *history) spansOf(r row) (from, to uint32) {
	return column.Range(h.parts[r.part].SpanEnds, r.doc)
}

// columns gives one field's values, and reads its column in a part when that is first needed.
type columns struct {
	history *history
	field   *field.Field
	read    []*column.Column
}

func (h *history) columnsOf(name string) *columns {
	f, err := field.Parse(name)
	h.err = cmp.Or(h.err, err)
	return &columns{h, f, make([]*column.Column, len(h.parts))}
}

// value returns the value of a document or a span row. It returns null for a list of several
// values, and for a value that the index does not hold.
func (c *columns) value(part, row uint32) column.Value {
	h := c.history
	if c.read[part] == nil && h.err == nil {
		c.read[part], h.err = h.reader.StoredColumn(h.ctx, h.parts[part].Part, c.field)
	}
	values := c.read[part]
	switch {
	case values == nil:
		return column.Value{}
	case values.Numbers != nil:
		return column.OfNumber(values.Numbers[row])
	}
	if codes := values.RowCodes(row); len(codes) == 1 && values.Dictionary[codes[0]].Kind != column.Unstored {
		return values.Dictionary[codes[0]]
	}
	return column.Value{}
}

// numbers returns a numeric or boolean field of each trace, with NaN for null.
func (h *history) numbers(name string) []float64 {
	values, numbers := h.columnsOf(name), make([]float64, len(h.rows))
	for n, r := range h.rows {
		numbers[n] = math.NaN()
		if v := values.value(r.part, r.doc); v.Kind == column.Number || v.Kind == column.Bool {
			numbers[n] = v.Number
		}
	}
	return numbers
}
