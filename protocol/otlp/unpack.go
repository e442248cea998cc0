package otlp

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Unpack appends the spans and log records of a chunk's Data to into. Nothing of data is kept.
// The records' strings all point into two new buffers, so clone any that is to
// outlive the rest. An error means that the data is corrupt.
func Unpack(data []byte, into []trace.Record) ([]trace.Record, error) {
	if IsUncompressed(data) {
		return UnpackInPlace(slices.Clone(data), into)
	}
	plain, err := Decompress(data)
	if err != nil {
		return into, fmt.Errorf("decompress spans: %w", err)
	}
	return UnpackInPlace(plain, into)
}

// UnpackInPlace is Unpack for uncompressed Data that the caller gives up: the records point
// into it, so it must never be written again.
func UnpackInPlace(plain []byte, into []trace.Record) ([]trace.Record, error) {
	size := measure(plain)
	if size.attrs > maxChunkSize/attrOverhead || size.expandedBytes > maxChunkSize {
		return into, fmt.Errorf("decode spans: %w", errMalformed)
	}
	d := decoder{records: slices.Grow(into, size.records), slab: make(trace.Attrs, 0, size.attrs), hasReferences: true}
	d.expanded.Grow(size.expandedBytes)
	if err := eachField(plain, requestResources, d.resource); err != nil || d.corrupt {
		return into, fmt.Errorf("decode spans: %w", errMalformed)
	}
	return d.records, nil
}

// decodedSize is the size of a chunk once decoded: its records, its spans' attributes,
// and the bytes of text that its prefix references expand to.
type decodedSize struct{ records, attrs, expandedBytes int }

// measure returns the decoded size of a chunk, so that each of its parts is allocated
// once.
func measure(request []byte) (e decodedSize) {
	for resources := (reader{data: request}); resources.next(); {
		for scopes := (reader{data: resources.bytes()}); scopes.next(); {
			for members := (reader{data: scopes.bytes()}); scopes.tag == groupMembers && members.next(); {
				switch members.tag {
				case groupMembers:
					e.addSpan(members.bytes())
				case groupLogs:
					e.records++
				}
			}
		}
	}
	return e
}

func (e *decodedSize) addSpan(span []byte) {
	e.records++
	for r := (reader{data: span}); r.next(); {
		switch r.tag {
		case spanAttrs:
			e.attrs++
		case spanRunRef:
			_, run, _ := readReference(r.bytes())
			e.attrs += run
		case spanPrefixRef:
			_, shared, rest := readReference(r.bytes())
			e.attrs, e.expandedBytes = e.attrs+1, e.expandedBytes+shared+len(rest)
		}
	}
}

func countFields(message []byte, wanted tag) (n int) {
	for r := (reader{data: message}); r.next(); {
		if r.tag == wanted {
			n++
		}
	}
	return n
}

// decoder decodes protobuf into trace.Records. The attributes of all spans share slab,
// and the texts of prefix references share expanded.
type decoder struct {
	records       []trace.Record
	slab          trace.Attrs
	expanded      strings.Builder
	hasReferences bool // The data is a chunk's, and not a sender's.
	corrupt       bool
}

// next advances r, and marks the data as corrupt if a field is malformed.
func (d *decoder) next(r *reader) bool {
	if r.next() {
		return true
	}
	d.corrupt = d.corrupt || r.malformed
	return false
}

// unsafeString returns data as a string without copying it. data must not change while
// the string is in use, which holds for a decompressed buffer: it is never written
// again.
func unsafeString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// resource decodes the records of one resource.
func (d *decoder) resource(group []byte) error {
	resource := d.attrs(lastField(group, groupHeader), resourceAttrs, 0)
	return eachField(group, groupMembers, func(group []byte) error {
		source := &trace.Source{Resource: resource}
		d.scope(source, lastField(group, groupHeader))
		for r := (reader{data: group}); d.next(&r); {
			switch r.tag {
			case groupMembers:
				d.span(d.add(source), r.bytes())
			case groupLogs:
				d.log(d.add(source), r.bytes())
			}
		}
		return nil
	})
}

func (d *decoder) scope(source *trace.Source, data []byte) {
	var opaque []byte
	for r, start := (reader{data: data}), 0; d.next(&r); start = r.to {
		switch r.tag {
		case scopeName:
			source.Scope = unsafeString(r.bytes())
		case scopeVersion, scopeAttrs:
			opaque = appendOpaque(opaque, data[start:r.to])
		}
	}
	source.Opaque = unsafeString(opaque)
}

// appendOpaque adds an encoded field to those that are kept undecoded, unless it is zero or
// empty. The first is not copied, since most records have only one.
func appendOpaque(opaque, field []byte) []byte {
	if len(bytes.TrimLeft(field[1:], "\x00")) == 0 {
		return opaque
	}
	if opaque == nil {
		return slices.Clip(field)
	}
	return append(opaque, field...)
}

func (d *decoder) add(source *trace.Source) *trace.Record {
	d.records = append(d.records, trace.Record{Source: source})
	return &d.records[len(d.records)-1]
}

func (d *decoder) span(record *trace.Record, data []byte) {
	first := len(d.slab)
	var opaque []byte
	for r, start := (reader{data: data}), 0; d.next(&r); start = r.to {
		switch r.tag {
		case spanAttrs:
			d.slab = append(d.slab, trace.Attr{})
			d.attr(&d.slab[len(d.slab)-1], r.bytes(), 0)
		case spanRunRef, spanPrefixRef:
			if d.hasReferences {
				d.expandReference(r.tag, r.bytes())
			}
		case spanTraceID:
			copy(record.TraceID[:], r.bytes())
		case spanID:
			copy(record.ID[:], r.bytes())
		case spanParent:
			record.Parent = trace.SpanID{}
			copy(record.Parent[:], r.bytes())
		case spanName:
			record.Name = unsafeString(r.bytes())
		case spanStart:
			record.Start = wire.Time(r.fixed64())
		case spanEnd:
			record.End = wire.Time(r.fixed64())
		case spanEvents:
			if record.Events == nil {
				record.Events = make([]trace.Event, 0, countFields(data, spanEvents))
			}
			record.Events = append(record.Events, d.event(r.bytes()))
		case spanStatus:
			d.status(record, r.bytes())
		case spanState, spanKind, spanLinks:
			opaque = appendOpaque(opaque, data[start:r.to])
		}
	}
	record.Opaque = unsafeString(opaque)
	if end := len(d.slab); end > first {
		record.Attrs = d.slab[first:end:end]
	}
}

// expandReference adds the attributes that a reference stands for.
func (d *decoder) expandReference(kind tag, reference []byte) {
	back, size, rest := readReference(reference)
	from := len(d.slab) - back
	switch {
	case back == 0 || from < 0:
		d.corrupt = true
	case kind == spanRunRef:
		for ; size > back; size, from = size-back, from+back { // A run may reach into itself.
			d.slab = append(d.slab, d.slab[from:]...)
		}
		d.slab = append(d.slab, d.slab[from:from+size]...)
	case size > len(d.slab[from].Value.Raw()):
		d.corrupt = true
	default:
		start := d.expanded.Len()
		d.expanded.WriteString(d.slab[from].Value.Raw()[:size])
		d.expanded.Write(rest)
		d.slab = append(d.slab, trace.Attr{Key: d.slab[from].Key, Value: trace.String(d.expanded.String()[start:])})
	}
}

func (d *decoder) status(record *trace.Record, data []byte) {
	for r := (reader{data: data}); d.next(&r); {
		if r.tag == statusMessage {
			record.StatusMessage = unsafeString(r.bytes())
		} else if r.tag == statusCode && r.varint() <= uint64(trace.StatusError) {
			record.Status = trace.Status(r.varint())
		}
	}
}

func (d *decoder) event(data []byte) trace.Event {
	event := trace.Event{Attrs: d.attrs(data, eventAttrs, 0)}
	for r := (reader{data: data}); d.next(&r); {
		switch r.tag {
		case eventTime:
			event.Time = wire.Time(r.fixed64())
		case eventName:
			event.Name = unsafeString(r.bytes())
		}
	}
	return event
}

func (d *decoder) attrs(message []byte, wanted tag, depth int) trace.Attrs {
	return d.items(message, wanted, func(attr *trace.Attr, data []byte) { d.attr(attr, data, depth) })
}

// items decodes each field of a message that has the tag, with the given function.
func (d *decoder) items(message []byte, wanted tag, decode func(*trace.Attr, []byte)) trace.Attrs {
	items := slices.Grow(trace.Attrs(nil), countFields(message, wanted))
	for r := (reader{data: message}); d.next(&r); {
		if r.tag == wanted {
			items = append(items, trace.Attr{})
			decode(&items[len(items)-1], r.bytes())
		}
	}
	return items
}

func (d *decoder) attr(attr *trace.Attr, data []byte, depth int) {
	if key, text, ok := textAttr(data); ok {
		attr.Key, attr.Value = unsafeString(key), trace.String(unsafeString(text))
		return
	}
	for r := (reader{data: data}); d.next(&r); {
		switch r.tag {
		case attrKey:
			attr.Key = unsafeString(r.bytes())
		case attrValue:
			d.value(&attr.Value, r.bytes(), depth)
		}
	}
}

func (d *decoder) value(value *trace.Value, data []byte, depth int) {
	if depth > maxValueDepth {
		d.corrupt = true
		return
	}
	for r := (reader{data: data}); d.next(&r); {
		switch r.tag {
		case valueString:
			*value = trace.String(unsafeString(r.bytes()))
		case valueBool:
			*value = trace.Bool(r.varint() != 0)
		case valueInt:
			*value = trace.Int(int64(r.varint()))
		case valueFloat:
			*value = trace.Float(math.Float64frombits(r.fixed64()))
		case valueBytes:
			*value = trace.Bytes(unsafeString(r.bytes()))
		case valueMap:
			*value = trace.Map(d.attrs(r.bytes(), listItems, depth+1))
		case valueList:
			*value = trace.List(d.items(r.bytes(), listItems, func(item *trace.Attr, data []byte) {
				d.value(&item.Value, data, depth+1)
			}))
		}
	}
}
