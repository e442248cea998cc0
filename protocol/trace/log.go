package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// A loggedEvent is a GenAI event that came as a log record, with the span it named.
type loggedEvent struct {
	Event
	span SpanID
}

// logIdentity is equal for two copies of one log record.
type logIdentity struct {
	span                         SpanID
	time                         wire.Time
	severity, event, body, attrs string
}

// DistinctLogs returns each log record once, in time order. Logs of one instant stay
// in the order sent, which is all that orders a conversation on a coarse clock.
func DistinctLogs(records []Record) (logs []*Record) {
	seen := map[logIdentity]bool{}
	for i := range records {
		record := &records[i]
		if log := record.Log; log != nil && !record.IsExportedEvaluation() {
			identity := logIdentity{record.ID, log.Time, log.Severity, log.Event, log.Body.Text(), Map(log.Attrs).Text()}
			if !seen[identity] {
				seen[identity], logs = true, append(logs, record)
			}
		}
	}
	slices.SortStableFunc(logs, func(a, b *Record) int { return cmp.Compare(a.Log.Time, b.Log.Time) })
	return logs
}

// attachLogs gives each log to its span, or else to the root. If the logs are a coding
// agent's, it adds the spans that only they record, and returns what they say.
func (t *Trace) attachLogs(records []Record) *agentTurn {
	logs := DistinctLogs(records)
	turn := readAgentTurn(logs)
	if turn != nil {
		if turn.calls != nil {
			turn.matchSpans(t.Spans)
		}
		t.addMissingSpans(turn, logs)
	}
	if t.Root < 0 {
		return nil
	}
	spans := make(map[SpanID]*Span, len(t.Spans))
	for i := range t.Spans {
		spans[t.Spans[i].ID] = &t.Spans[i]
	}
	var owners map[*Log]SpanID
	if turn != nil {
		owners = t.describeSpans(turn, spans)
	}
	for _, record := range logs {
		owner := cmp.Or(owners[record.Log], record.ID)
		span := cmp.Or(spans[owner], &t.Spans[t.Root])
		span.Logs = append(span.Logs, record.Log)
		if name := record.Log.eventName(); strings.HasPrefix(name, "gen_ai.") {
			attrs := slices.Concat(record.Log.Attrs, record.Log.bodyMembers())
			span.logged = append(span.logged, loggedEvent{Event{name, record.Log.Time, attrs}, owner})
		}
	}
	return turn
}

// eventName returns the name of the event that the record stands for, or "". Claude Code
// has the full name in the body, and Codex puts a source location in the record's own field.
func (l *Log) eventName() string {
	if body := l.Body.text; strings.HasPrefix(body, claudeCodePrefix) && !strings.Contains(body, " ") {
		return body
	}
	if strings.HasPrefix(l.Event, "event ") {
		return cmp.Or(l.Attrs.Text(eventNameKey), l.Event)
	}
	return cmp.Or(l.Event, l.Attrs.Text(eventNameKey))
}

// bodyMembers returns the body as a span event would hold it, in attributes.
func (l *Log) bodyMembers() Attrs {
	if l.Body.typ == TypeMap || l.Body.typ == TypeEmpty {
		return l.Body.Items()
	}
	if members := ParseAttrs([]byte(l.Body.text)); members != nil {
		return members
	}
	return Attrs{{"content", l.Body}}
}
