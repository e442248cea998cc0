package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxResponseDepth bounds the search for a finish reason in a response's JSON.
const maxResponseDepth = 7

// FinishReasons returns why each model call stopped, in the sender's own words. A span that
// wraps calls and repeats their reason has none, so that each call counts once. Each call of
// the method reads the spans again.
func (t *Trace) FinishReasons() map[*Span][]string {
	bySpan := map[*Span][]string{}
	var wraps []bool // A descendant has a reason.
	for n := range t.Spans {
		span := &t.Spans[n]
		reasons := span.FinishReasons()
		if reasons == nil {
			continue
		}
		bySpan[span] = reasons
		if wraps == nil {
			wraps = make([]bool, len(t.Spans))
		}
		for up := span.ParentIndex; up >= 0 && !wraps[up]; up = t.Spans[up].ParentIndex {
			wraps[up] = true
		}
	}
	for n, isWrapper := range wraps {
		if isWrapper && !t.Spans[n].ModelCall {
			delete(bySpan, &t.Spans[n])
		}
	}
	return bySpan
}

// FinishReasons returns the distinct reasons that a span states: in its attributes, or else in
// its events, or else in the JSON of a model's response.
func (s *Span) FinishReasons() []string {
	var found reasonList
	found.readAttrs(s.Attrs)
	if found != nil || s.Kind != LLM {
		return found
	}
	for event := range s.ownEvents {
		if event.Name == choiceEvent || carriesAttributes(event.Name) {
			found.readAttrs(event.Attrs)
			found.readResponse(event.Attrs.Text(eventBody))
		}
	}
	for _, response := range [...]string{s.raw.output, s.raw.events} {
		if found == nil {
			found.readResponse(response)
		}
	}
	return found
}

// reasonList is a list of distinct finish reasons.
type reasonList []string

func (l *reasonList) add(reason string) {
	const most = 16 // Bounds the search for a duplicate.
	if reason != "" && reason != "None" && reason != "null" && len(*l) < most && !slices.Contains(*l, reason) {
		*l = append(*l, reason)
	}
}

// isReasonKey reports whether the last part of a key is a name for a finish reason.
func isReasonKey(key string) bool {
	if !strings.HasSuffix(key, "eason") && !strings.HasSuffix(key, "easons") {
		return false
	}
	var buffer keyBuffer
	switch string(buffer.normalize(key[strings.LastIndexByte(key, '.')+1:])) {
	case "finishreason", "finishreasons", "stopreason", "donereason":
		return true
	}
	return false
}

// readAttrs adds the reasons in attributes, except those of the conversation's earlier messages.
func (l *reasonList) readAttrs(attrs Attrs) {
	for i := range attrs {
		attr := &attrs[i]
		if !isReasonKey(attr.Key) {
			continue
		}
		if r := listRule(attr.Key); r != nil && r.field == fieldInputMessages {
			continue
		}
		value := attr.Value
		if strings.HasPrefix(value.text, "[") || strings.HasPrefix(value.text, `"`) { // JSON, or a list as Python prints it.
			value = parseValue(gjson.Parse(strings.ReplaceAll(value.text, "'", `"`)), maxParsedDepth-1)
		}
		l.add(value.text)
		for _, item := range value.Items() {
			l.add(item.Value.text)
		}
	}
}

// readResponse adds the reasons in a response's JSON. Most other text is turned down without parsing.
func (l *reasonList) readResponse(text string) {
	isJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	if isJSON && (strings.Contains(text, "eason") || strings.Contains(text, `"incomplete_details"`)) {
		l.search(gjson.Parse(DictAsJSON(text)), 0)
	}
}

// search adds the reasons in a response, looking only through the members that providers and
// frameworks put around them. What the model itself wrote is not searched.
func (l *reasonList) search(node gjson.Result, depth int) {
	if node.Type != gjson.JSON || depth > maxResponseDepth {
		return
	}
	var buffer keyBuffer
	for key, value := range node.ForEach {
		switch string(buffer.normalize(key.Str)) {
		case "", "choices", "candidates", "generations", "generationinfo", "message", "kwargs", "responsemetadata", "replies", "meta", "response":
			l.search(value, depth+1) // An array's elements have no key.
		case "incompletedetails": // OpenAI's Responses API gives a reason only for stopping early.
			if value.IsObject() {
				l.add(value.Get("reason").Str)
			} else {
				l.add(node.Get("status").Str)
			}
		default:
			if isReasonKey(key.Str) {
				l.add(value.Str)
			}
		}
	}
}
