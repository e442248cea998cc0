package toolstest

import (
	"cmp"
	"maps"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Span describes a span with OpenInference attributes, and those under it.
type Span struct {
	Name          string
	Kind          trace.Kind
	Input, Output string
	Error         string
	// At is its start, counted from the trace's. Takes defaults to 100 ms.
	At, Takes time.Duration
	Attrs     Args
	Children  []Span
}

// Trace returns the spans of a new trace that started a minute ago, the root first.
func Trace(root Span) []trace.Record { return TraceAt(time.Now().Add(-time.Minute), root) }

// TraceAt returns the spans of a new trace that started at the given time. The root's name
// is the workflow's.
func TraceAt(start time.Time, root Span) []trace.Record {
	root.Kind = cmp.Or(root.Kind, trace.Workflow)
	return root.records(trace.NewID(), trace.SpanID{}, start)
}

// ID returns the id of a trace's spans as tools show it.
func ID(records []trace.Record) string { return records[0].TraceID.String() }

func (s Span) records(id trace.ID, parent trace.SpanID, start time.Time) []trace.Record {
	attrs := Args{"openinference.span.kind": string(cmp.Or(s.Kind, trace.Chain))}
	for key, text := range map[string]string{"input.value": s.Input, "output.value": s.Output} {
		if text != "" {
			attrs[key] = text
		}
	}
	maps.Copy(attrs, s.Attrs)
	record := trace.Record{
		TraceID: id, ID: trace.NewSpanID(), Parent: parent, Name: cmp.Or(s.Name, "step"), Attrs: trace.AttrsOf(attrs),
		Start: wire.At(start.Add(s.At)), End: wire.At(start.Add(s.At + cmp.Or(s.Takes, 100*time.Millisecond))),
	}
	if s.Error != "" {
		record.Status, record.StatusMessage = trace.StatusError, s.Error
	}
	records := []trace.Record{record}
	for _, child := range s.Children {
		records = append(records, child.records(id, record.ID, start)...)
	}
	return records
}
