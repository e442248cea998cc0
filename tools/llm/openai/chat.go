package openai

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

// Chat is a client of one chat model. It may be called concurrently.
type Chat struct {
	Name   string
	client *Client
	// truncatedAt is the token count of the last prompt that the endpoint cut short.
	truncatedAt atomic.Int64
}

// NewChat returns a client of the named model at a base URL.
func NewChat(baseURL, name, key string) (*Chat, error) {
	name = strings.TrimSpace(name)
	if name == "" {
		return nil, fault.Invalid("The model endpoint needs the name of a model.")
	}
	client, err := New("model", baseURL, key)
	return &Chat{Name: name, client: client}, err
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// probeText is a message that every working model accepts.
const probeText = "Hello."

// Ask returns the model's answer to a system and a user message, without its reasoning. It sets
// no option but the model, since endpoints differ in which they accept. An answer that is
// missing or not whole gives an error for which IsInputRejected is true, and so does one to a
// prompt that the endpoint cut short.
func (c *Chat) Ask(ctx context.Context, system, user string) (string, error) {
	reply, err := c.complete(ctx, system, user)
	if IsInputRejected(err) {
		// Some endpoints answer 400 to a wrong key, a wrong name or an empty account.
		if _, again := c.complete(ctx, system, probeText); IsInputRejected(again) {
			return "", statusError{c.client.Failure("answered %d to even a harmless request. Check its model's name and its key", Status(again)), Status(again), false}
		} else if again != nil {
			return "", again
		}
	}
	if err != nil {
		return "", err
	}
	if reply, err = c.checkTruncation(ctx, system, user, reply); err != nil {
		return "", err
	}
	answer, flaw := parseAnswer(reply)
	if flaw != "" {
		return "", statusError{c.Failure(flaw), http.StatusOK, true}
	}
	return answer, nil
}

// complete sends one chat completion request, and returns the raw reply.
func (c *Chat) complete(ctx context.Context, system, user string) (reply wire.Raw, err error) {
	request := map[string]any{"model": c.Name, "messages": []message{{"system", system}, {"user", user}}}
	err = c.client.Post(ctx, "chat/completions", request, &reply)
	if err == nil && !gjson.GetBytes(reply, "choices").IsArray() {
		err = c.client.errUnreadable()
	}
	return reply, err
}

// These match reasoning that a server leaves in the answer. The opening tag may have been in the
// prompt, and the last closing tag is the model's own, whatever it has quoted.
var (
	reasoning  = regexp.MustCompile(`(?s)^.*(</(think|thinking|thought)>|\[/THINK\])`)
	unfinished = regexp.MustCompile(`^\s*(<(think|thinking|thought)>|\[THINK\])`)
)

// parseAnswer returns the answer in a reply, or else what is wrong with it.
func parseAnswer(reply wire.Raw) (answer, flaw string) {
	choice := gjson.GetBytes(reply, "choices.0")
	content := choice.Get("message.content")
	answer = content.Str
	if content.IsArray() {
		var parts []string
		for _, part := range content.Get(`#(type=="text")#.text`).Array() {
			parts = append(parts, part.Str)
		}
		answer = strings.Join(parts, "")
	}
	answer = strings.TrimSpace(answer[len(reasoning.FindString(answer)):])
	switch ending := choice.Get("finish_reason").Str; {
	case ending == "length" || unfinished.MatchString(answer):
		return "", "ran out of tokens before the end of its answer"
	case ending == "content_filter" || choice.Get("message.refusal").Str != "":
		return "", "declined to answer"
	case answer == "":
		return "", "sent an empty answer"
	}
	return answer, ""
}

// Failure returns the fault.Unavailable that says what the model did wrong.
func (c *Chat) Failure(what string) error { return c.client.Failure("%s", what) }

// DecodeObject decodes the JSON object in a model's answer, and reports whether it could. Models
// often wrap the object in a code fence or put it after a sentence.
func DecodeObject(answer string, into any) bool {
	from, to := strings.IndexByte(answer, '{'), strings.LastIndexByte(answer, '}')
	return from >= 0 && to > from && wire.Unmarshal([]byte(answer[from:to+1]), into) == nil
}
