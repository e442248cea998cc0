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
	l := flattener{id: trace.NewID(), source: &trace.Source{}, records: make([]trace.Record, 0, spans)}
	// The root stands for the resource, which is where redaction is asked for.
	for _, attr := range n.Attrs {
		if strings.HasPrefix(attr.Key, "neatlogs.pii.") {
			l.source.Resource = append(l.source.Resource, attr)
		}
	}
	l.lastSpan = binary.BigEndian.Uint64(l.id[:]) >> 1
	length := n.inferTiming()
	l.add(n, trace.SpanID{}, max(now.Add(-length), 0))
	return l.records
}

// inferTiming returns how long a node takes, and sets its Start if a time at or below it implies one.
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

type flattener struct {
	id     trace.ID
	source *trace.Source
	// Span ids rise in the order written, which then holds among spans that start together.
	lastSpan  uint64
	lastStart wire.Time
	records   []trace.Record
}

// add adds a node and those below it, starting at next unless it has a start, and returns its end.
func (l *flattener) add(n *node, parent trace.SpanID, next wire.Time) wire.Time {
	l.lastSpan++
	if next == l.lastStart {
		next++ // Spans that take no time then still sort in the order written.
	}
	n.TraceID, n.Parent, n.Source, n.Start = l.id, parent, l.source, cmp.Or(n.Start, next)
	l.lastStart = n.Start
	binary.BigEndian.PutUint64(n.ID[:], l.lastSpan)
	at := len(l.records)
	l.records = append(l.records, n.Record)

	for place := range n.logs {
		log := &n.logs[place]
		// A nanosecond apart, so that they keep their order and equal lines stay distinct.
		log.Time = cmp.Or(log.Time, n.Start).Add(time.Duration(place))
		l.records = append(l.records, trace.Record{TraceID: l.id, ID: n.ID, Source: l.source, Log: log})
	}
	end := n.Start
	for _, child := range n.children {
		end = max(end, l.add(child, n.ID, end))
	}
	if n.duration >= 0 {
		end = n.Start.Add(n.duration)
	}
	l.records[at].End = cmp.Or(n.End, end)
	return l.records[at].End
}
