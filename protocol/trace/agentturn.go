package trace

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

// maxLoggedDuration bounds the duration_ms of an event. A larger one is ignored.
const maxLoggedDuration = 30 * 24 * time.Hour

// A loggedCall is a model call or a tool call, as a coding agent's logs describe it.
type loggedCall struct {
	record     *Record // The event that ended the call.
	logs       []*Log  // Every event about it.
	kind       Kind    // LLM or Tool.
	name       string  // Of the model or the tool.
	id         string
	start, end wire.Time
	input      string
	output     Message
	usage      Attrs
	failed     bool
	failure    string
	span       SpanID // Zero until it is matched with a span, or one is made for it.
}

// An agentTurn is what the logs of a trace say about a prompt and the work on it.
type agentTurn struct {
	prompt, answer string
	session, user  string
	calls          []*loggedCall // In the order in which they ended.
	// unfinished has the events of model calls that have not ended.
	unfinished []*Log
	// answered means that no tool call has followed the answer.
	answered bool
}

// A modelRequest is the start of a model call.
type modelRequest struct {
	logs  []*Log
	start wire.Time
	input string
}

// readAgentTurn reads log records, given in time order. It returns nil unless one
// is from a coding agent, or was attached by its session.
func readAgentTurn(logs []*Record) *agentTurn {
	if !slices.ContainsFunc(logs, func(r *Record) bool { return r.IsAttached() || isAgentEventName(r.agentEventName()) }) {
		return nil
	}
	turn := &agentTurn{}
	requests := map[string]*modelRequest{} // By model, since a background call may overlap the main one.
	var modelCalls []*loggedCall
	var answers []*Record
	var lastModelEvent *[]*Log // The events of the call that a details event is about.
	for _, record := range logs {
		log, name := record.Log, record.agentEventName()
		turn.readLabels(record)
		model := log.Attrs.Text("model")
		switch event := classifyAgentEvent(name, log.Attrs); event {
		case promptEvent:
			turn.prompt = cmp.Or(turn.prompt, firstText(log.Attrs, promptKeys))
		case modelRequestEvent:
			request := cmp.Or(requests[model], &modelRequest{})
			request.logs = append(request.logs, log)
			request.start, request.input = startOf(log), firstText(log.Attrs, requestKeys)
			requests[model], lastModelEvent = request, &request.logs
		case modelResponseEvent, modelErrorEvent:
			call := newModelCall(record, requests[model], event == modelErrorEvent)
			delete(requests, model)
			turn.calls, modelCalls, lastModelEvent = append(turn.calls, call), append(modelCalls, call), &call.logs
			turn.noteAnswer(log, call.output)
		case modelDetailsEvent:
			if lastModelEvent != nil {
				*lastModelEvent = append(*lastModelEvent, log)
			}
		case answerEvent:
			answers = append(answers, record)
			turn.noteAnswer(log, loggedAnswer(log.Attrs))
		case toolResultEvent:
			turn.calls, turn.answered = append(turn.calls, newToolCall(record, name)), false
		case otherEvent:
		}
	}
	for _, request := range requests {
		turn.unfinished = append(turn.unfinished, request.logs...)
	}
	turn.addAnswers(answers, modelCalls)
	return turn
}

// readLabels takes the session and the user from a log record, unless they are known.
func (t *agentTurn) readLabels(record *Record) {
	if t.session == "" {
		t.session = record.logIDs().session
	}
	if t.user == "" {
		t.user = firstText(record.Log.Attrs, userKeys)
	}
	if t.user == "" && record.Source != nil {
		t.user = firstText(record.Source.Resource, userKeys)
	}
}

// noteAnswer makes an answer the turn's, if it has text and is from the main agent.
func (t *agentTurn) noteAnswer(log *Log, answer Message) {
	if answer.Text != "" && isMainAgent(log.Attrs) {
		t.answer, t.answered = answer.Text, answer.ToolCalls == nil
	}
}

// addAnswers gives each answer to the model call with its request id, or else to the
// one that ended nearest in time. If the logs have no such call, the answer stands for one.
func (t *agentTurn) addAnswers(answers []*Record, modelCalls []*loggedCall) {
	byID := map[string]*loggedCall{}
	for _, call := range modelCalls {
		byID[call.id] = call
	}
	for _, record := range answers {
		log := record.Log
		id := firstText(log.Attrs, requestIDKeys)
		call := byID[id]
		if id == "" || call == nil && byID[""] != nil {
			call = nearestCall(modelCalls, log.Time)
		}
		if call == nil {
			call = &loggedCall{record: record, kind: LLM, name: log.Attrs.Text("model"), id: id, start: log.Time, end: log.Time}
			t.calls, byID[id] = append(t.calls, call), call
		}
		call.logs = append(call.logs, log)
		if answer := loggedAnswer(log.Attrs); call.output.ToolCalls == nil && (answer.Text != "" || answer.ToolCalls != nil) {
			call.output = answer
		}
	}
	slices.SortStableFunc(t.calls, func(a, b *loggedCall) int { return cmp.Compare(a.end, b.end) })
}

// nearestCall returns the call that ended nearest to a time, or nil if there are none.
func nearestCall(calls []*loggedCall, at wire.Time) *loggedCall {
	if len(calls) == 0 {
		return nil
	}
	after := sort.Search(len(calls), func(i int) bool { return calls[i].end > at })
	if after == len(calls) || after > 0 && at-calls[after-1].end <= calls[after].end-at {
		return calls[after-1]
	}
	return calls[after]
}

// startOf returns when the work that an event reports began.
func startOf(log *Log) wire.Time {
	millis, _ := log.Attrs.Get("duration_ms")
	if duration := millis.Float() * float64(time.Millisecond); duration > 0 && duration < float64(maxLoggedDuration) {
		return max(log.Time.Add(-time.Duration(duration)), 0)
	}
	return log.Time
}

// newModelCall describes the call that an event ends. request may be nil.
func newModelCall(record *Record, request *modelRequest, failed bool) *loggedCall {
	log := record.Log
	call := &loggedCall{
		record: record, kind: LLM, name: log.Attrs.Text("model"), id: firstText(log.Attrs, requestIDKeys),
		start: startOf(log), end: log.Time, output: loggedAnswer(log.Attrs), usage: loggedUsage(log.Attrs), failed: failed,
	}
	if request != nil {
		call.logs, call.input, call.start = request.logs, request.input, min(call.start, request.start)
	}
	call.logs = append(call.logs, log)
	if failed {
		call.failure = firstText(log.Attrs, errorKeys)
		if status := log.Attrs.Text("http.response.status_code"); call.failure == "" && status != "" {
			call.failure = "HTTP " + status
		}
	}
	return call
}

// newToolCall describes the tool call that an event ends.
func newToolCall(record *Record, event string) *loggedCall {
	log := record.Log
	call := &loggedCall{
		record: record, logs: []*Log{log}, kind: Tool, name: firstText(log.Attrs, toolNameKeys), id: firstText(log.Attrs, toolCallIDKeys),
		start: startOf(log), end: log.Time, failed: log.Attrs.Text("success") == "false",
		input: firstText(log.Attrs, argumentKeys), output: Message{Text: firstText(log.Attrs, resultKeys)},
	}
	if call.failed {
		call.failure = firstText(log.Attrs, errorKeys)
		if strings.HasPrefix(event, codexPrefix) {
			call.failure = cmp.Or(call.failure, withoutMedia(call.output.Text))
		}
	}
	return call
}

// attrs returns what the logs say about the call, as attributes for its span. The
// keys input, output and model rank last, so a span's own values win over them.
func (c *loggedCall) attrs() Attrs {
	attrs := append(Attrs{{"input", String(c.input)}}, c.usage...)
	if c.kind == Tool {
		return append(attrs, Attr{"output", String(c.output.Text)})
	}
	output := c.output.Text
	if c.output.ToolCalls != nil {
		output = jsonText([]Message{c.output})
	}
	// The joined answer wins over Gemini CLI's GenAI attributes, which list a stream's chunks.
	return append(attrs, Attr{"model", String(c.name)}, Attr{"output.value", String(output)})
}
