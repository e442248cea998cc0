package prices_test

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/prices"
	"github.com/callboard/callboard/protocol/trace"
)

const unpriced = -1

// check compares the dollars that each model charges for a usage.
func check(t *testing.T, overrides []byte, usage trace.Usage, want map[string]float64) {
	t.Helper()
	price, err := prices.Load(overrides)
	if err != nil {
		t.Fatal(err)
	}
	for name, usd := range want {
		if cost, ok := price(trace.Call{Model: name, Usage: usage}); ok != (usd != unpriced) || ok && cost.USD() != usd {
			t.Errorf("%s costs %v (%v), want %v", name, cost.USD(), ok, usd)
		}
	}
}

func TestNamesMatchInEveryProvidersForm(t *testing.T) {
	check(t, nil, trace.Usage{Prompt: 100_000}, map[string]float64{
		"gpt-4o": 0.25, " GPT-4o-mini ": 0.015, "openai:gpt-4o-2024-08-06": 0.25, "openrouter/openai/gpt-4.1": 0.2,
		"anthropic/claude-haiku-4.5": 0.1, "claude-3-5-haiku-latest": 0.08, "claude-3-5-sonnet-v2@20241022": 0.3,
		"projects/p/locations/l/publishers/google/models/gemini-2.5-flash":      0.03,
		"global.anthropic.claude-haiku-4-5-20251001-v1:0":                       0.1,
		"bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0":                   0.11,
		"arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0": 0.08,
	})
}

func TestASimilarNameHasNoPrice(t *testing.T) {
	want := map[string]float64{}
	for name := range strings.FieldsSeq(`gpt-4o-audio-preview gpt-4o-v2 my-gpt-4o gpt-4.2 gpt-5-1234 claude-haiku-4-55 claude-opus-4-9
		ft:gpt-4o ft:gpt-4o-mini:acme::x1 ollama/mistral-nemo mistral-nemo:12b amazon.titan-embed-text-v2:0 o3/ us.`) {
		want[name] = unpriced
	}
	check(t, nil, trace.Usage{Prompt: 1}, want)
}

func TestCacheRatesAndLongPrompts(t *testing.T) {
	check(t, nil, trace.Usage{Prompt: 200_000, CacheRead: 100_000, CacheWrite: 40_000, Completion: 1000},
		map[string]float64{"claude-sonnet-4-5": 0.375, "gpt-4": 6.06})
	check(t, nil, trace.Usage{Prompt: 200_001, Completion: 1000}, map[string]float64{"claude-sonnet-4-5": 1.222506})
}

func TestOverridesAddAndReplace(t *testing.T) {
	file := "\uFEFF" + `{"GPT-5": {"input": 1, "output": 0}, "gpt-4-0613": {"input": 2, "output": 0},
		"ollama/House": {"input": "3.0", "output": 0, "also": ["house-2"]},} // Ours`
	check(t, []byte(file), trace.Usage{Prompt: 1e6}, map[string]float64{
		"gpt-5-2025-08-07": 1, "gpt-5-chat-latest": 1, "gpt-5-mini": 0.25, "gpt-4-0613": 2, "gpt-4": 30, "ollama/house": 3, "house-2": 3,
	})
}

func TestABadFileNamesItsFault(t *testing.T) {
	for file, want := range map[string]string{
		``:                                  "not valid JSON",
		`[]`:                                "want a JSON object",
		`{"m": {"input": "$1"}}`:            `model "m": input: "$1" is not a plain number`,
		`{"m": {"input": 1}}`:               `model "m": output must be given`,
		`{"m": {"input": -1, "output": 1}}`: `model "m": input must be given, from 0`,
		`{"m": {"inptu": 1}}`:               `inptu`,
		`{"m": {"input": 1, "output": 1, "long": {"above": 9}}}`:           `model "m": long.input`,
		`{"M": {"input": 1, "output": 1}, "m": {"input": 2, "output": 2}}`: `also a name of "M"`,
	} {
		if _, err := prices.Load([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestALookUpAllocatesNothing(t *testing.T) {
	price, _ := prices.Load(nil)
	if n := testing.AllocsPerRun(10, func() { price(trace.Call{Model: "us.anthropic.claude-haiku-4-5-20251001-v1:0"}) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
