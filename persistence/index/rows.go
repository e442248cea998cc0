package index

import (
	"slices"
	"strings"
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Row holds the values of one trace that filters, sorting and analytics use.
type Row struct {
	Trace    trace.ID
	Workflow string
	Start    wire.Time
	// Stored and Updated are when its first and last spans arrived.
	Stored, Updated wire.Time
	Duration        time.Duration
	Tokens          int64
	Cost            trace.Cost
	Errors          int64
	Aggregates      []Aggregate
}

// Dimension is what an aggregate groups a trace's spans by.
type Dimension uint8

// The dimensions of aggregates. The values are part of the stored format.
const (
	// Zero and one are in segments of the first release, for tools and models. Nothing reads them.
	Detections Dimension = iota + 2 // By a detection's key.
	Incidents                       // By a signature's name.
	Unpriced                        // Calls with no cost, by UnpricedName.
)

// Aggregate sums the spans of one trace that share a name in one dimension, such as all
// hits of one detection.
type Aggregate struct {
	Dimension Dimension
	Name      string
	Metrics
}

// Metrics are the sums in an aggregate.
type Metrics struct {
	Count uint32
}

// Columns hold a segment's rows, one element a document, so that a scan reads only
// what it needs. Readers must not change them.
type Columns struct {
	Trace                          []trace.ID
	Start, Stored, Updated         []int64
	Duration, Tokens, Cost, Errors []int64
	Workflow                       []uint32 // Indexes into Names.
	Names                          []string
	// The span rows of document d are those from SpanEnds[d-1] up to SpanEnds[d]. It is empty in
	// a segment with no stored columns.
	SpanEnds []uint32

	length        []uint32 // In tokens.
	missingVector []uint8  // 1 for a document with no vector yet.

	// The aggregates of document d are those from aggregateEnd[d-1] up to aggregateEnd[d].
	aggregateEnd       []uint32
	AggregateDimension []uint8
	AggregateName      []uint32 // Indexes into Names.
	AggregateMetrics   []Metrics
}

// RowCount returns the number of documents or of span rows, including dead ones.
func (c *Columns) RowCount(level column.Level) int {
	switch {
	case level == column.Traces:
		return len(c.Trace)
	case len(c.SpanEnds) == 0:
		return 0
	}
	return int(c.SpanEnds[len(c.SpanEnds)-1])
}

// AggregateRange returns where a document's aggregates start and end in the Aggregate
// columns.
func (c *Columns) AggregateRange(doc uint32) (from, to uint32) {
	return column.Range(c.aggregateEnd, doc)
}

// NameOrdinal returns the index of a name in Names. For an unknown name it returns one that
// matches nothing.
func (c *Columns) NameOrdinal(name string) uint32 { return uint32(slices.Index(c.Names, name)) }

// FindAggregate returns a document's metrics for a dimension and a name's ordinal, or nil.
func (c *Columns) FindAggregate(doc uint32, dimension Dimension, name uint32) *Metrics {
	for at, to := c.AggregateRange(doc); at < to; at++ {
		if c.AggregateName[at] == name && Dimension(c.AggregateDimension[at]) == dimension {
			return &c.AggregateMetrics[at]
		}
	}
	return nil
}

// Row gathers one document's values.
func (c *Columns) Row(doc uint32) Row {
	row := Row{
		Trace: c.Trace[doc], Workflow: c.Names[c.Workflow[doc]],
		Start: wire.Time(c.Start[doc]), Stored: wire.Time(c.Stored[doc]), Updated: wire.Time(c.Updated[doc]),
		Duration: time.Duration(c.Duration[doc]), Tokens: c.Tokens[doc], Cost: trace.Cost(c.Cost[doc]), Errors: c.Errors[doc],
	}
	for at, to := c.AggregateRange(doc); at < to; at++ {
		row.Aggregates = append(row.Aggregates, Aggregate{Dimension(c.AggregateDimension[at]), c.Names[c.AggregateName[at]], c.AggregateMetrics[at]})
	}
	return row
}

// rowWriter appends rows to columns.
type rowWriter struct {
	Columns
	ordinals map[string]uint32
}

func (w *rowWriter) add(row *Row, length uint32) {
	w.Trace, w.Workflow = append(w.Trace, row.Trace), append(w.Workflow, w.intern(row.Workflow))
	w.Start = append(w.Start, int64(row.Start))
	w.Stored, w.Updated = append(w.Stored, int64(row.Stored)), append(w.Updated, int64(row.Updated))
	w.Duration, w.Tokens = append(w.Duration, int64(row.Duration)), append(w.Tokens, row.Tokens)
	w.Cost, w.Errors = append(w.Cost, int64(row.Cost)), append(w.Errors, row.Errors)
	for _, aggregate := range row.Aggregates {
		w.addAggregate(aggregate)
	}
	w.length, w.aggregateEnd = append(w.length, length), append(w.aggregateEnd, uint32(len(w.AggregateName)))
}

func (w *rowWriter) addAggregate(aggregate Aggregate) {
	w.AggregateDimension, w.AggregateName = append(w.AggregateDimension, uint8(aggregate.Dimension)), append(w.AggregateName, w.intern(aggregate.Name))
	w.AggregateMetrics = append(w.AggregateMetrics, aggregate.Metrics)
}

// intern returns the index of a name in Names, and adds the name if it is new.
func (w *rowWriter) intern(name string) uint32 {
	ordinal, known := w.ordinals[name]
	if !known {
		if w.ordinals == nil {
			w.ordinals = map[string]uint32{}
		}
		name = strings.Clone(name) // It points into the whole trace.
		ordinal = uint32(len(w.Names))
		w.ordinals[name], w.Names = ordinal, append(w.Names, name)
	}
	return ordinal
}
