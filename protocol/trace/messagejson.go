package trace

import (
	"sync"

	"github.com/callboard/callboard/protocol/wire"
)

// maxPooledJSON keeps one huge conversation from pinning its buffer.
const maxPooledJSON = 1 << 20

var jsonBuffers = sync.Pool{New: func() any { return new([]byte) }}

// messagesJSON returns the same text as jsonText does for messages. Most model calls need it each
// time that their trace is read, so it avoids reflection and allocates only the result.
func messagesJSON(messages []Message) string {
	pooled := jsonBuffers.Get().(*[]byte)
	text := append((*pooled)[:0], '[')
	for n := range messages {
		if n > 0 {
			text = append(text, ',')
		}
		text = messages[n].appendJSON(text)
	}
	text = append(text, ']')
	if cap(text) <= maxPooledJSON {
		*pooled = text
		defer jsonBuffers.Put(pooled)
	}
	return string(text)
}

func (m *Message) appendJSON(text []byte) []byte {
	text = wire.AppendString(append(text, `{"role":`...), m.Role)
	text = wire.AppendString(append(text, `,"content":`...), m.Text)
	separator := `,"tool_calls":[`
	for _, call := range m.ToolCalls {
		text = wire.AppendString(append(append(text, separator...), `{"name":`...), call.Name)
		text = wire.AppendString(append(text, `,"arguments":`...), call.Arguments)
		text, separator = append(text, '}'), ","
	}
	if len(m.ToolCalls) > 0 {
		text = append(text, ']')
	}
	return append(text, '}')
}
