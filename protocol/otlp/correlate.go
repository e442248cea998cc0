package otlp

import (
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// correlate returns the session, the prompt and the period of the records that came with
// their trace's id. stored is a chunk's content before deduplication. It decodes no
// attribute but those that hold the two ids.
func correlate(stored []byte) trace.Correlation {
	var ids trace.CorrelationIDs
	var period trace.Correlation
	hasOwn := false
	for resources := (reader{data: stored}); resources.next(); {
		for scopes := (reader{data: resources.bytes()}); scopes.next(); {
			if scopes.tag == groupHeader {
				addIDs(&ids, scopes.bytes(), resourceAttrs)
				continue
			}
			for members := (reader{data: scopes.bytes()}); members.next(); {
				switch members.tag {
				case groupMembers:
					hasOwn = true
					period.Merge(correlateSpan(&ids, members.bytes()))
				case groupLogs:
					if isAttached(members.bytes()) {
						continue
					}
					hasOwn = true
					period.Merge(correlateLog(&ids, members.bytes()))
				}
			}
		}
	}
	if hasOwn {
		period.Merge(ids.Correlation())
	}
	return period
}

// correlateAttached returns the session, the prompt and the period of the log records
// that were attached to the trace by their session.
func correlateAttached(records []trace.Record) (attached trace.Correlation) {
	for n := range records {
		if records[n].IsAttached() {
			attached.Merge(records[n].LogCorrelation())
		}
	}
	return attached
}

// isAttached reports whether an encoded log record came with no trace id, as
// trace.Record.IsAttached does for a decoded one.
func isAttached(log []byte) bool {
	return unsafeString(lastField(lastField(log, logAttrs), attrKey)) == trace.AttachedKey
}

// correlateSpan adds a span's ids to ids, and returns its period.
func correlateSpan(ids *trace.CorrelationIDs, span []byte) (period trace.Correlation) {
	for r := (reader{data: span}); r.next(); {
		switch r.tag {
		case spanAttrs:
			addID(ids, r.bytes())
		case spanStart:
			period.Start = wire.Time(r.fixed64())
		case spanEnd:
			period.End = wire.Time(r.fixed64())
		}
	}
	return period
}

// correlateLog adds a log record's ids to ids, and returns its time as a period.
func correlateLog(ids *trace.CorrelationIDs, log []byte) trace.Correlation {
	var at wire.Time
	for r := (reader{data: log}); r.next(); {
		switch {
		case r.tag == logAttrs:
			addID(ids, r.bytes())
		case r.tag == logTime && r.fixed64() != 0, r.tag == logObserved && at == 0:
			at = wire.Time(r.fixed64())
		}
	}
	return trace.Correlation{Start: at, End: at}
}

// addIDs adds to ids the session and prompt ids among a message's attributes, which have
// the tag attrs.
func addIDs(ids *trace.CorrelationIDs, message []byte, attrs tag) {
	for r := (reader{data: message}); r.next(); {
		if r.tag == attrs {
			addID(ids, r.bytes())
		}
	}
}

// addID adds one encoded attribute to ids, if it holds a session id or a prompt id.
func addID(ids *trace.CorrelationIDs, encoded []byte) {
	key, _, ok := textAttr(encoded)
	if !ok {
		key = lastField(encoded, attrKey)
	}
	if trace.IsCorrelationKey(unsafeString(key)) {
		var attr trace.Attr
		new(decoder).attr(&attr, encoded, 0)
		ids.Add(attr)
	}
}

// hasCorrelationID reports whether a log record or its resource has a session id or a prompt id.
func hasCorrelationID(log []byte, source *rawSource) bool {
	var ids trace.CorrelationIDs
	if !source.idsRead {
		addIDs(&ids, source.resource, resourceAttrs)
		source.idsRead, source.hasID = true, ids.Correlation().HasKey()
	}
	addIDs(&ids, log, logAttrs)
	return source.hasID || ids.Correlation().HasKey()
}
