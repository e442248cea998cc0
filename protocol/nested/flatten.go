package nested

import (
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// records flattens the tree under the root. Siblings without times run one after another.
func (n *node) records(now wire.Time, spans int) []trace.Record {
	f := flattener{id: trace.NewID(), source: &trace.Source{}, records: make([]trace.Record, 0, spans)}
	// The root stands for the resource, which is where redaction is asked for.
	for _, attr := range n.Attrs {
		if strings.HasPrefix(attr.Key, "neatlogs.pii.") {
			f.source.Resource = append(f.source.Resource, attr)
		}
	}
	f.lastSpan = binary.BigEndian.Uint64(f.id[:]) >> 1
	length := n.inferTiming()
	f.add(n, trace.SpanID{}, max(now.Add(-length), 0))
	return f.records
}

// inferTiming returns how long a node takes, and sets its Start if a time at or below it
// implies one.
func (n *node) inferTiming() time.Duration {
	var length time.Duration
	var implied wire.Time
	for _, child := range n.children {
		own := child.inferTiming()
		switch {
		case child.Start == 0:
		case implied == 0:
			implied = max(child.Start.Add(-length), 1)
		default:
			implied = min(implied, child.Start)
		}
		length = min(length+own, longestSpan)
	}
	switch {
	case n.Start != 0 && n.End != 0:
		return min(max(n.End.Sub(n.Start), 0), longestSpan)
	case n.duration >= 0:
		length = n.duration
	}
	switch {
	case n.Start != 0:
	case n.End != 0 && (n.duration >= 0 || implied == 0):
		n.Start = max(n.End.Add(-length), 1)
	default:
		n.Start = implied
	}
	return length
}

// flattener turns a tree of nodes into records, giving them ids and any times that they
// lack.
type flattener struct {
	id     trace.ID
	source *trace.Source
	// Span ids rise in the order written, which then holds among spans that start together.
	lastSpan  uint64
	lastStart wire.Time
	records   []trace.Record
}

// add appends the records of a node and its descendants, and returns the node's end. A
// node with no start of its own starts at next.
func (f *flattener) add(n *node, parent trace.SpanID, next wire.Time) wire.Time {
	f.lastSpan++
	if next == f.lastStart {
		next++ // Spans that take no time then still sort in the order written.
	}
	n.TraceID, n.Parent, n.Source, n.Start = f.id, parent, f.source, cmp.Or(n.Start, next)
	f.lastStart = n.Start
	binary.BigEndian.PutUint64(n.ID[:], f.lastSpan)
	at := len(f.records)
	f.records = append(f.records, n.Record)

	for index := range n.logs {
		log := &n.logs[index]
		// A nanosecond apart, so that they keep their order and equal lines stay distinct.
		log.Time = cmp.Or(log.Time, n.Start).Add(time.Duration(index))
		f.records = append(f.records, trace.Record{TraceID: f.id, ID: n.ID, Source: f.source, Log: log})
	}
	end := n.Start
	for _, child := range n.children {
		end = max(end, f.add(child, n.ID, end))
	}
	if n.duration >= 0 {
		end = n.Start.Add(n.duration)
	}
	f.records[at].End = cmp.Or(n.End, end)
	return f.records[at].End
}
