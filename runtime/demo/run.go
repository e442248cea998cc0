package demo

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// object is a set of attributes, or the JSON that a tool takes or returns.
type object = map[string]any

func (r *traceBuilder) between(low, high int) int { return low + r.random.IntN(high-low+1) }

func pick[T any](r *traceBuilder, choices ...T) T { return choices[r.random.IntN(len(choices))] }

// every reports true for one trace in n. Faults are planted by count and not by chance, so
// that each is sure to recur.
func (r *traceBuilder) every(n, phase int) bool { return r.number%n == phase }

// traceBuilder builds one trace. Its spans follow each other on one clock.
type traceBuilder struct {
	random *rand.Rand
	number int           // Of this trace in its workflow, oldest first.
	age    time.Duration // How long ago it started.
	clock  wire.Time

	// A scenario sets these.
	version   string
	entry     trace.Code
	tags      []string
	rootAttrs object
	failure   string // If set, the root fails with it.

	conversation []message
	id           trace.ID
	root         trace.SpanID
	records      []trace.Record
}

// spanSpec is a span before it has ids and times.
type spanSpec struct {
	kind          trace.Kind
	name          string
	code          trace.Code
	input, output string
	duration      time.Duration
	failure       string // "Type: message"
	attrs         object
}

var customers = []string{"amara", "bjorn", "chen", "dalia", "emeka", "farah", "goran", "hana", "ines", "jonas", "kavya", "luis"}

// generateTrace runs a workflow's scenario under a root span, and returns the spans.
func generateTrace(w workflow, r *traceBuilder) []trace.Record {
	binary.BigEndian.PutUint64(r.id[:], r.random.Uint64())
	binary.BigEndian.PutUint64(r.id[8:], r.random.Uint64())
	r.root = r.spanID()
	start := r.clock
	w.scenario(r)

	user := pick(r, customers...)
	attrs := object{
		"neatlogs.workflow.name": w.name,
		"neatlogs.framework":     w.framework,
		"neatlogs.tags":          strings.Join(append(r.tags, "demo"), ","),
		"user.id":                "user-" + user,
		"session.id":             fmt.Sprintf("%s-%s-%d", w.service, user, r.age/(3*day)),
	}
	maps.Copy(attrs, r.rootAttrs)
	root := r.record(start, spanSpec{
		kind: trace.Workflow, name: w.name, code: r.entry, failure: r.failure,
		input: r.lastMessage("user"), output: r.lastMessage("assistant"), attrs: attrs,
	})
	root.ID, root.Parent = r.root, trace.SpanID{}
	r.records = append(r.records, root)

	source := &trace.Source{Scope: "openinference.instrumentation." + w.framework, Resource: trace.AttrsOf(object{
		"service.name":                w.service,
		"service.version":             r.version,
		"deployment.environment.name": pick(r, "production", "production", "production", "production", "staging"),
	})}
	for i := range r.records {
		r.records[i].Source = source
	}
	return r.records
}

// addSpan adds a child of the root.
func (r *traceBuilder) addSpan(s spanSpec) {
	start := r.clock.Add(r.millis(2, 15))
	r.clock = start.Add(s.duration)
	r.records = append(r.records, r.record(start, s))
}

// record makes a span that ends now.
func (r *traceBuilder) record(start wire.Time, s spanSpec) trace.Record {
	attrs := object{
		"openinference.span.kind": string(s.kind),
		"input.value":             s.input,
		"code.file.path":          s.code.File,
		"code.function.name":      s.code.Function,
		"code.line.number":        int64(s.code.Line),
	}
	if s.output != "" {
		attrs["output.value"] = s.output
	}
	maps.Copy(attrs, s.attrs)
	record := trace.Record{
		TraceID: r.id, ID: r.spanID(), Parent: r.root, Name: s.name,
		Start: start, End: r.clock, Status: trace.StatusOK, Attrs: trace.AttrsOf(attrs),
	}
	if s.failure != "" {
		class, message, _ := strings.Cut(s.failure, ": ")
		record.Status, record.StatusMessage = trace.StatusError, s.failure
		record.Events = []trace.Event{{Name: "exception", Time: r.clock, Attrs: trace.AttrsOf(object{
			"exception.type": class, "exception.message": message,
		})}}
	}
	return record
}

func (r *traceBuilder) spanID() (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], r.random.Uint64())
	return id
}

func (r *traceBuilder) millis(low, high int) time.Duration {
	return time.Duration(r.between(low, high)) * time.Millisecond
}

func codeAt(file, function string, line int) trace.Code {
	return trace.Code{File: file, Function: function, Line: line}
}

func dollars(cents int) string { return fmt.Sprintf("$%d.%02d", cents/100, cents%100) }

func encode(value any) string {
	text, _ := wire.Marshal(value) // Scenarios hold only maps, lists, text and numbers.
	return string(text)
}
