package openai

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// A sample is a text with about the count of tokens that an efficient tokenizer gives it.
type sample struct {
	text   string
	tokens int
}

var (
	english = sample{strings.Repeat("The customer asked where the order was. ", 600), 4800}
	chinese = sample{strings.Repeat("客户询问订单现在到了哪里", 660), 4620}
	code    = sample{strings.Repeat("if err != nil {\n\treturn err\n}\n", 800), 8000}
)

// chatReporting returns a model whose usage is a function of a sample's count of tokens,
// and of whether the prompt starts as the last one did. It also counts the requests.
func chatReporting(t *testing.T, usage func(tokens int, cached bool) string) (ask func(sample) error, requests *atomic.Int64) {
	t.Helper()
	const system = "Answer yes or no."
	var tokens atomic.Int64
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		padding := strings.TrimSuffix(gjson.GetBytes(body, "messages.0.content").Str, system)
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"content":"Yes."}}],"usage":%s}`, usage(int(tokens.Load())+len(padding)/4, padding == ""))
	}))
	t.Cleanup(server.Close)
	chat, err := NewChat(server.URL, "mock", "")
	if err != nil {
		t.Fatal(err)
	}
	return func(s sample) error {
		tokens.Store(int64(s.tokens))
		_, err := chat.Ask(t.Context(), system, s.text)
		return err
	}, requests
}

func plainUsage(tokens int, _ bool) string { return fmt.Sprintf(`{"prompt_tokens":%d}`, tokens) }

func TestAnAnswerToACutPromptIsRefused(t *testing.T) {
	for _, window := range []int{512, 1500, 2048, 2050, 4095, 4096} {
		for _, s := range []sample{english, chinese, code} {
			for _, format := range []string{`{"prompt_tokens":%d}`, `{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":4}}`} {
				ask, _ := chatReporting(t, func(tokens int, _ bool) string { return fmt.Sprintf(format, min(tokens, window)) })
				if err := ask(s); !IsTruncated(err) || !IsInputRejected(err) || !strings.Contains(err.Error(), fmt.Sprintf("only %d tokens", window)) {
					t.Errorf("%.12q cut to %d: got %v", s.text, window, err)
				}
			}
		}
	}
}

func TestASlightCutIsFoundOnceTheWindowIsKnown(t *testing.T) {
	ask, _ := chatReporting(t, func(tokens int, _ bool) string { return plainUsage(min(tokens, 2300), false) })
	half := sample{english.text[:len(english.text)/2], english.tokens / 2}
	quarter := sample{english.text[:len(english.text)/4], english.tokens / 4}
	if whole, halved, fits := ask(english), ask(half), ask(quarter); !IsTruncated(whole) || !IsTruncated(halved) || fits != nil {
		t.Errorf("got %v, then %v, then %v", whole, halved, fits)
	}
}

func TestAWholePromptCostsOneRequest(t *testing.T) {
	samples := []sample{
		english, chinese, code, {"Hi", 8},
		{strings.Repeat(" ", 24000), 195}, {strings.Repeat("=", 24000), 380}, {strings.Repeat("a", 24000), 3005}, {strings.Repeat("哈", 8000), 2005},
	}
	apart := func(format string) func(int, bool) string {
		return func(tokens int, _ bool) string { return fmt.Sprintf(`{"prompt_tokens":3,`+format+`}`, tokens-3) }
	}
	for name, usage := range map[string]func(int, bool) string{
		"plain":          plainUsage,
		"null":           func(int, bool) string { return "null" },
		"empty":          func(int, bool) string { return "{}" },
		"zero":           func(int, bool) string { return plainUsage(0, false) },
		"cached tokens":  apart(`"prompt_tokens_details":{"cached_tokens":%d}`),
		"cache read":     apart(`"cache_read_input_tokens":%d`),
		"cache creation": apart(`"cache_creation_input_tokens":%d`),
		"cache hit":      apart(`"prompt_cache_hit_tokens":%d`),
	} {
		ask, requests := chatReporting(t, usage)
		for _, s := range samples {
			if err := ask(s); err != nil || requests.Swap(0) != 1 {
				t.Errorf("%s, %.12q: got %v, or more than one request", name, s.text, err)
			}
		}
	}
}

func TestASecondRequestClearsASuspectCount(t *testing.T) {
	leavesOutCached := func(tokens int, cached bool) string {
		if cached {
			tokens = 1
		}
		return plainUsage(tokens, cached)
	}
	for name, c := range map[string]struct {
		sample sample
		usage  func(int, bool) string
	}{
		"a window's size by chance": {sample{english.text, 5120}, plainUsage},
		"tokens of two words":       {sample{strings.Repeat(" don't", 3000), 3005}, plainUsage},
		"long Japanese tokens":      {sample{strings.Repeat("ありがとうございました", 700), 705}, plainUsage},
		"an unreported cache hit":   {english, leavesOutCached},
	} {
		ask, requests := chatReporting(t, c.usage)
		if err := ask(c.sample); err != nil || requests.Load() != 2 {
			t.Errorf("%s: got %v after %d requests", name, err, requests.Load())
		}
	}
}
