package prices_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/trace/prices"
	"github.com/callboard/callboard/protocol/wire"
)

const unpriced = -1

func at(text string) wire.Time {
	parsed, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return wire.At(parsed)
}

// tableOf returns the built-in prices with some files over them.
func tableOf(t *testing.T, files ...string) *prices.Table {
	t.Helper()
	table := new(prices.Table)
	for _, file := range files {
		if err := table.Add([]byte(file)); err != nil {
			t.Fatal(err)
		}
	}
	return table
}

// costs checks a call's price in dollars. A call with no time or usage has 100,000 prompt tokens in December 2026.
func costs(t *testing.T, table *prices.Table, call trace.Call, want float64) {
	t.Helper()
	if call.At == 0 {
		call.At = at("2026-12-15 12:00")
	}
	if call.Usage == (trace.Usage{}) {
		call.Usage.Prompt = 100_000
	}
	if cost, ok := table.Price(call); ok != (want != unpriced) || ok && math.Abs(cost.USD()-want) > 1e-9 {
		t.Errorf("%+v costs %v (%v), want %v", call, cost.USD(), ok, want)
	}
}

func modelsCost(t *testing.T, table *prices.Table, provider string, want map[string]float64) {
	t.Helper()
	for model, usd := range want {
		costs(t, table, trace.Call{Provider: provider, Model: model}, usd)
	}
}

func TestNamesMatchInEveryProvidersForm(t *testing.T) {
	modelsCost(t, tableOf(t), "", map[string]float64{
		"gpt-4o": 0.25, " GPT-4o-mini ": 0.015, "openai:gpt-4o-2024-08-06": 0.25, "openrouter/openai/gpt-4.1": 0.2, "gpt-4-1": 0.2,
		"anthropic/claude-haiku-4.5": 0.1, "claude-3-5-haiku-latest": 0.08, "claude-3-5-sonnet-v2@20241022": 0.3,
		"claude-sonnet-5": 0.2, "claude-opus-5-5[1m]": 0.4, "text-embedding-3-small": 0.002, "codestral": 0.03,
		"groq/llama-3.3-70b-versatile": 0.059, "ft:gpt-4o-mini-2024-07-18:acme::x1": 0.03,
		"projects/p/locations/l/publishers/google/models/gemini-2.5-flash":      0.03,
		"global.anthropic.claude-haiku-4-5-20251001-v1:0":                       0.1,
		"bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0":                   0.11,
		"ca.anthropic.claude-haiku-4-5":                                         0.11,
		"arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0": 0.08,
	})
}

func TestASimilarNameHasNoPrice(t *testing.T) {
	for _, name := range []string{"gpt-4o-v2", "my-gpt-4o", "gpt-4.2", "gpt-5-1234", "claude-opus-4-9", "ft:gpt-4o", "o3/", "us.", "whisper-1"} {
		costs(t, tableOf(t), trace.Call{Model: name}, unpriced)
	}
}

func TestTheStatedProviderSetsThePrice(t *testing.T) {
	table := tableOf(t)
	for _, provider := range []string{"aws.bedrock", "amazon-bedrock", "bedrock.anthropic.messages", "AWS"} {
		modelsCost(t, table, provider, map[string]float64{"claude-haiku-4-5-20251001": 0.11})
	}
	for _, provider := range []string{"az.ai.openai", "azure.ai.openai", "azure_openai", "azure.chat"} {
		modelsCost(t, table, provider, map[string]float64{"phi-4": 0.007, "gpt-4o": 0.25})
	}
	modelsCost(t, table, "groq.chat", map[string]float64{"openai/gpt-oss-120b": 0.015})
	modelsCost(t, table, "gcp.vertex_ai", map[string]float64{"gemma-3-27b-it": 0, "claude-sonnet-5@20260630": 0.2})
}

func TestAModelUnderTheWrongProviderHasItsMakersPrice(t *testing.T) {
	for _, provider := range []string{"openai.chat", "litellm", "our-gateway"} {
		modelsCost(t, tableOf(t), provider, map[string]float64{
			"claude-haiku-4-5": 0.1, "google/gemini-2.5-flash": 0.03, "grok-3": 0.3, "us.amazon.nova-pro-v1:0": 0.08,
		})
	}
}

func TestALocalModelHasNoPrice(t *testing.T) {
	table := tableOf(t)
	for _, provider := range []string{"ollama", "ollama.chat", "hosted_vllm", "lmstudio.chat", "llama.cpp"} {
		modelsCost(t, table, provider, map[string]float64{"mistral-nemo": unpriced, "deepseek-r1": unpriced})
	}
	for _, name := range []string{
		"ollama/mistral-nemo", "litellm/ollama_chat/deepseek-r1", "mistral-nemo:12b", "deepseek-r1:8b", "deepseek-r1:latest", "gemma-3-27b-it",
		"deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "openai/gpt-oss-20b", "mixtral-8x7b-instruct-v0.1.Q4_K_M.gguf",
	} {
		costs(t, table, trace.Call{Model: name}, unpriced)
		costs(t, table, trace.Call{Provider: "openai", Model: name}, unpriced)
	}
}

func TestASnapshotKeepsItsOwnPrice(t *testing.T) {
	want := map[string]float64{"gpt-4o-2024-05-13": 0.5, "gpt-4o-20240513": 0.5, "azure/gpt-4o-2024-05-13": 0.5}
	modelsCost(t, tableOf(t), "", want)
	want["gpt-4o-2024-08-06"] = 0.1
	modelsCost(t, tableOf(t, `{"gpt-4o": {"input": 1, "output": 1}}`), "", want)
}

func TestACallPaysTheRatesOfItsOwnTime(t *testing.T) {
	table := tableOf(t)
	costs(t, table, trace.Call{Model: "o3", At: at("2025-06-09 23:59")}, 1)
	costs(t, table, trace.Call{Model: "o3", At: at("2025-06-10 00:00")}, 0.2)
	costs(t, table, trace.Call{Model: "deepseek-chat", At: at("2025-08-01 16:29")}, 0.027)
	costs(t, table, trace.Call{Model: "deepseek-chat", At: at("2025-08-01 16:30")}, 0.0135)
}

func TestCacheRatesLongPromptsAndRequestFees(t *testing.T) {
	table := tableOf(t)
	cached := trace.Usage{Prompt: 200_000, CacheRead: 100_000, CacheWrite: 40_000, Completion: 1000}
	costs(t, table, trace.Call{Model: "claude-sonnet-4-5", Usage: cached}, 0.375)
	cached.CacheWriteHour = 20_000
	costs(t, table, trace.Call{Model: "claude-sonnet-4-5", Usage: cached}, 0.42)
	costs(t, table, trace.Call{Model: "gpt-4", Usage: cached}, 6.06)
	costs(t, table, trace.Call{Model: "claude-sonnet-4-5", Usage: trace.Usage{Prompt: 200_001, Completion: 1000}}, 1.222506)
	costs(t, table, trace.Call{Model: "gpt-5.5", Usage: trace.Usage{Prompt: 272_000}}, 1.36)
	costs(t, table, trace.Call{Model: "gpt-5.5", Usage: trace.Usage{Prompt: 300_000}}, 3)
	costs(t, table, trace.Call{Provider: "perplexity", Model: "sonar"}, 0.112)
}

func TestServiceTiers(t *testing.T) {
	table := tableOf(t)
	for _, c := range []struct {
		provider, model, tier string
		usd                   float64
	}{
		{"openai", "gpt-5-mini", "flex", 0.0125}, {"", "gpt-5-mini", "priority", 0.045}, {"openai", "gpt-5-mini", "fast", 0.045},
		{"openai", "gpt-5-mini", "default", 0.025}, {"openai", "gpt-5-mini", "auto", 0.025}, {"openai", "gpt-4o", "Batch", 0.125},
		{"anthropic", "claude-haiku-4-5", "batch", 0.05}, {"anthropic", "claude-haiku-4-5", "priority", 0.1},
		{"gcp.vertex_ai", "gemini-2.5-flash", "ON_DEMAND_FLEX", 0.015}, {"gcp.vertex_ai", "gemini-2.5-flash", "ON_DEMAND", 0.03},
		{"gcp.gemini", "gemini-2.5-flash", "ON_DEMAND_PRIORITY", 0.054}, {"az.ai.openai", "gpt-5-mini", "flex", 0.0125},
		{"aws.bedrock", "amazon.nova-pro-v1:0", "priority", 0.14}, {"aws.bedrock", "amazon.nova-pro-v1:0", "flex", 0.04},
	} {
		costs(t, table, trace.Call{Provider: c.provider, Model: c.model, ServiceTier: c.tier}, c.usd)
	}
	// The tier's rates are dated later than this call, and o3 was five times as dear then.
	costs(t, table, trace.Call{Model: "o3", ServiceTier: "flex", At: at("2025-05-01 00:00")}, 0.5)
}

func TestARepeatedLookUpAllocatesNothing(t *testing.T) {
	table := tableOf(t)
	call := trace.Call{Provider: "aws.bedrock", Model: "us.anthropic.claude-haiku-4-5-20251001-v1:0", ServiceTier: "flex"}
	if n := testing.AllocsPerRun(10, func() { table.Price(call) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkPrice(b *testing.B) {
	var table prices.Table
	call := trace.Call{Provider: "anthropic", Model: "claude-sonnet-4-5", Usage: trace.Usage{Prompt: 1000, Completion: 100}}
	b.Run("repeated", func(b *testing.B) {
		for b.Loop() {
			table.Price(call)
		}
	})
	b.Run("new name", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			table.Price(trace.Call{Provider: "openai", Model: fmt.Sprint("house-", n)})
		}
	})
}
