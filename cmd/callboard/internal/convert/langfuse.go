package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
)

// langfuseName folds a field's name, so that "traceId" and "trace_id" are both "traceid".
func langfuseName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// langfuseFields returns an object's members by their folded names. It also undoes
// the second JSON encoding that some exports give a string, and ClickHouse's CSV null.
func langfuseFields(object gjson.Result) fields {
	f := fields{}
	for name, value := range members(object) {
		if value.Str == `\N` {
			value = gjson.Parse("null")
		} else if strings.HasPrefix(value.Str, `"`) {
			value = decoded(value)
		}
		name = langfuseName(name)
		if isBlank(f[name]) { // A score's column may share a field's name.
			f[name] = value
		}
	}
	return f
}

func isLangfuseTrace(f fields) bool {
	return f.has("id", "timestamp") && (f.has("tags") || f.has("sessionid") || f.has("observations") || f.has("htmlpath"))
}

// langfuse converts an object of any Langfuse export, and reports whether it is one.
func (r *Result) langfuse(object gjson.Result) bool {
	f := langfuseFields(object)
	switch {
	case f.has("id", "starttime") && (f.has("traceid") || f.has("type")):
		r.addError(r.langfuseObservation(object, nil, ""))
	case f.has("name") && (f.has("traceid") || f.has("subject")) && (f.has("value") || f.has("datatype")):
		r.addError(r.langfuseScore(object))
	case isLangfuseTrace(f):
		r.langfuseTrace(object, decoded(f["observations"]))
	case f["observations"].Get("0.id").Exists() || isLangfuseTrace(langfuseFields(f["trace"])): // A download from the UI.
		observations := f["observations"]
		if !observations.Exists() {
			observations = f["trace"].Get("observations")
		}
		r.langfuseTrace(f["trace"], observations)
		r.langfuseScores(f["scores"])
	case f.has("id") && f["traces"].IsArray(): // A session.
		for _, trace := range f["traces"].Array() {
			r.langfuseTrace(trace, trace.Get("observations"))
		}
	default:
		return false
	}
	return true
}

// langfuseTrace converts a trace, which may be missing, and the observations that came with it.
func (r *Result) langfuseTrace(object, observations gjson.Result) {
	trace, parentID := langfuseFields(object), ""
	if observations.Get("0").Type == gjson.String { // A list of traces has only their ids.
		observations = gjson.Result{}
	}
	if object.IsObject() && needsRootSpan(trace, observations) {
		root, err := langfuseRoot(trace, observations)
		if err := r.add(otlp.Traces, root, source{}, err); err != nil {
			r.addError(err)
		} else {
			parentID = root.SpanID
		}
	}
	r.each("observation", observations, func(item gjson.Result) error { return r.langfuseObservation(item, trace, parentID) })
	r.langfuseScores(trace["scores"])
	r.langfuseScoreColumns(object, stableID(trace.text("id"), traceDigits), "")
}

// needsRootSpan reports whether a trace needs a span of its own. It does not if it has
// one top-level observation, whose input and output do not differ from the trace's.
func needsRootSpan(trace fields, observations gjson.Result) bool {
	roots := 0
	for _, item := range observations.Array() {
		if f := langfuseFields(item); f.text("parentobservationid") == "" {
			roots++
			if slices.ContainsFunc([]string{"input", "output"}, func(name string) bool {
				return trace.text(name) != "" && f.text(name) != "" && trace.text(name) != f.text(name)
			}) {
				return true
			}
		}
	}
	return roots != 1
}

// langfuseRoot returns the span that stands for a trace. It lasts until its last observation ends.
func langfuseRoot(trace fields, observations gjson.Result) (span, error) {
	id := trace.text("id")
	start, end, err := interval(trace["timestamp"], gjson.Result{})
	if !observations.Get("0").Exists() {
		latency, _ := nanoseconds(trace.text("latency"), "s") // Most exports have none.
		end += latency
	}
	for _, item := range observations.Array() {
		f := langfuseFields(item)
		if from, to, err := interval(f["starttime"], f["endtime"]); err == nil {
			start, end = min(start, from), max(end, to)
		}
	}
	s := span{
		TraceID: stableID(id, traceDigits), SpanID: langfuseSpanID("t-"+id, id),
		Name: cmp.Or(trace.text("name"), "trace"), Start: start, End: end,
	}
	s.Attributes.addLangfuseTrace(trace)
	return s, err
}

// langfuseSpanID maps an observation's id. Langfuse calls the span of the trace itself
// "t-" and the trace's id. That id gets leading zeros, because the lowest id is the
// root among top-level spans that start together.
func langfuseSpanID(id, traceID string) string {
	if id == "t-"+traceID {
		return "0000" + stableID(id, spanDigits)[4:]
	}
	return stableID(id, spanDigits)
}

// addLangfuseTrace appends the attributes that Langfuse's SDKs send for a trace.
func (a *attributes) addLangfuseTrace(trace fields) {
	for _, name := range []string{"id", "name", "input", "output", "metadata"} {
		a.addText("langfuse.trace."+name, trace.text(name))
	}
	a.addLangfuseLabels(trace)
}

// addLangfuseLabels appends the labels that both traces and observations may have.
func (a *attributes) addLangfuseLabels(f fields) {
	a.addText("langfuse.user.id", f.text("userid"))
	a.addText("langfuse.session.id", f.text("sessionid"))
	a.addText("langfuse.environment", f.text("environment"))
	a.addText("langfuse.release", f.text("release"))
	a.addText("langfuse.version", f.text("version"))
	if tags := decoded(f.first("tracetags", "tags")); len(tags.Array()) > 0 {
		a.add("langfuse.trace.tags", tags)
	}
}
