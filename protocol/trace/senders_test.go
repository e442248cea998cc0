package trace_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

// Each call has a prompt of 1,000 tokens, 200 of them read from the cache, and a completion of 50.
func TestCountsThatASenderLeavesInTheProvidersReply(t *testing.T) {
	const (
		anthropic = `"usage":{"input_tokens":800,"cache_read_input_tokens":200,"output_tokens":50}`
		openAI    = `"usage":{"prompt_tokens":1000,"completion_tokens":50,"prompt_tokens_details":{"cached_tokens":200}}`
	)
	counts := func(prompt, completion int, key, reply string) trace.Record {
		return root(attrs{"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": prompt, "gen_ai.usage.output_tokens": completion, key: reply})
	}
	for name, record := range map[string]trace.Record{
		"Vercel 5":           counts(800, 50, "ai.response.providerMetadata", `{"anthropic":{`+anthropic+`}}`),
		"Vercel 7":           counts(1000, 50, "ai.response.providerMetadata", `{"anthropic":{`+anthropic+`}}`),
		"Logfire, Anthropic": counts(800, 50, "response_data", `{`+anthropic+`}`),
		"Langfuse":           counts(800, 50, "langfuse.observation.usage_details", `{"input":800,"input_cached_tokens":200}`),
		"Logfire, OpenAI":    counts(1000, 50, "response_data", `{`+openAI+`}`),
		"ADK, thoughts apart": counts(1000, 30, "gcp.vertex.agent.llm_response",
			`{"usageMetadata":{"cachedContentTokenCount":200,"thoughtsTokenCount":20,"totalTokenCount":1050}}`),
		"ADK, thoughts within": counts(1000, 50, "gcp.vertex.agent.llm_response",
			`{"usage_metadata":{"cached_content_token_count":200,"thoughts_token_count":20,"total_token_count":1050}}`),
		"Genkit": root(attrs{
			"genkit:path":   "/{ask,t:flow}/{m,t:action,s:model}",
			"genkit:output": `{"usage":{"inputTokens":1000,"outputTokens":30,"thoughtsTokens":20,"cachedContentTokens":200,"totalTokens":1050}}`,
		}),
		"Haystack 3": named("haystack.agent.step.llm", root(attrs{"haystack.agent.step.llm.output": `{"replies":[{"meta":{"model":"m",` + openAI + `}}]}`})),
	} {
		s := assemble(record).Spans[0]
		equal(t, name, []any{s.Kind, s.Model, s.Usage}, []any{trace.LLM, "m", trace.Usage{Prompt: 1000, Completion: 50, CacheRead: 200}})
	}
}

func TestASecondCopyOfThePromptCountDoesNotAddTheCacheAgain(t *testing.T) {
	for key, again := range map[string]string{
		"langfuse.observation.usage_details": `{"input":1000,"output":50}`,
		"response_data":                      `{"usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":200},"output_tokens":50}}`,
	} {
		record := root(attrs{"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.cache_read.input_tokens": 200, key: again})
		equal(t, key, assemble(record).Spans[0].Usage, trace.Usage{Prompt: 1000, Completion: 50, CacheRead: 200})
	}
}

func TestAStatusDecidesAFailureAndTheSenderMayExplainIt(t *testing.T) {
	for _, fields := range []attrs{
		{"langfuse.observation.level": "ERROR", "langfuse.observation.status_message": "offline"},
		{"lk.function_tool.is_error": true, "lk.pii.function_tool.output": "offline"},
		{"haystack.tool.error": true, "haystack.agent.step.tool.output": `{"error":"offline"}`},
	} {
		record := root(fields)
		record.Status = trace.StatusOK
		got := assemble(record)
		equal(t, "success", []any{got.Errors, got.Spans[0].Error}, []any{0, ""})
		record.Status = trace.StatusError
		got = assemble(record)
		equal(t, "failure", []any{got.Errors, got.Spans[0].Error}, []any{1, "offline"})
	}
}

func TestAThoughtIsNoPartOfTheAnswer(t *testing.T) {
	reply := `{"content":{"role":"model","parts":[{"text":"Hm","thought":true},{"text":"Wet","thought":false}]}}`
	_, out := assemble(genAI(attrs{"gcp.vertex.agent.llm_response": reply})).Spans[0].Messages()
	equal(t, "answer", out, []trace.Message{{Role: "assistant", Text: "Wet"}})
}

func TestAnIDThatIsSentAsJSON(t *testing.T) {
	got := assemble(root(attrs{"session.id": `"caf\u00e9"`, "user.id": `"Al" Smith`}))
	equal(t, "ids", []string{got.Session, got.User}, []string{"café", `"Al" Smith`})
}
