package convert

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

var (
	// textAttribute matches the OpenInference attributes that are text, even when they hold JSON.
	textAttribute = regexp.MustCompile(`(^|\.)(value|content|metadata|parameters|invocation_parameters|arguments|variables|json_schema)$`)
	// listAttribute matches those that are lists of objects.
	listAttribute = regexp.MustCompile(`^(llm\.((in|out)put_messages|tools)|(retrieval|reranker)\.\w*documents|embedding\.embeddings)$`)
)

func isPhoenixSpan(f fields) bool {
	return f.has("start_time") && (f.has("context.trace_id") || f["context"].IsObject() || f.has("span_kind", "trace_id"))
}

// phoenixTrace converts a trace that the Phoenix CLI exported. Its rootSpan is also among its spans.
func (r *Result) phoenixTrace(trace fields) {
	r.each("span", trace["spans"], r.phoenixSpan)
	r.phoenixAnnotations(trace, stableID(trace.text("traceId"), traceDigits), "")
}

// phoenixSpan converts a span of the REST API or a row of the spans dataframe.
func (r *Result) phoenixSpan(object gjson.Result) error {
	f := fieldsOf(object)
	for name, value := range members(decoded(f["context"])) {
		f["context."+name] = value
	}
	start, end, err := interval(f["start_time"], f["end_time"])
	s := span{
		TraceID:  stableID(f.text("context.trace_id", "trace_id"), traceDigits),
		SpanID:   stableID(f.text("context.span_id", "span_id"), spanDigits),
		ParentID: stableID(f.text("parent_id"), spanDigits),
		Name:     f.text("name"), Start: start, End: end, Events: eventsOf(decoded(f["events"]), start),
		Status: status{statusCodes[enumName(f["status_code"])], f.text("status_message")},
	}
	for key, value := range members(decoded(f["attributes"])) {
		s.Attributes.flatten(key, value, 0)
	}
	for column, cell := range members(object) {
		if key, ok := strings.CutPrefix(column, "attributes."); ok && !isBlank(cell) {
			s.Attributes.flatten(key, cellValue(key, cell), 0)
		}
	}
	// The REST API moves the kind out of the attributes.
	const kindKey = "openinference.span.kind"
	if kind := enumName(f["span_kind"]); kind != "UNKNOWN" && !s.Attributes.has(kindKey) {
		s.Attributes.addText(kindKey, kind)
	}
	if err := r.add(otlp.Traces, s, source{}, err); err != nil {
		return err
	}
	r.phoenixAnnotations(f, s.TraceID, s.SpanID)
	return nil
}

// cellValue returns the list or object that a dataframe's cell holds as text. JSON
// that was a string attribute to begin with stays a string.
func cellValue(key string, cell gjson.Result) gjson.Result {
	if textAttribute.MatchString(key) || isJSON(cell.Str) && !listAttribute.MatchString(key) {
		return cell
	}
	return decoded(cell)
}

// flatten appends a value under dotted keys, which undoes the nesting that Phoenix
// applies when it stores a span.
func (a *attributes) flatten(key string, value gjson.Result, depth int) {
	switch {
	case value.Type != gjson.JSON, value.IsArray() && !value.Get("0").IsObject():
		a.add(key, value)
	case depth >= maxDepth, textAttribute.MatchString(key):
		a.addText(key, wire.TextOf(value))
	case value.IsArray():
		for i, item := range value.Array() {
			a.flatten(key+"."+strconv.Itoa(i), item, depth+1)
		}
	default:
		for name, member := range members(value) {
			a.flatten(key+"."+name, member, depth+1)
		}
	}
}

// phoenixAnnotations converts the annotations and notes of a span or a trace.
func (r *Result) phoenixAnnotations(owner fields, traceID, spanID string) {
	for _, list := range []string{"annotations", "notes"} {
		r.each("annotation", owner[list], func(item gjson.Result) error {
			f := fieldsOf(item)
			result := fieldsOf(f["result"])
			at, err := timestamp(f["created_at"])
			if err != nil {
				return err
			}
			return r.addEvaluation(evaluation{
				traceID: traceID, spanID: spanID, time: at, name: cmp.Or(f.text("name"), "note"),
				score: result["score"], label: result.text("label"), explanation: result.text("explanation"),
				author: f.text("user_id", "identifier"), human: f.text("annotator_kind") == "HUMAN",
			})
		})
	}
}
