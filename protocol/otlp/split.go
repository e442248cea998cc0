package otlp

import (
	"errors"
	"fmt"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
)

// Signal is one of the kinds of telemetry that OTLP exports: Traces or Logs.
type Signal struct {
	request, record *message
	identify        func(record []byte) (trace.ID, error)
	stored          tag    // Of a record in a chunk.
	noun            string // For a record, in messages.
	rejectedName    string // Of the count in a JSON reply.
}

// Traces and Logs are the signals that are stored.
var (
	Traces = &Signal{&traceRequestType, &spanType, identifySpan, groupMembers, "span", "rejectedSpans"}
	Logs   = &Signal{&logsRequestType, &logType, identifyLog, groupLogs, "log record", "rejectedLogRecords"}
)

// SignalOf reports whether a protobuf record is a span or a log record. Only a span
// has bytes under the field numbers of a span's ids.
func SignalOf(record []byte) *Signal {
	for r := (reader{data: record}); r.next(); {
		if r.tag == spanTraceID || r.tag == spanID {
			return Traces
		}
	}
	return Logs
}

// SpanIDOf returns the id of a protobuf span, unchecked, or nil if it has none.
func SpanIDOf(span []byte) []byte { return lastField(span, spanID) }

// Rejected counts the records of a request that were not kept, for OTLP's partial
// success.
type Rejected struct {
	Count  int
	Reason string // Why the first was rejected.
}

func (r *Rejected) add(signal *Signal, reason error) {
	r.Count++
	if r.Count == 1 {
		r.Reason = fmt.Sprintf("A %s was rejected: %v.", signal.noun, reason)
	}
}

// These bound the memory of a request's chunks. Each takes about 200 bytes beside
// its records, and has its own copy of their resource.
const (
	maxTraces        = 1 << 20
	maxRepeatedBytes = 256 << 20
	// The chunks after the first maxUncompressedBytes are compressed at once.
	maxUncompressedBytes = 32 << 20
)

var (
	errTooHeavy = fmt.Errorf("its trace is at the limit of %d MiB", MaxWeight>>20)
	errTooMany  = fault.Oversize("The request holds more than %d traces. Send smaller batches.", maxTraces)
	errRepeated = fault.Oversize("The request shares a very large resource between many traces or scopes. Shorten the resource's attributes, or send smaller batches.")
)

// Split checks an export request and returns a chunk for each of its traces, in
// the order of their first records. A bad record is left out and counted in
// rejected. An error is a *fault.Error that refuses the whole request. Nothing of body is kept.
// Log records that have a session or a prompt id and no trace id share one Unattached chunk.
func (signal *Signal) Split(body []byte, enc Encoding) (chunks []Chunk, rejected Rejected, err error) {
	s := splitter{signal: signal, indexByID: map[trace.ID]int32{}}
	if enc == JSON {
		transcoded := newWriter()
		defer transcoded.release()
		if err := transcode(transcoded, body, signal, &s.rejected); err != nil {
			return nil, Rejected{}, err
		}
		body = transcoded.buf
	}
	if err := eachField(body, requestResources, s.addResource); err != nil {
		if _, isFault := errors.AsType[*fault.Error](err); !isFault {
			err = fault.Invalid("The body is not a valid OTLP protobuf request: %v. For JSON, set Content-Type to application/json.", err)
		}
		return nil, Rejected{}, err
	}
	return s.chunks(), s.rejected, nil
}

// splitter groups the records of a request by trace. It points into the request's body.
type splitter struct {
	signal    *Signal
	traces    []traceRecords
	indexByID map[trace.ID]int32
	records   []rawRecord
	rejected  Rejected
	repeated  int
}

// traceRecords is one trace's records, as a linked list of indexes into
// splitter.records.
type traceRecords struct {
	id                 trace.ID
	first, last, count int32
	bytes, overhead    int32 // Together at most MaxWeight.
}

// rawRecord is an encoded span or log record. next is the index of its trace's next
// record.
type rawRecord struct {
	data   []byte
	source *rawSource
	next   int32
}

// rawSource is the encoded resource and scope that some records share.
type rawSource struct {
	resource, scope []byte
	overhead        int
	// hasID means that the resource has a session or a prompt id. It is set with idsRead.
	hasID, idsRead bool
}

// eachField visits the fields of a message that have the tag.
func eachField(data []byte, wanted tag, visit func([]byte) error) error {
	r := reader{data: data}
	for r.next() {
		if r.tag == wanted {
			if err := visit(r.bytes()); err != nil {
				return err
			}
		}
	}
	if r.malformed {
		return errMalformed
	}
	return nil
}

// addResource validates a ResourceSpans or a ResourceLogs, and adds its records.
func (s *splitter) addResource(group []byte) error {
	resource := lastField(group, groupHeader)
	resourceOverhead, err := validate(&resourceType, resource, 0)
	if err != nil {
		return err
	}
	return eachField(group, groupMembers, func(group []byte) error {
		scope := lastField(group, groupHeader)
		scopeOverhead, err := validate(&scopeType, scope, 0)
		if err != nil {
			return err
		}
		var source *rawSource
		return eachField(group, groupMembers, func(record []byte) error {
			if source == nil {
				source = &rawSource{resource: resource, scope: scope, overhead: sourceOverhead + resourceOverhead + scopeOverhead}
			}
			return s.add(record, source)
		})
	})
}

// add validates one record, and appends it to its trace's list or counts it as rejected.
// An error refuses the whole request.
func (s *splitter) add(data []byte, source *rawSource) error {
	overhead, err := validate(s.signal.record, data, 0)
	if err != nil && !errors.Is(err, errTooDeep) {
		return err
	}
	var id trace.ID
	if err == nil {
		id, err = s.signal.identify(data)
	}
	if errors.Is(err, errNoTrace) && hasCorrelationID(data, source) {
		err = nil // It is grouped under the zero id.
	}
	if err != nil {
		s.rejected.add(s.signal, err)
		return nil
	}

	at := int32(len(s.records))
	t := traceRecords{id: id, first: at}
	index, seen := s.indexByID[id]
	if seen {
		t = s.traces[index]
	}
	repeated := 0
	if !seen || s.records[t.last].source != source {
		repeated, overhead = len(source.resource)+len(source.scope), overhead+source.overhead
	}
	if int(t.bytes+t.overhead)+len(data)+repeated+overhead > MaxWeight {
		s.rejected.add(s.signal, errTooHeavy)
		return nil
	}
	s.repeated += repeated
	if s.repeated > maxRepeatedBytes {
		return errRepeated
	}
	t.bytes, t.overhead = t.bytes+int32(len(data)+repeated), t.overhead+int32(overhead)
	previous := t.last
	t.last, t.count = at, t.count+1
	s.records = append(s.records, rawRecord{data: data, source: source})
	switch {
	case seen:
		s.records[previous].next, s.traces[index] = at, t
	case len(s.traces) == maxTraces:
		return errTooMany
	default:
		s.indexByID[id] = int32(len(s.traces))
		s.traces = append(s.traces, t)
	}
	return nil
}

var (
	errTraceID  = errors.New("its trace id must be 16 bytes (32 hex digits) and not all zero")
	errSpanID   = errors.New("its span id must be 8 bytes (16 hex digits) and not all zero")
	errParentID = errors.New("its parent span id must be empty or 8 bytes (16 hex digits)")
)

// identifySpan checks a span's ids and returns its trace's.
func identifySpan(span []byte) (trace.ID, error) {
	var traceID, own, parent []byte
	for r := (reader{data: span}); r.next(); {
		switch r.tag {
		case spanTraceID:
			traceID = r.bytes()
		case spanID:
			own = r.bytes()
		case spanParent:
			parent = r.bytes()
		}
	}
	switch {
	case len(traceID) != len(trace.ID{}) || trace.ID(traceID).IsZero():
		return trace.ID{}, errTraceID
	case len(own) != len(trace.SpanID{}) || trace.SpanID(own).IsZero():
		return trace.ID{}, errSpanID
	case len(parent) != 0 && len(parent) != len(trace.SpanID{}):
		return trace.ID{}, errParentID
	}
	return trace.ID(traceID), nil
}

// chunks encodes each trace's records as a chunk.
func (s *splitter) chunks() []Chunk {
	w := newWriter()
	defer w.release()
	chunks, total := make([]Chunk, len(s.traces)), 0
	for i, t := range s.traces {
		w.buf = w.buf[:0]
		for at, left := t.first, t.count; left > 0; {
			source := s.records[at].source
			resource := w.open(requestResources)
			w.bytes(groupHeader, source.resource)
			scope := w.open(groupMembers)
			w.bytes(groupHeader, source.scope)
			for ; left > 0 && s.records[at].source == source; at, left = s.records[at].next, left-1 {
				w.bytes(s.signal.stored, s.records[at].data)
			}
			w.close(scope)
			w.close(resource)
		}
		spans := 0
		if s.signal == Traces {
			spans = int(t.count)
		}
		chunks[i] = newChunk(t.id, spans, int(t.overhead), w.buf)
		chunks[i].Unattached = t.id.IsZero()
		total += len(chunks[i].Data)
		if total > maxUncompressedBytes {
			chunks[i] = chunks[i].Compressed()
		}
	}
	return chunks
}
