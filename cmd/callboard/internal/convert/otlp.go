package convert

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// These types are the parts of OTLP/JSON that the converters write. Ids are in hex,
// and times in nanoseconds since the Unix epoch.
type (
	span struct {
		TraceID    string     `json:"traceId"`
		SpanID     string     `json:"spanId"`
		ParentID   string     `json:"parentSpanId,omitzero"`
		Name       string     `json:"name"`
		Kind       int        `json:"kind,omitzero"`
		Start      int64      `json:"startTimeUnixNano,string"`
		End        int64      `json:"endTimeUnixNano,string"`
		Attributes attributes `json:"attributes,omitzero"`
		Events     []event    `json:"events,omitzero"`
		Links      []link     `json:"links,omitzero"`
		Status     status     `json:"status,omitzero"`
	}
	event struct {
		Name       string     `json:"name"`
		Time       int64      `json:"timeUnixNano,string"`
		Attributes attributes `json:"attributes,omitzero"`
	}
	link struct {
		TraceID    string     `json:"traceId"`
		SpanID     string     `json:"spanId"`
		Attributes attributes `json:"attributes,omitzero"`
	}
	status struct {
		Code    int    `json:"code,omitzero"`
		Message string `json:"message,omitzero"`
	}
	logRecord struct {
		TraceID        string     `json:"traceId,omitzero"`
		SpanID         string     `json:"spanId,omitzero"`
		Time           int64      `json:"timeUnixNano,string"`
		SeverityNumber int64      `json:"severityNumber,omitzero"`
		SeverityText   string     `json:"severityText,omitzero"`
		EventName      string     `json:"eventName,omitzero"`
		Body           anyValue   `json:"body,omitzero"`
		Attributes     attributes `json:"attributes,omitzero"`
	}
	scope struct {
		Name    string `json:"name,omitzero"`
		Version string `json:"version,omitzero"`
	}
	keyValue struct {
		Key   string   `json:"key"`
		Value anyValue `json:"value"`
	}
	attributes []keyValue
	// anyValue has one member, such as "stringValue".
	anyValue map[string]any
)

// source is the resource and the instrumentation scope of a record.
type source struct {
	resource attributes
	scope    scope
}

const statusError = 2

var (
	statusCodes = map[string]int{"OK": 1, "ERROR": statusError}
	spanKinds   = map[string]int{"INTERNAL": 1, "SERVER": 2, "CLIENT": 3, "PRODUCER": 4, "CONSUMER": 5}
)

// enumName returns the last part of a name such as "SpanKind.CLIENT", in upper case.
func enumName(value gjson.Result) string {
	return strings.ToUpper(value.Str[strings.LastIndexByte(value.Str, '.')+1:])
}

// maxDepth is how deep a value keeps its structure. Anything deeper is kept as JSON text.
const maxDepth = 12

// valueOf converts a JSON value that is nested depth levels deep. Numbers keep their digits.
func valueOf(value gjson.Result, depth int) anyValue {
	switch {
	case value.Type == gjson.Null:
		return anyValue{}
	case value.IsBool():
		return anyValue{"boolValue": value.Bool()}
	case value.Type == gjson.Number:
		if _, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return anyValue{"intValue": value.Raw}
		}
		return anyValue{"doubleValue": value.Raw}
	case value.IsArray() && depth < maxDepth:
		var items []anyValue
		for _, item := range value.Array() {
			items = append(items, valueOf(item, depth+1))
		}
		return anyValue{"arrayValue": map[string]any{"values": items}}
	case value.IsObject() && depth < maxDepth:
		return anyValue{"kvlistValue": map[string]any{"values": attributesOf(value, depth+1)}}
	}
	return anyValue{"stringValue": wire.TextOf(value)}
}

// attributesOf converts the members of an object, in order.
func attributesOf(object gjson.Result, depth int) (list attributes) {
	for key, value := range members(object) {
		list = append(list, keyValue{key, valueOf(value, depth)})
	}
	return list
}

// add appends an attribute, unless its value is null.
func (a *attributes) add(key string, value gjson.Result) {
	if value.Type != gjson.Null {
		*a = append(*a, keyValue{key, valueOf(value, 0)})
	}
}

// addText appends a string attribute, unless it is empty.
func (a *attributes) addText(key, text string) {
	if text != "" {
		*a = append(*a, keyValue{key, anyValue{"stringValue": text}})
	}
}

func (a *attributes) has(key string) bool {
	return slices.ContainsFunc(*a, func(attr keyValue) bool { return attr.Key == key })
}
