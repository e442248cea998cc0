package otlp

import (
	"cmp"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/callboard/callboard/protocol/trace"
)

// Pack groups records by trace and returns a chunk for each, as Signal.Split does for a
// request.
func Pack(records []trace.Record) []Chunk {
	var order []trace.ID
	groups := map[trace.ID][]trace.Record{}
	for _, record := range records {
		if groups[record.TraceID] == nil {
			order = append(order, record.TraceID)
		}
		groups[record.TraceID] = append(groups[record.TraceID], record)
	}
	chunks := make([]Chunk, len(order))
	for i, id := range order {
		spans, plain := 0, Encode(groups[id])
		for n := range groups[id] {
			if groups[id][n].Log == nil {
				spans++
			}
		}
		chunks[i] = newChunk(id, spans, overheadOf(&storedType, plain), plain)
		chunks[i].Attached = correlateAttached(groups[id])
	}
	return chunks
}

// Encode returns the records, in order, as a protobuf ExportTraceServiceRequest,
// in which log records are a field that only Unpack knows. Neighbours with the
// same Source pointer share one copy of it.
func Encode(records []trace.Record) []byte {
	var w writer
	for len(records) > 0 {
		run := 1
		for run < len(records) && records[run].Source == records[0].Source {
			run++
		}
		w.group(records[0].Source, records[:run])
		records = records[run:]
	}
	return w.buf
}

// group encodes records under one copy of their resource and scope.
func (w *writer) group(source *trace.Source, records []trace.Record) {
	open := w.openGroup(cmp.Or(source, noSource))
	for n := range records {
		w.record(&records[n])
	}
	w.closeGroup(open)
}

// noSource stands in for the source of a record that has none.
var noSource = &trace.Source{}

// groupMarks are the open fields of a resource's group and of its scope's group.
type groupMarks struct{ resources, scopes int }

// openGroup encodes a source. The records that follow, until closeGroup, belong to it.
func (w *writer) openGroup(source *trace.Source) groupMarks {
	resources := w.open(requestResources)
	resource := w.open(groupHeader)
	w.attrs(resourceAttrs, source.Resource, 0)
	w.close(resource)
	scopes := w.open(groupMembers)
	scope := w.open(groupHeader)
	w.text(scopeName, source.Scope)
	w.buf = append(w.buf, source.Opaque...)
	w.close(scope)
	return groupMarks{resources, scopes}
}

func (w *writer) closeGroup(open groupMarks) {
	w.close(open.scopes)
	w.close(open.resources)
}

func (w *writer) record(record *trace.Record) {
	if record.Log != nil {
		w.log(groupLogs, record)
	} else {
		w.span(record)
	}
}

func (w *writer) span(record *trace.Record) {
	span := w.open(groupMembers)
	w.bytes(spanTraceID, record.TraceID[:])
	w.bytes(spanID, record.ID[:])
	if !record.Parent.IsZero() {
		w.bytes(spanParent, record.Parent[:])
	}
	w.text(spanName, record.Name)
	w.number(spanStart, uint64(record.Start))
	w.number(spanEnd, uint64(record.End))
	w.attrs(spanAttrs, record.Attrs, 0)
	for _, event := range record.Events {
		mark := w.open(spanEvents)
		w.number(eventTime, uint64(event.Time))
		w.text(eventName, event.Name)
		w.attrs(eventAttrs, event.Attrs, 0)
		w.close(mark)
	}
	status := w.open(spanStatus)
	if record.StatusMessage != "" {
		w.text(statusMessage, record.StatusMessage)
	}
	w.number(statusCode, uint64(record.Status))
	w.close(status)
	w.buf = append(w.buf, record.Opaque...)
	w.close(span)
}

func (w *writer) attrs(t tag, attrs trace.Attrs, depth int) {
	for _, attr := range attrs {
		mark := w.open(t)
		w.text(attrKey, attr.Key)
		w.value(attrValue, attr.Value, depth)
		w.close(mark)
	}
}

func (w *writer) value(t tag, value trace.Value, depth int) {
	if depth == maxValueDepth && (value.Type() == trace.TypeList || value.Type() == trace.TypeMap) {
		value = trace.String(value.Text()) // Unpack reads no deeper.
	}
	mark := w.open(t)
	switch value.Type() {
	case trace.TypeString:
		w.text(valueString, value.Raw())
	case trace.TypeBytes:
		w.text(valueBytes, value.Raw())
	case trace.TypeBool:
		w.number(valueBool, protowire.EncodeBool(value.Bool()))
	case trace.TypeInt:
		w.number(valueInt, uint64(value.Int()))
	case trace.TypeFloat:
		w.number(valueFloat, math.Float64bits(value.Float()))
	case trace.TypeList:
		list := w.open(valueList)
		for _, item := range value.Items() {
			w.value(listItems, item.Value, depth+1)
		}
		w.close(list)
	case trace.TypeMap:
		members := w.open(valueMap)
		w.attrs(listItems, value.Items(), depth+1)
		w.close(members)
	case trace.TypeEmpty:
	}
	w.close(mark)
}
