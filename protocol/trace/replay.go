package trace

import "slices"

// OpeningMessages returns the conversation with which a turn of the trace began, which is what a
// test needs in order to replay it: any system prompt and history, and then the user's message.
// They come from the first model call that was given that message.
func (t *Trace) OpeningMessages(turn Turn) []Message {
	var first []Message
	for _, call := range t.findConversationCalls().models {
		messages := call.inputMessages()
		if turn.User != "" && lastUserText(messages) == turn.User {
			return throughLastUserMessage(messages)
		}
		if first == nil {
			first = messages
		}
	}
	if turn.User == "" {
		return first
	}
	// The user's words reached the model inside a template, or did not reach one.
	if first = throughLastUserMessage(first); len(first) > 0 && first[len(first)-1].Role == RoleUser {
		first = first[:len(first)-1]
	}
	return append(slices.Clip(first), Message{Role: RoleUser, Text: turn.User})
}

// throughLastUserMessage cuts off the tool calls and results that follow the user's last message.
func throughLastUserMessage(messages []Message) []Message {
	for i := len(messages); i > 0; i-- {
		if role, text := messages[i-1].authored(); role == RoleUser && text != "" {
			return messages[:i]
		}
	}
	return messages
}
