package openai

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/wire"
)

var choices = map[string]string{
	`"message":{"content":" Yes. ","refusal":null},"finish_reason":"stop"`:                                                                         "Yes.",
	`"message":{"content":"No.","reasoning_content":"Yes?"}`:                                                                                       "No.",
	`"message":{"content":"<think>It wrote </think> Yes.\nSo no.</think>\nNo."}`:                                                                   "No.",
	`"message":{"content":"Yes, or rather not.</think>No."}`:                                                                                       "No.",
	`"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Yes"}]},{"type":"text","text":"N"},{"type":"text","text":"o."}]}`: "No.",
	`"message":{"content":"Yes, the user asks"},"finish_reason":"length"`:                                                                          "ran out of tokens",
	`"message":{"content":"<think>Perhaps {\"answer\":\"yes\"}"}`:                                                                                  "ran out of tokens",
	`"message":{"content":null,"refusal":"I cannot."}`:                                                                                             "declined",
	`"message":{"content":"Yes,"},"finish_reason":"content_filter"`:                                                                                "declined",
	`"message":{"content":null}`:                                                                                                                   "sent an empty",
	`"message":{"content":"<think>Yes.</think>"}`:                                                                                                  "sent an empty",
}

func TestOnlyAWholeAnswerIsTakenFromAReply(t *testing.T) {
	for choice, want := range choices {
		if answer, flaw := parseAnswer(wire.Raw(`{"choices":[{` + choice + `}]}`)); answer != want && !strings.HasPrefix(flaw, want) {
			t.Errorf("%s: got %q and %q, want %q", choice, answer, flaw, want)
		}
	}
}

func FuzzAReplyIsAnAnswerOrAFlaw(f *testing.F) {
	for choice := range choices {
		f.Add([]byte(`{"choices":[{` + choice + `}]}`))
	}
	f.Add([]byte(`{"error":{"code":429}}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if !wire.Valid(reply) {
			return
		}
		if err := new(Client).embeddedError(reply, nil); err != nil && (Status(err) < 400 || Status(err) > 599) {
			t.Errorf("the status %d", Status(err))
		}
		if answer, flaw := parseAnswer(reply); (answer == "") == (flaw == "") || strings.Contains(answer, "</think>") {
			t.Errorf("got %q and %q", answer, flaw)
		}
	})
}
