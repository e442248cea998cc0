package trace

import (
	"testing"

	"pgregory.net/rapid"
)

func TestMessagesAreWrittenAsReflectionWritesThem(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "<a & \"b\">\n\u2028", "cut \xe2\x82"}))
	call := rapid.Custom(func(t *rapid.T) ToolCall { return ToolCall{text.Draw(t, "name"), text.Draw(t, "arguments")} })
	message := rapid.Custom(func(t *rapid.T) Message {
		return Message{Role: text.Draw(t, "role"), Text: text.Draw(t, "text"), ToolCalls: rapid.SliceOfN(call, 0, 3).Draw(t, "calls")}
	})
	rapid.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOfN(message, 0, 4).Draw(t, "messages")
		if got, want := messagesJSON(messages), jsonText(messages); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
