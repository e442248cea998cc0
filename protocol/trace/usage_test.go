package trace_test

import (
	"maps"
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

const langfuseUsage = "langfuse.observation.usage_details"

// chat returns a model call with the given attributes.
func chat(sets ...attrs) trace.Record {
	fields := attrs{"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
	for _, set := range sets {
		maps.Copy(fields, set)
	}
	return root(fields)
}

func tokens(prompt, completion int) attrs {
	return attrs{"gen_ai.usage.input_tokens": prompt, "gen_ai.usage.output_tokens": completion}
}

func TestEverySpellingOfTheSameTokens(t *testing.T) {
	const u = "gen_ai.usage."
	for name, fields := range map[string]attrs{
		"Microsoft.Extensions.AI": {"gen_ai.response.input_tokens": 900, "gen_ai.response.output_tokens": 40, u + "cache_read.input_tokens": 300},
		"Semantic Kernel":         {"gen_ai.response.prompt_tokens": 900, "gen_ai.response.completion_tokens": 40, u + "cached_tokens": 300},
		"Strands":                 {u + "prompt_tokens": 600, u + "completion_tokens": 40, u + "cache_read_input_tokens": 300, u + "total_tokens": 940},
		"Pydantic AI":             {u + "input_tokens": 900, u + "output_tokens": 40, u + "details.cache_read_input_tokens": 300},
		"OpenAI's details":        {u + "input_tokens": 900, u + "output_tokens": 40, u + "prompt_tokens_details.cached_tokens": 300},
		"Sentry": {
			u + "input_tokens": 900, u + "input_tokens.cached": 300, u + "output_tokens": 15, u + "output_tokens.reasoning": 25, u + "total_tokens": 940,
		},
		"Sentry, older":  {"ai.prompt_tokens.used": 900, "ai.total_tokens.used": 940, u + "cache_read_tokens": 300},
		"Datadog":        {"openai.response.usage.prompt_tokens": 900, "openai.response.usage.completion_tokens": 40, u + "cached_tokens": 300},
		"Braintrust":     {"braintrust.metrics": `{"prompt_tokens":900,"completion_tokens":40,"tokens":940,"prompt_cached_tokens":300}`},
		"Braintrust, C#": {"braintrust.metrics.prompt_tokens": 900, "braintrust.metrics.completion_tokens": 40, "braintrust.metrics.prompt_cached_tokens": 300},
		"LangSmith":      {"langsmith.usage_metadata": `{"input_tokens":900,"output_tokens":40,"input_token_details":{"cache_read":300}}`},
		"LiveKit":        {u + "input_tokens": 900, u + "output_tokens": 40, "lk.llm_metrics": `{"prompt_cached_tokens":300}`},
		"LiteLLM": {
			"metadata.usage_object": `{'completion_tokens': 40, 'prompt_tokens': 900, 'prompt_tokens_details': {'audio_tokens': None, 'cached_tokens': 300}}`,
		},
		"Vercel 4": {"ai.usage.promptTokens": 900, "ai.usage.completionTokens": 40, "ai.response.providerMetadata": `{"openai":{"cachedPromptTokens":300}}`},
		"Vercel 5, Bedrock": {
			"ai.usage.inputTokens": 600, "ai.usage.outputTokens": 40, "ai.usage.totalTokens": 640, "ai.usage.cachedInputTokens": 300,
			"ai.response.providerMetadata": `{"bedrock":{"usage":{"cacheWriteInputTokens":0}}}`,
		},
		"LangSmith's dict": {u + "input_tokens": 900, u + "output_tokens": 40, u + "input_token_details": "{'audio': 0, 'cache_read': 300}"},
		"OpenLIT":          {u + "input_tokens": 900, "gen_ai.client.token.usage": 940, u + "cache_read.input_tokens": 300},
		"Vercel 6":         {"ai.usage.inputTokenDetails.noCacheTokens": 600, "ai.usage.inputTokenDetails.cacheReadTokens": 300, "ai.usage.outputTokens": 40},
		"Gemini CLI": {
			"gemini_cli.generate_content.usage": `{"promptTokenCount":900,"cachedContentTokenCount":300,"candidatesTokenCount":30,"thoughtsTokenCount":10}`,
		},
	} {
		equal(t, name, assemble(chat(fields)).Usage, trace.Usage{Prompt: 900, Completion: 40, CacheRead: 300})
	}
}

func TestTheProvidersUsageWinsOverACopy(t *testing.T) {
	for name, reply := range map[string]string{
		"Chat Completions": `{"choices":[],"usage":{"prompt_tokens":900,"completion_tokens":40,"total_tokens":940,
			"prompt_tokens_details":{"cached_tokens":300},"completion_tokens_details":{"reasoning_tokens":10}}}`,
		"Responses": `{"object":"response","usage":{"input_tokens":900,"input_tokens_details":{"cached_tokens":300},"output_tokens":40,"total_tokens":940}}`,
		"Anthropic": `{"stop_reason":"end_turn","usage":{"input_tokens":600,"cache_read_input_tokens":300,"cache_creation":null,"output_tokens":40}}`,
		"Bedrock":   `{"stopReason":"end_turn","usage":{"inputTokens":600,"cacheReadInputTokens":300,"outputTokens":40,"totalTokens":940}}`,
		"Gemini": `{"candidates":[],"usageMetadata":{"promptTokenCount":850,"toolUsePromptTokenCount":50,"cachedContentTokenCount":300,
			"candidatesTokenCount":30,"thoughtsTokenCount":10,"totalTokenCount":940}}`,
		"Gemini, only thoughts": `{"candidates":[],"usage_metadata":{"prompt_token_count":900,"cached_content_token_count":300,
			"candidates_token_count":null,"thoughts_token_count":40,"total_token_count":940}}`,
		"LangChain": `{"generations":[[{"message":{"kwargs":{"usage_metadata":{"input_tokens":900,"output_tokens":40,"total_tokens":940,
			"input_token_details":{"cache_read":300}}}}}]]}`,
	} {
		for _, key := range []string{"output.value", "mlflow.spanOutputs", "gcp.vertex.agent.llm_response", "response_data"} {
			got := assemble(chat(tokens(600, 30), attrs{key: reply}))
			equal(t, name+" in "+key, got.Usage, trace.Usage{Prompt: 900, Completion: 40, CacheRead: 300})
		}
	}
	got := assemble(chat(tokens(70, 82), attrs{
		"gcp.vertex.agent.llm_response": `{"usage_metadata":{"prompt_token_count":70,"candidates_token_count":12,"total_token_count":82}}`,
	}))
	equal(t, "the total copied as the output", got.Usage, trace.Usage{Prompt: 70, Completion: 12})
}

func TestUsageThatIsNotTheProvidersLastWordChangesNothing(t *testing.T) {
	for name, fields := range map[string]attrs{
		"JSON that the model wrote": {"output.value": `{"plan":"pro","usage":{"input_tokens":7,"total_tokens":7,"cost":3}}`},
		"a tool's result":           {kind: "TOOL", "output.value": `{"choices":[],"usage":{"prompt_tokens":7,"total_tokens":7}}`},
		"all zero":                  {"output.value": `{"choices":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}`},
		"a stream's first event":    {"ai.response.providerMetadata": `{"anthropic":{"usage":{"input_tokens":60,"output_tokens":1}}}`},
		"impossible numbers":        {"response_data": `{"usage":{"prompt_tokens":-1,"completion_tokens":1e99,"cost":-2}}`},
	} {
		got := assemble(chat(tokens(60, 30), fields))
		equal(t, name, []any{got.Usage, got.Priced}, []any{trace.Usage{Prompt: 60, Completion: 30}, false})
	}
}

func TestCacheWritesAndTheirLifetime(t *testing.T) {
	const metadata = "ai.response.providerMetadata"
	const lifetimes = `"ephemeral_5m_input_tokens":100,"ephemeral_1h_input_tokens":400`
	for name, c := range map[string]struct {
		record trace.Record
		hour   int64
	}{
		"Bedrock, left out": {chat(tokens(700, 9), attrs{"ai.usage.totalTokens": 709, metadata: `{"bedrock":{"usage":{"cacheWriteInputTokens":500}}}`}), 0},
		"Bedrock, included": {chat(tokens(1200, 9), attrs{
			"ai.usage.inputTokenDetails.cacheWriteTokens": 500,
			metadata: `{"bedrock":{"usage":{"cacheWriteInputTokens":500,"cacheDetails":[{"ttl":"5m","inputTokens":100},{"ttl":"1h","inputTokens":400}]}}}`,
		}), 400},
		"Vercel 4": {chat(tokens(700, 9), attrs{metadata: `{"anthropic":{"cacheCreationInputTokens":500,"cacheReadInputTokens":0}}`}), 0},
		"Anthropic": {chat(tokens(1200, 9), attrs{
			metadata: `{"anthropic":{"usage":{"input_tokens":700,"cache_creation_input_tokens":500,"cache_creation":{` + lifetimes + `}},"cacheCreationInputTokens":500}}`,
		}), 400},
		"GenAI": {chat(tokens(1200, 9), attrs{
			"gen_ai.usage.cache_write.input_tokens": 500, "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens": 400,
		}), 400},
		"Langfuse, subtracted twice": {chat(attrs{langfuseUsage: `{"input":200,"output":9,"total":1209,"input_cache_creation":500,
			"input_ephemeral_5m_input_tokens":100,"input_ephemeral_1h_input_tokens":400}`}), 400},
		"Langfuse, by lifetime": {chat(attrs{langfuseUsage: `{"input":700,"output":9,"input_cache_creation_5m":100,"input_cache_creation_1h":400}`}), 400},
	} {
		equal(t, name, assemble(c.record).Usage, trace.Usage{Prompt: 1200, Completion: 9, CacheWrite: 500, CacheWriteHour: c.hour})
	}
}

func TestLangfusesBucketsAreAddedBack(t *testing.T) {
	for name, details := range map[string]string{
		"LangChain":           `{"input":500,"input_audio":100,"input_cache_read":300,"output":15,"output_reasoning":25}`,
		"OpenAI wrapper":      `{"input":600,"input_cached_tokens":300,"output":30,"output_reasoning_tokens":6,"output_audio_tokens":4,"total":940}`,
		"not subtracted":      `{"input":900,"input_cached_tokens":300,"output":40,"output_reasoning_tokens":10,"total":940}`,
		"Anthropic's keys":    `{"input":600,"cache_read_input_tokens":300,"output":40,"total":640}`,
		"Chat Completions":    `{"prompt_tokens":900,"completion_tokens":40,"prompt_tokens_details":{"cached_tokens":300}}`,
		"Responses":           `{"input_tokens":900,"output_tokens":40,"input_tokens_details":{"cached_tokens":300}}`,
		"Vertex AI":           `{"input":0,"input_modality_1":600,"cached_modality_1":300,"cached_content_token_count":300,"output":0,"output_modality_1":30,"thoughts_token_count":10}`,
		"Vertex AI, no split": `{"input":900,"cached_content_token_count":300,"output":30,"thoughts_token_count":10,"total":940}`,
		"tier subtracted":     `{"input":0,"input_priority":600,"input_priority_cache_read":300,"output":0,"output_priority":30,"output_priority_reasoning":10}`,
		"tier repeated":       `{"input":900,"input_priority":600,"input_priority_cache_read":300,"output":40,"output_priority":30,"output_priority_reasoning":10,"total":940}`,
	} {
		equal(t, name, assemble(chat(attrs{langfuseUsage: details})).Usage, trace.Usage{Prompt: 900, Completion: 40, CacheRead: 300})
	}
}

func TestEverySpellingOfAStatedCost(t *testing.T) {
	for _, fields := range []attrs{
		{"gen_ai.cost.total_cost": 0.75, "gen_ai.cost.input_cost": 0.25},
		{"gen_ai.cost.input_cost": 0.25, "gen_ai.cost.output_cost": 0.5},
		{"litellm.cost.total": 0.75},
		{"hidden_params": `{"response_cost":0.75}`},
		{"gen_ai.cost.total_tokens": 0.75},
		{"braintrust.metrics": `{"estimated_cost":0.75}`},
		{"ai.response.providerMetadata": `{"openrouter":{"usage":{"cost":0.75}}}`},
		{"ai.response.providerMetadata": `{"gateway":{"cost":"0.75"}}`},
		{"output.value": `{"choices":[],"usage":{"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":0.5}}}`},
		{"output.value": `{"choices":[],"usage":{"cost":{"total_cost":0.75}}}`},
	} {
		record := chat(tokens(5, 5), fields)
		equal(t, trace.Map(record.Attrs).Text(), assemble(record).Cost.USD(), 0.75)
	}
}

func TestThePricerGetsTheProviderAndTheTierThatWasServed(t *testing.T) {
	for _, fields := range []attrs{
		{"gen_ai.provider.name": "Azure", "gen_ai.system": "openai", "openai.response.service_tier": "flex", "openai.request.service_tier": "auto"},
		{"gen_ai.system": "Azure", "gen_ai.openai.request.service_tier": "flex"},
		{"llm.provider": "Azure", "llm.system": "openai", "llm.invocation_parameters": `{"service_tier":"flex"}`},
		{"llm.provider": "Azure", "llm.invocation_parameters": `{"service_tier":"priority"}`, "output.value": `{"choices":[],"service_tier":"flex","usage":{}}`},
		{"ai.model.provider": "Azure", "ai.response.providerMetadata": `{"azure":{"serviceTier":"flex"}}`},
		{"gen_ai.system": "Azure", "response_data": `{"usage":{"service_tier":"flex"}}`},
		{"gen_ai.system": "Azure", langfuseUsage: `{"input":0,"input_flex":5}`},
	} {
		var got trace.Call
		record := chat(tokens(5, 5), fields)
		trace.Assemble(trace.ID{1}, []trace.Record{record}, func(call trace.Call) (trace.Cost, bool) {
			got = call
			return 0, false
		})
		equal(t, trace.Map(record.Attrs).Text(), []string{got.Provider, got.ServiceTier}, []string{"Azure", "flex"})
	}
}
