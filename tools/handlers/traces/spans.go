package traces

import (
	"math"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	unlimited = math.MaxInt
	// minSpanBytes lets a reader make progress however small max_bytes is.
	minSpanBytes = 1024
)

// SpanBrief is what is always shown of a span.
type SpanBrief struct {
	SpanID     trace.SpanID `json:"span_id"`
	Name       string       `json:"name"`
	Kind       trace.Kind   `json:"type"`
	Status     string       `json:"status"`
	DurationMs float64      `json:"duration_ms"`
	ParentID   string       `json:"parent_span_id"`
	IsRoot     bool         `json:"is_root"`
}

// Brief describes a span without its payloads.
func Brief(span *trace.Span) SpanBrief {
	brief := SpanBrief{SpanID: span.ID, Name: wire.Clip(span.Name, maxName), Kind: span.Kind, Status: "SUCCESS", DurationMs: wire.Millis(span.Duration())}
	if span.Failed {
		brief.Status = "ERROR"
	}
	brief.IsRoot = span.Parent.IsZero()
	if !brief.IsRoot {
		brief.ParentID = span.Parent.String()
	}
	return brief
}

// spanJSON is a span in a context. A nil field was not asked for, or is not known.
type spanJSON struct {
	SpanBrief
	Start            any `json:"start_time,omitzero"`
	Error            any `json:"error_message,omitzero"`
	Model            any `json:"model,omitzero"`
	PromptTokens     any `json:"prompt_tokens,omitzero"`
	CompletionTokens any `json:"completion_tokens,omitzero"`
	CostUSD          any `json:"cost_usd,omitzero"`
	Unpriced         any `json:"unpriced,omitzero"`
	CodeFile         any `json:"code_filepath,omitzero"`
	CodeFunction     any `json:"code_function,omitzero"`
	CodeLine         any `json:"code_lineno,omitzero"`

	Truncated      bool `json:"truncated,omitzero"`
	InputChars     any  `json:"input_chars,omitzero"`
	OutputChars    any  `json:"output_chars,omitzero"`
	NextCharOffset int  `json:"next_char_offset,omitzero"`

	Input      any `json:"input_value,omitzero"`
	Output     any `json:"output_value,omitzero"`
	Attributes any `json:"attributes,omitzero"`
	Events     any `json:"events,omitzero"`
	Logs       any `json:"logs,omitzero"`
}

type eventJSON struct {
	Name       string         `json:"name"`
	Time       wire.Time      `json:"time"`
	Attributes map[string]any `json:"attributes"`
}

type logJSON struct {
	Time       wire.Time      `json:"time"`
	Severity   string         `json:"severity,omitzero"`
	Event      string         `json:"event_name,omitzero"`
	Body       string         `json:"body"`
	Attributes map[string]any `json:"attributes"`
}

// spanView is a span and how much of it was asked for.
type spanView struct {
	*trace.Span
	fields     []string
	charOffset int
	maxChars   int
}

// encodeWithin encodes the span if it fits in room bytes. If it does not and must, all
// its texts are cut to the same length, so that one char_offset continues both
// the input and the output.
func (s spanView) encodeWithin(room int, must bool) (encoded []byte, whole, fits bool, err error) {
	rest := payloads{s.skipCharOffset(s.Input), s.skipCharOffset(s.Output)}
	try := func(limit int) bool {
		c := truncator{chars: min(limit, s.maxChars), items: limit}
		if err == nil {
			encoded, err = wire.Marshal(s.json(rest, &c))
		}
		whole = !c.truncated && s.charOffset == 0
		return err == nil && wire.QuotedSize(encoded) <= room
	}
	// No text longer than the room can fit, so a huge one is never encoded whole.
	fits = try(max(room, 0))
	if fits || !must || err != nil {
		return encoded, whole, fits, err
	}
	const steps = 64
	step := (room + steps - 1) / steps
	fitting := sort.Search(steps, func(n int) bool { return !try((n + 1) * step) }) * step
	if fitting == 0 {
		fitting = sort.Search(step, func(n int) bool { return !try(n + 1) })
	}
	try(max(fitting, 1))
	return encoded, whole, true, err
}

type payloads struct{ input, output string }

func (s spanView) skipCharOffset(text string) string {
	return text[len(wire.Clip(text, s.charOffset)):]
}

// json builds the span's JSON form, with the fields that were asked for, shortened by c.
func (s spanView) json(rest payloads, c *truncator) *spanJSON {
	out := &spanJSON{SpanBrief: Brief(s.Span)}
	show := func(key string, into *any, known bool, value func() any) {
		if known && wanted(s.fields, key) {
			*into = value()
		}
	}
	show("input_value", &out.Input, true, func() any { return c.text(rest.input) })
	show("output_value", &out.Output, true, func() any { return c.text(rest.output) })
	if c.truncated {
		out.NextCharOffset = s.charOffset + c.chars
	}
	hasUsage := s.Usage.Total() > 0
	show("start_time", &out.Start, true, func() any { return s.Start })
	show("error_message", &out.Error, s.Error != "", func() any { return c.text(s.Error) })
	show("model", &out.Model, s.Model != "", func() any { return wire.Clip(s.Model, maxName) })
	show("prompt_tokens", &out.PromptTokens, hasUsage, func() any { return s.Usage.Prompt })
	show("completion_tokens", &out.CompletionTokens, hasUsage, func() any { return s.Usage.Completion })
	show("cost_usd", &out.CostUSD, s.Priced, func() any { return s.Cost.USD() })
	show("cost_usd", &out.Unpriced, s.Unpriced, func() any { return true })
	show("code_filepath", &out.CodeFile, true, func() any { return wire.OrNull(wire.Clip(s.Code.File, maxName)) })
	show("code_function", &out.CodeFunction, true, func() any { return wire.OrNull(wire.Clip(s.Code.Function, maxName)) })
	show("code_lineno", &out.CodeLine, true, func() any { return wire.OrNull(s.Code.Line) })
	if slices.Contains(s.fields, "attributes") {
		out.Attributes = c.attributes(s.Attrs)
	}
	if slices.Contains(s.fields, "events") {
		events := []eventJSON{}
		for _, event := range firstItems(c, s.Events) {
			events = append(events, eventJSON{wire.Clip(event.Name, maxName), event.Time, c.attributes(event.Attrs)})
		}
		out.Events = events
	}
	if slices.Contains(s.fields, "logs") {
		logs := []logJSON{}
		for _, log := range firstItems(c, s.Logs) {
			logs = append(logs, logJSON{log.Time, wire.Clip(log.Severity, maxName), wire.Clip(log.Event, maxName), c.text(log.Body.Text()), c.attributes(log.Attrs)})
		}
		out.Logs = logs
	}
	out.Truncated = c.truncated
	if c.truncated || s.charOffset > 0 {
		out.InputChars, out.OutputChars = utf8.RuneCountInString(s.Input), utf8.RuneCountInString(s.Output)
	}
	return out
}

// truncator shortens texts and lists, and notes whether it had to.
type truncator struct {
	chars, items int
	truncated    bool
}

func (c *truncator) text(text string) string {
	clipped := wire.Clip(text, c.chars)
	c.truncated = c.truncated || len(clipped) < len(text)
	return clipped
}

// firstItems returns as many leading items as the truncator allows.
func firstItems[T any](c *truncator, items []T) []T {
	c.truncated = c.truncated || len(items) > c.items
	return items[:min(len(items), c.items)]
}

// attributes returns attributes as a JSON object. A list or a map that is too long is shown as
// its JSON text, cut.
func (c *truncator) attributes(attrs trace.Attrs) map[string]any {
	object := map[string]any{}
	for _, attr := range firstItems(c, attrs) {
		key, text := wire.Clip(attr.Key, maxName), attr.Value.Text()
		switch attr.Value.Type() {
		case trace.TypeString, trace.TypeBytes, trace.TypeList, trace.TypeMap:
			if clipped := c.text(text); len(clipped) < len(text) {
				object[key] = clipped
				continue
			}
		}
		object[key] = attr.Value.Any()
	}
	return object
}
