package otlp

import (
	"strings"
	"unicode"
)

// The protobuf field numbers that lead from an export request down to its records.
// Traces, logs and metrics share them. A group is a message such as ResourceSpans
// or ScopeSpans: a header, and the members that the header describes.
const (
	RequestResourcesField = 1 // The request's resource groups.
	GroupHeaderField      = 1 // A group's resource or scope.
	GroupMembersField     = 2 // A resource's scope groups, or a scope's records.
)

// The tags of the OTLP fields that this package reads or writes.
const (
	requestResources = RequestResourcesField<<3 | delimited

	groupHeader  = GroupHeaderField<<3 | delimited  // ResourceSpans.resource and ScopeSpans.scope.
	groupMembers = GroupMembersField<<3 | delimited // ResourceSpans.scope_spans and ScopeSpans.spans.
	groupLogs    = 15<<3 | delimited                // Beside the spans, in a chunk only.

	resourceAttrs = 1<<3 | delimited
	scopeName     = 1<<3 | delimited
	scopeVersion  = 2<<3 | delimited
	scopeAttrs    = 3<<3 | delimited

	spanTraceID = 1<<3 | delimited
	spanID      = 2<<3 | delimited
	spanState   = 3<<3 | delimited
	spanParent  = 4<<3 | delimited
	spanName    = 5<<3 | delimited
	spanKind    = 6<<3 | varint
	spanStart   = 7<<3 | fixed64
	spanEnd     = 8<<3 | fixed64
	spanAttrs   = 9<<3 | delimited
	spanEvents  = 11<<3 | delimited
	spanLinks   = 13<<3 | delimited
	spanStatus  = 15<<3 | delimited

	logTime           = 1<<3 | fixed64
	logSeverityNumber = 2<<3 | varint
	logSeverity       = 3<<3 | delimited
	logBody           = 5<<3 | delimited
	logAttrs          = 6<<3 | delimited
	logTraceID        = 9<<3 | delimited
	logSpanID         = 10<<3 | delimited
	logObserved       = 11<<3 | fixed64
	logEvent          = 12<<3 | delimited

	eventTime  = 1<<3 | fixed64
	eventName  = 2<<3 | delimited
	eventAttrs = 3<<3 | delimited

	statusMessage = 2<<3 | delimited
	statusCode    = 3<<3 | varint

	attrKey   = 1<<3 | delimited
	attrValue = 2<<3 | delimited

	valueString = 1<<3 | delimited
	valueBool   = 2<<3 | varint
	valueInt    = 3<<3 | varint
	valueFloat  = 4<<3 | fixed64
	valueList   = 5<<3 | delimited
	valueMap    = 6<<3 | delimited
	valueBytes  = 7<<3 | delimited

	listItems = 1<<3 | delimited // Of ArrayValue and KeyValueList.
)

// form is the way in which JSON encodes a field's value.
type form uint8

const (
	formMessage form = iota
	formText
	formBase64
	formID
	formTime
	formInt
	formFloat
	formBool
	formEnum
)

// field describes one field of an OTLP message, in protobuf and in JSON.
type field struct {
	name    string // In camel case. Other names follow, after spaces.
	tag     tag
	form    form
	message *message
	enum    []string // The last word of each value's name, by number.
}

// message is the schema of an OTLP message type, or of the part of it that is validated
// in protobuf and transcoded from JSON.
type message struct {
	overhead int
	fields   []field
	byName   map[string]*field
	nested   [1 << 7]*message // By tag.
}

var (
	traceRequestType, resourceSpansType, scopeSpansType      message
	logsRequestType, resourceLogsType, scopeLogsType         message
	resourceType, scopeType, statusType, linkType, valueType message

	// storedType is what a chunk holds: a TracesData whose scopes may have log records too.
	storedType, storedResourceType message
	storedScopeType                = message{overhead: sourceOverhead}

	spanType  = message{overhead: spanOverhead}
	logType   = message{overhead: logOverhead}
	eventType = message{overhead: eventOverhead}
	listType  = message{overhead: listOverhead}
	mapType   = message{overhead: listOverhead}
	attrType  = message{overhead: attrOverhead}
	itemType  = message{overhead: attrOverhead} // A value in a list.
)

func init() {
	attrs := func(t tag) field { return field{name: "attributes", tag: t, message: &attrType} }
	traceRequestType.define(field{name: "resourceSpans batches", tag: requestResources, message: &resourceSpansType})
	resource := field{name: "resource", tag: groupHeader, message: &resourceType}
	scope := field{name: "scope instrumentationLibrary", tag: groupHeader, message: &scopeType}
	spans := field{name: "spans", tag: groupMembers, message: &spanType}
	resourceSpansType.define(resource, field{name: "scopeSpans instrumentationLibrarySpans", tag: groupMembers, message: &scopeSpansType})
	scopeSpansType.define(scope, spans)
	logsRequestType.define(field{name: "resourceLogs", tag: requestResources, message: &resourceLogsType})
	resourceLogsType.define(resource, field{name: "scopeLogs instrumentationLibraryLogs", tag: groupMembers, message: &scopeLogsType})
	scopeLogsType.define(scope, field{name: "logRecords logs", tag: groupMembers, message: &logType})
	storedType.define(field{tag: requestResources, message: &storedResourceType})
	storedResourceType.define(resource, field{tag: groupMembers, message: &storedScopeType})
	storedScopeType.define(scope, spans, field{tag: groupLogs, message: &logType})
	resourceType.define(attrs(resourceAttrs))
	scopeType.define(
		field{name: "name", tag: scopeName, form: formText},
		field{name: "version", tag: scopeVersion, form: formText},
		attrs(scopeAttrs))
	spanType.define(
		field{name: "traceId", tag: spanTraceID, form: formID},
		field{name: "spanId", tag: spanID, form: formID},
		field{name: "traceState", tag: spanState, form: formText},
		field{name: "parentSpanId", tag: spanParent, form: formID},
		field{name: "name", tag: spanName, form: formText},
		field{name: "kind", tag: spanKind, form: formEnum, enum: strings.Fields("UNSPECIFIED INTERNAL SERVER CLIENT PRODUCER CONSUMER")},
		field{name: "startTimeUnixNano", tag: spanStart, form: formTime},
		field{name: "endTimeUnixNano", tag: spanEnd, form: formTime},
		attrs(spanAttrs),
		field{name: "events", tag: spanEvents, message: &eventType},
		field{name: "links", tag: spanLinks, message: &linkType},
		field{name: "status", tag: spanStatus, message: &statusType})
	logType.define(
		field{name: "timeUnixNano", tag: logTime, form: formTime},
		field{name: "observedTimeUnixNano", tag: logObserved, form: formTime},
		field{name: "severityNumber", tag: logSeverityNumber, form: formEnum, enum: severityNames()},
		field{name: "severityText", tag: logSeverity, form: formText},
		field{name: "body", tag: logBody, message: &valueType},
		attrs(logAttrs),
		field{name: "traceId", tag: logTraceID, form: formID},
		field{name: "spanId", tag: logSpanID, form: formID},
		field{name: "eventName", tag: logEvent, form: formText})
	eventType.define(
		field{name: "timeUnixNano", tag: eventTime, form: formTime},
		field{name: "name", tag: eventName, form: formText},
		attrs(eventAttrs))
	linkType.define(
		field{name: "traceId", tag: spanTraceID, form: formID},
		field{name: "spanId", tag: spanID, form: formID},
		attrs(4<<3|delimited))
	statusType.define(
		field{name: "message", tag: statusMessage, form: formText},
		field{name: "code", tag: statusCode, form: formEnum, enum: strings.Fields("UNSET OK ERROR")})
	attrType.define(
		field{name: "key", tag: attrKey, form: formText},
		field{name: "value", tag: attrValue, message: &valueType})
	valueType.define(
		field{name: "stringValue", tag: valueString, form: formText},
		field{name: "intValue", tag: valueInt, form: formInt},
		field{name: "boolValue", tag: valueBool, form: formBool},
		field{name: "doubleValue", tag: valueFloat, form: formFloat},
		field{name: "arrayValue", tag: valueList, message: &listType},
		field{name: "kvlistValue", tag: valueMap, message: &mapType},
		field{name: "bytesValue", tag: valueBytes, form: formBase64})
	itemType.define(valueType.fields...)
	listType.define(field{name: "values", tag: listItems, message: &itemType})
	mapType.define(field{name: "values", tag: listItems, message: &attrType})
}

// define sets the message's fields, and indexes them by tag and by JSON name.
func (m *message) define(fields ...field) {
	m.fields, m.byName = fields, map[string]*field{}
	for i := range fields {
		f := &fields[i]
		m.nested[f.tag] = f.message
		for name := range strings.FieldsSeq(f.name) {
			m.byName[name], m.byName[snakeCase(name)] = f, f
		}
	}
}

func (m *message) byTag(t tag) *field {
	for i := range m.fields {
		if m.fields[i].tag == t {
			return &m.fields[i]
		}
	}
	return nil
}

func snakeCase(camel string) string {
	var snake strings.Builder
	for _, r := range camel {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
