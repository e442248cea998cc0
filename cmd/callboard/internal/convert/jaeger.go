package convert

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
)

// jaegerTrace converts one trace of Jaeger's query API, which is also what its UI downloads.
func (r *Result) jaegerTrace(trace fields) {
	processes := fieldsOf(trace["processes"])
	r.each("span", trace["spans"], func(item gjson.Result) error { return r.jaegerSpan(fieldsOf(item), processes) })
}

func (r *Result) jaegerSpan(f, processes fields) error {
	traceID, traceErr := hexID(f.text("traceID"), traceDigits)
	spanID, spanErr := hexID(f.text("spanID"), spanDigits)
	start, startErr := nanoseconds(f.text("startTime"), "us")
	duration, durationErr := nanoseconds(cmp.Or(f.text("duration"), "0"), "us")
	s := span{TraceID: traceID, SpanID: spanID, Name: f.text("operationName"), Start: start, End: start + duration}
	referenceErr := s.readJaegerReferences(f)

	var tags fields
	s.Attributes, tags = jaegerTags(f["tags"])
	s.Kind = spanKinds[enumName(tags["span.kind"])]
	s.Status = status{statusCodes[enumName(tags["otel.status_code"])], tags.text("otel.status_description")}
	if s.Status.Code == 0 && tags["error"].Bool() {
		s.Status.Code = statusError
	}
	for _, log := range f["logs"].Array() {
		attrs, entry := jaegerTags(log.Get("fields"))
		at, _ := nanoseconds(log.Get("timestamp").Raw, "us") // A log with no valid time gets its span's.
		s.Events = append(s.Events, event{cmp.Or(entry.text("event", "message"), "log"), cmp.Or(at, start), attrs})
		if s.Status.Code == statusError && entry.text("event") == "error" { // OpenTracing's form of an exception.
			s.Status.Message = cmp.Or(s.Status.Message, entry.text("message", "error.object", "error.kind"))
		}
	}

	process := f["process"]
	if !process.IsObject() {
		process = processes[f.text("processID")]
	}
	from := source{scope: scope{tags.text("otel.scope.name", "otel.library.name"), tags.text("otel.scope.version", "otel.library.version")}}
	from.resource, _ = jaegerTags(process.Get("tags"))
	from.resource.addText("service.name", process.Get("serviceName").Str)
	return r.add(otlp.Traces, s, from, traceErr, spanErr, startErr, durationErr, referenceErr)
}

// readJaegerReferences sets the span's parent and links. As in Jaeger, the parent is
// the first CHILD_OF reference within the trace, or else the first of any type.
func (s *span) readJaegerReferences(f fields) (err error) {
	if s.ParentID, err = hexID(f.text("parentSpanID"), spanDigits); err != nil {
		return err
	}
	var childOf, others []link
	for _, reference := range f["references"].Array() {
		traceID, traceErr := hexID(reference.Get("traceID").Str, traceDigits)
		spanID, spanErr := hexID(reference.Get("spanID").Str, spanDigits)
		if err := cmp.Or(traceErr, spanErr); err != nil {
			return err
		}
		if target := (link{TraceID: cmp.Or(traceID, s.TraceID), SpanID: spanID}); reference.Get("refType").Str == "FOLLOWS_FROM" {
			others = append(others, target)
		} else {
			childOf = append(childOf, target)
		}
	}
	for _, target := range slices.Concat(childOf, others) {
		if target.TraceID == s.TraceID && (s.ParentID == "" || s.ParentID == target.SpanID) {
			s.ParentID = target.SpanID
		} else {
			s.Links = append(s.Links, target)
		}
	}
	return nil
}

// jaegerTags converts a list of typed tags, and also returns their values by key.
func jaegerTags(list gjson.Result) (attrs attributes, values fields) {
	values = fields{}
	for _, item := range list.Array() {
		tag := fieldsOf(item)
		key, value := tag.text("key"), tag["value"]
		values[key] = value
		switch tag.text("type") {
		case "binary":
			attrs = append(attrs, keyValue{key, anyValue{"bytesValue": value.Str}})
		case "bool", "int64", "float64": // Jaeger quotes these when it stores them, and large integers always.
			attrs.add(key, decoded(value))
		default:
			attrs.add(key, value)
		}
	}
	return attrs, values
}
