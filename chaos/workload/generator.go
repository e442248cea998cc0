package workload

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Period is how long before a generator's end its traces may start.
const Period = 14 * 24 * time.Hour

const (
	maxCalls        = 20
	toolFailureRate = 0.04
	callFailureRate = 0.05
	kindKey         = "openinference.span.kind"
)

var (
	workflowNames = []string{"support", "research", "coding", "billing", "travel", "triage"}
	toolNames     = []string{"search_docs", "read_file", "run_query", "send_email", "lookup_order", "fetch_page"}
	toolErrors    = []string{"the request timed out", "permission denied", "no such record"}
	modelNames    = []string{"gpt-4o", "gpt-4o-mini", "claude-sonnet-4-5", "claude-haiku-4-5", "gemini-2.5-flash"}
)

// A Generator makes any of its traces from the trace's number alone, so the same
// seed, end and number always give the same trace. It is safe for concurrent use.
type Generator struct {
	seed      uint64
	end       wire.Time
	workflows []workflow
}

type workflow struct {
	name, instructions string
	policy             string // The rest of a turn's system prompt.
	source             *trace.Source
}

// NewGenerator returns a Generator of traces that start in the Period before end.
func NewGenerator(seed uint64, end wire.Time) *Generator {
	g, a := &Generator{seed: seed, end: end}, newTextGenerator(seed, math.MaxUint64)
	for _, name := range workflowNames {
		source := &trace.Source{Resource: trace.Attrs{text(workflowKey, name)}, Scope: "openinference.instrumentation.openai"}
		g.workflows = append(g.workflows, workflow{name: name, instructions: a.prose(120), source: source})
	}
	for n := range g.workflows {
		g.workflows[n].policy = a.prose(policyWords)
	}
	return g
}

// UniqueWord returns a word that occurs in conversation n and in no other.
func UniqueWord(n int) string { return fmt.Sprintf("ref%09d", n) }

// Conversation returns the nth trace of an agent's run, with the root span last. Each model call
// repeats the messages so far, both as JSON and one by one.
func (g *Generator) Conversation(n int) Trace {
	r := g.newBuilder(2 * uint64(n))
	question := r.prose(25) + " " + UniqueWord(n)
	r.addMessage("system", r.instructions)
	r.addMessage("user", question)
	for calls := 1; calls < maxCalls && r.IntN(4) > 0; calls++ {
		r.callModel()
		if r.IntN(4) == 0 {
			r.addMessage("user", r.prose(15))
		} else {
			r.callTool()
		}
	}
	answer := r.callModel()
	return r.finish("", trace.Attrs{text(kindKey, "AGENT"), text("input.value", question), text("output.value", answer)})
}

// Small returns the nth trace of a single model call, which repeats nothing. Its id differs from every
// conversation's.
func (g *Generator) Small(n int) Trace {
	r := g.newBuilder(2*uint64(n) + 1)
	r.advanceClock(time.Second)
	attrs := r.modelAttrs(r.prose(4), r.prose(4))
	return r.finish(r.randomFailure(callFailureRate), attrs)
}

// A traceBuilder accumulates the spans of one trace.
type traceBuilder struct {
	textGenerator
	workflow
	root  trace.Record
	now   wire.Time
	model string
	spans Trace

	chat     []string    // The messages so far, each as JSON.
	messages trace.Attrs // The same, as attributes.
}

func (g *Generator) newBuilder(stream uint64) *traceBuilder {
	r := &traceBuilder{textGenerator: newTextGenerator(g.seed, stream)}
	r.workflow, r.model = g.workflows[min(r.IntN(len(g.workflows)), r.IntN(len(g.workflows)))], r.pick(modelNames)
	r.now = g.end.Add(-time.Hour - time.Duration(r.Int64N(int64(Period-time.Hour))))
	r.root = trace.Record{ID: r.spanID(), Name: r.name, Start: r.now, Source: r.source}
	binary.BigEndian.PutUint64(r.root.TraceID[:], r.Uint64())
	binary.BigEndian.PutUint64(r.root.TraceID[8:], r.Uint64())
	return r
}

func (r *traceBuilder) addMessage(role, content string) {
	r.messages = append(r.messages, message("input", len(r.chat), role, content)...)
	r.chat = append(r.chat, chatJSON(role, content))
}

func (r *traceBuilder) callModel() (reply string) { return r.addReply(r.prose(30)) }

// addReply adds a model call that gives the reply, and returns it.
func (r *traceBuilder) addReply(reply string) string {
	sent := `{"model":"` + r.model + `","messages":[` + strings.Join(r.chat, ",") + "]}"
	attrs := append(r.modelAttrs(sent, chatJSON("assistant", reply)), r.messages...)
	r.addChild("ChatCompletion", time.Second, "", append(attrs, message("output", 0, "assistant", reply)...))
	r.addMessage("assistant", reply)
	return reply
}

func (r *traceBuilder) modelAttrs(input, output string) trace.Attrs {
	prompt, completion := int64(len(input)/4), int64(len(output)/4)
	return trace.Attrs{
		text(kindKey, "LLM"), text("llm.model_name", r.model), text("input.value", input), text("output.value", output),
		{Key: "llm.token_count.prompt", Value: trace.Int(prompt)},
		{Key: "llm.token_count.completion", Value: trace.Int(completion)},
		{Key: tokensKey, Value: trace.Int(prompt + completion)},
		{Key: costKey, Value: trace.Float(float64(2*prompt+8*completion) / 1e6)},
	}
}

func (r *traceBuilder) callTool() {
	name, result, failure := r.pick(toolNames), r.prose(45), r.randomFailure(toolFailureRate)
	if failure != "" {
		result = "Error: " + failure
	}
	r.addChild(name, 100*time.Millisecond, failure, trace.Attrs{
		text(kindKey, "TOOL"), text("tool.name", name), text("input.value", `{"query":"`+r.prose(4)+`"}`), text("output.value", result),
	})
	r.addMessage("tool", result)
}

// addChild adds a span under the root, with a duration drawn around typical.
func (r *traceBuilder) addChild(name string, typical time.Duration, failure string, attrs trace.Attrs) {
	span := trace.Record{TraceID: r.root.TraceID, ID: r.spanID(), Parent: r.root.ID, Name: name, Start: r.now, Source: r.source}
	r.advanceClock(typical)
	r.addSpan(span, failure, attrs)
}

// finish adds the root span and returns the trace.
func (r *traceBuilder) finish(failure string, attrs trace.Attrs) Trace {
	r.addSpan(r.root, failure, attrs)
	return r.spans
}

func (r *traceBuilder) addSpan(span trace.Record, failure string, attrs trace.Attrs) {
	span.End, span.Attrs, span.Status = r.now, attrs, trace.StatusOK
	if failure != "" {
		span.Status, span.StatusMessage = trace.StatusError, failure
	}
	r.spans = append(r.spans, span)
}

func (r *traceBuilder) advanceClock(typical time.Duration) {
	r.now = r.now.Add(time.Duration(r.logNormal(float64(typical))).Round(time.Microsecond))
}

// randomFailure returns an error message with the given probability, and otherwise "".
func (r *traceBuilder) randomFailure(chance float64) string {
	if r.Float64() < chance {
		return r.pick(toolErrors)
	}
	return ""
}

func (r *traceBuilder) pick(names []string) string { return names[r.IntN(len(names))] }

func (r *traceBuilder) spanID() (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], r.Uint64()|1)
	return id
}

func message(side string, index int, role, content string) trace.Attrs {
	prefix := fmt.Sprintf("llm.%s_messages.%d.message.", side, index)
	return trace.Attrs{text(prefix+"role", role), text(prefix+"content", content)}
}

func chatJSON(role, content string) string {
	return `{"role":"` + role + `","content":"` + content + `"}`
}

func text(key, value string) trace.Attr { return trace.Attr{Key: key, Value: trace.String(value)} }
