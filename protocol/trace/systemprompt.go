package trace

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

// maxPromptSearches is how many model calls are searched for a system prompt. A search may
// parse the whole conversation.
const maxPromptSearches = 4

// SystemPrompt returns the instructions of the first model call that has any, or else those
// that another span states apart from its input. It returns "" if there are none.
func (t *Trace) SystemPrompt() string {
	searches := 0
	for n := 0; n < len(t.Spans) && searches < maxPromptSearches; n++ {
		if span := &t.Spans[n]; span.Kind == LLM {
			if prompt := span.systemPrompt(); prompt != "" {
				return prompt
			}
			searches++
		}
	}
	for n := range t.Spans {
		if span := &t.Spans[n]; span.raw.system != "" {
			return span.systemPrompt()
		}
	}
	return ""
}

// systemPrompt returns the text of the system messages that open the span's conversation.
func (s *Span) systemPrompt() string {
	if s.raw.system != "" {
		return parseContent(s.raw.system, RoleSystem).Text
	}
	var texts []string
	for _, message := range s.inputMessages() {
		if message.Role == RoleSystem {
			texts = append(texts, message.Text)
		} else if texts != nil {
			break
		}
	}
	return strings.Join(texts, "\n")
}

// PromptFingerprint returns eight hexadecimal digits that identify the wording of a prompt, or
// "" for an empty one. It ignores spacing and ASCII punctuation, and the words that a template
// usually fills in: dates, numbers, ids and email addresses.
func PromptFingerprint(prompt string) string {
	if prompt == "" {
		return ""
	}
	wording := make([]byte, 0, 4<<10)
	for end := 0; end < len(prompt); end++ {
		start, classes := end, uint8(0)
		for ; end < len(prompt) && byteClasses[prompt[end]]&wordByte != 0; end++ {
			classes |= byteClasses[prompt[end]]
		}
		word := strings.TrimRight(prompt[start:end], ".-")
		if classes&variableByte == 0 && !isDateWord(word) {
			wording = append(wording, word...)
		}
		if end < len(prompt) && prompt[end] >= 0x80 { // Other scripts may have no spaces between words.
			wording = append(wording, prompt[end])
		}
	}
	return fmt.Sprintf("%08x", uint32(xxh3.Hash(wording)))
}

// The classes of a byte in a prompt.
const (
	wordByte     uint8 = 1 << iota
	variableByte       // A word that has one is left out of the fingerprint.
)

var byteClasses = func() (classes [256]uint8) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-." {
		classes[c] = wordByte
	}
	for _, c := range "0123456789@" {
		classes[c] = wordByte | variableByte
	}
	return classes
}()

// isDateWord reports whether a word is part of a date or a time as English writes them.
func isDateWord(word string) bool {
	switch word {
	case "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December",
		"Jan", "Feb", "Mar", "Apr", "Jun", "Jul", "Aug", "Sep", "Sept", "Oct", "Nov", "Dec",
		"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday",
		"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "AM", "PM", "am", "pm", "a.m", "p.m":
		return true
	}
	return false
}
