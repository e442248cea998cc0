package convert

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
)

// consoleSpan converts a span that Python's ConsoleSpanExporter printed.
func (r *Result) consoleSpan(f fields) error {
	self, idErr := consoleLink(f["context"])
	parentID, parentErr := hexID(f.text("parent_id"), spanDigits)
	start, end, timeErr := interval(f["start_time"], f["end_time"])
	s := span{
		TraceID: self.TraceID, SpanID: self.SpanID, ParentID: parentID, Name: f.text("name"),
		Kind: spanKinds[enumName(f["kind"])], Start: start, End: end,
		Attributes: attributesOf(f["attributes"], 0), Events: eventsOf(f["events"], start),
		Status: status{statusCodes[enumName(f["status"].Get("status_code"))], f["status"].Get("description").Str},
	}
	for _, item := range f["links"].Array() {
		target, err := consoleLink(item.Get("context"))
		target.Attributes = attributesOf(item.Get("attributes"), 0)
		s.Links, idErr = append(s.Links, target), cmp.Or(idErr, err)
	}
	return r.add(otlp.Traces, s, consoleSource(f), idErr, parentErr, timeErr)
}

// consoleLog converts a log record that Python's console exporter printed.
func (r *Result) consoleLog(f fields) error {
	traceID, traceErr := hexID(f.text("trace_id"), traceDigits)
	spanID, spanErr := hexID(f.text("span_id"), spanDigits)
	at, timeErr := timestamp(f.first("timestamp", "observed_timestamp"))
	return r.add(otlp.Logs, logRecord{
		TraceID: traceID, SpanID: spanID, Time: at, EventName: f.text("event_name"),
		SeverityNumber: f["severity_number"].Int(), SeverityText: f.text("severity_text"),
		Body: valueOf(f["body"], 0), Attributes: attributesOf(f["attributes"], 0),
	}, consoleSource(f), traceErr, spanErr, timeErr)
}

// consoleLink reads the ids of a span context.
func consoleLink(context gjson.Result) (link, error) {
	traceID, traceErr := hexID(context.Get("trace_id").Str, traceDigits)
	spanID, spanErr := hexID(context.Get("span_id").Str, spanDigits)
	return link{TraceID: traceID, SpanID: spanID}, cmp.Or(traceErr, spanErr)
}

// consoleSource reads a record's resource. Older SDKs print only its attributes.
func consoleSource(f fields) source {
	resource := f["resource"]
	if attrs := resource.Get("attributes"); attrs.IsObject() {
		resource = attrs
	}
	return source{resource: attributesOf(resource, 0)}
}

// eventsOf converts span events as the console exporter and Phoenix write them.
// An event with no valid time gets the span's start.
func eventsOf(list gjson.Result, start int64) (events []event) {
	for _, item := range list.Array() {
		if f := fieldsOf(item); f.has("name") {
			at, _ := timestamp(f["timestamp"])
			e := event{Name: f.text("name"), Time: cmp.Or(at, start)}
			for key, value := range members(f["attributes"]) {
				e.Attributes.flatten(key, value, 0)
			}
			events = append(events, e)
		}
	}
	return events
}
