package investigator

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// aspect is a way in which traces can differ. Of features that explain a fault
// equally well, that of the earliest aspect is named.
type aspect int

const (
	version aspect = iota
	model
	argumentValue
	systemPrompt
	argumentMissing
	argumentNegative
	argumentLarge
	argumentPresent
	emptyResult
	environment
	tag
	user
	inputLarge
	earlierStep
)

// feature is something that a trace has or lacks. Its strings are untrusted text from the trace.
type feature struct {
	aspect            aspect
	step, path, value string
}

// These bound what is kept of one trace.
const (
	maxFeatures     = 200
	maxDepth        = 4
	maxValueChars   = 300
	maxPromptChars  = 8000
	maxArgumentSize = 64 << 10
	// loopCalls is how many identical calls make a loop.
	loopCalls = 4
)

// observation is what an investigation keeps of a trace, seen from one of its spans. It holds no
// reference to the trace.
type observation struct {
	symptom
	trace trace.ID
	start wire.Time
	// These describe the span. entry is the root's code.
	step, tool  string
	spanID      trace.SpanID
	spanKind    trace.Kind
	code, entry trace.Code
	millis      float64

	features map[feature]bool
	// measures are numeric properties. Each becomes a feature once a threshold is chosen, with
	// that threshold as its value.
	measures map[feature]float64
	// prompt is the system prompt of the model call nearest the span, at promptCode.
	prompt     string
	promptCode trace.Code
	// codes are those of the tools and retrievers up to the span, by name.
	codes map[string]trace.Code
	// loopedTool and emptyRetriever name a tool that was called over and over, and a
	// retriever with no results.
	loopedTool, emptyRetriever string
}

// excerpt copies the start of a text, so that the trace's memory can go.
func excerpt(text string) string { return strings.Clone(wire.Clip(text, maxValueChars)) }

func codeOf(span *trace.Span) trace.Code {
	return trace.Code{File: excerpt(span.Code.File), Function: excerpt(span.Code.Function), Line: span.Code.Line}
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// observe extracts a trace's features, relative to the span at the given index. It looks only at
// what began before that span ended. What follows a failure is its effect, and would otherwise
// pass for its cause.
func observe(t *trace.Trace, at int) *observation {
	span := &t.Spans[at]
	o := &observation{
		trace: t.ID, start: t.Start, step: strings.Clone(span.Name), tool: strings.Clone(span.Tool), spanID: span.ID, spanKind: span.Kind,
		code: codeOf(span), entry: codeOf(&t.Spans[t.Root]), millis: wire.Millis(span.Duration()),
		features: map[feature]bool{}, measures: map[feature]float64{}, codes: map[string]trace.Code{},
	}
	o.addLabels(version, t.Version)
	o.addLabels(environment, t.Environment)
	o.addLabels(user, t.User)
	o.measures[feature{aspect: inputLarge, step: o.step}] = float64(len(span.Input))
	end := at + 1
	for end < len(t.Spans) && t.Spans[end].Start < span.End {
		end++
	}
	o.readModels(t, at, end)
	if span.Kind != trace.LLM {
		o.readArguments(o.step, span)
	}
	o.addLabels(tag, t.Tags...)
	o.readCalls(t.Spans[:end], span)
	return o
}

func (o *observation) add(f feature) {
	if len(o.features) < maxFeatures {
		o.features[f] = true
	}
}

func (o *observation) addLabels(a aspect, values ...string) {
	for _, value := range values {
		if value != "" {
			o.add(feature{aspect: a, value: excerpt(value)})
		}
	}
}

// readModels records the model and the system prompt: the span's own, or else those of the calls
// before it, or else that of the next call.
func (o *observation) readModels(t *trace.Trace, at, end int) {
	var calls []*trace.Span
	for n := range t.Spans {
		if span := &t.Spans[n]; (span.ModelCall || span.Model != "" && span.Kind != trace.Embedding) && (n < end || calls == nil) {
			calls = append(calls, span)
		}
	}
	if t.Spans[at].Model != "" {
		calls = []*trace.Span{&t.Spans[at]}
	}
	if calls == nil {
		return
	}
	for _, call := range calls {
		o.addLabels(model, call.Model)
	}
	nearest := calls[len(calls)-1]
	o.promptCode = codeOf(nearest)
	messages, _ := nearest.Messages()
	if n := slices.IndexFunc(messages, func(m trace.Message) bool { return m.Role == trace.RoleSystem }); n >= 0 {
		o.prompt = strings.Clone(wire.Clip(messages[n].Text, maxPromptChars))
		o.addLabels(systemPrompt, digest(messages[n].Text))
	}
}

func isCall(span *trace.Span) bool { return span.ToolCall || isRetrieval(span) }

func isRetrieval(span *trace.Span) bool {
	return span.Kind == trace.Retriever || span.Kind == trace.VectorStore
}

var emptyJSON = regexp.MustCompile(`^\s*(\[\s*\]|\{\s*\}|null|\{\s*"\w+"\s*:\s*\[\s*\]\s*\})\s*$`)

// readCalls records the features of the tool and retriever calls among spans, the latest first.
func (o *observation) readCalls(spans []trace.Span, focus *trace.Span) {
	repeats := map[[2]string]int{}
	for n := len(spans) - 1; n >= 0; n-- {
		call := &spans[n]
		if !isCall(call) {
			continue
		}
		key := [2]string{call.Name, call.Input}
		repeats[key]++
		if repeats[key] == loopCalls {
			o.loopedTool = excerpt(call.Name)
		}
		if _, seen := o.codes[call.Name]; seen || len(o.codes) == maxFeatures {
			continue
		}
		name := excerpt(call.Name)
		o.codes[name] = codeOf(call)
		if call.Name != focus.Name {
			o.add(feature{aspect: earlierStep, step: name})
			o.readArguments(name, call)
		}
		if !call.Failed && emptyJSON.MatchString(call.Output) {
			o.add(feature{aspect: emptyResult, step: name})
			if isRetrieval(call) {
				o.emptyRetriever = name
			}
		}
	}
}

// readArguments records the features of a call's arguments.
func (o *observation) readArguments(step string, span *trace.Span) {
	if span.Input == "" || len(span.Input) > maxArgumentSize {
		return
	}
	if input := gjson.Parse(span.Input); input.IsObject() && gjson.Valid(span.Input) {
		o.readValue(step, "", input, 0)
	} else if span.Kind.IsTool() || isRetrieval(span) {
		o.add(feature{argumentValue, step, "input", excerpt(span.Input)})
	}
}

// identifierPath matches the paths of numbers whose size means nothing. They rise with
// time, as failures may, and so would be taken for a cause.
var identifierPath = regexp.MustCompile(`(?i:(^|[._-])(id|i|n|no|num|number|seq|index|ref|order|ticket|invoice|account|customer|user|request|time|timestamp|date|at|seed))(\[\])?$|[a-z](Id|ID|At|Number)$`)

// readValue records the features of one JSON value at a path of the arguments, recursively.
func (o *observation) readValue(step, path string, value gjson.Result, depth int) {
	if path != "" {
		o.add(feature{argumentPresent, step, path, ""})
	}
	if value.Type == gjson.JSON && !emptyJSON.MatchString(value.Raw) {
		value.ForEach(func(key, item gjson.Result) bool {
			inner := path + "[]"
			if value.IsObject() {
				inner = strings.TrimPrefix(path+"."+key.Str, ".")
			}
			if depth < maxDepth {
				o.readValue(step, excerpt(inner), item, depth+1)
			}
			return len(o.features) < maxFeatures
		})
		return
	}
	text := value.Str
	if text == "" {
		text = value.Raw
	}
	if path != "" {
		o.add(feature{argumentValue, step, path, excerpt(text)})
	}
	if value.Type == gjson.Number && !identifierPath.MatchString(path) {
		o.measures[feature{argumentLarge, step, path, ""}] = value.Num
		if value.Num < 0 {
			o.add(feature{argumentNegative, step, path, ""})
		}
	}
}
