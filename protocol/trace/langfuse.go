package trace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// langfuseUsage are the sums of Langfuse's usage details. Its SDKs move tokens out of
// input and output into keys such as input_audio and output_reasoning.
type langfuseUsage struct {
	tokenCounts               // Its prompt and completion are what stayed in input and output.
	movedIn, movedOut   int64 // What the other keys hold, except for the cache.
	movedCache          int64 // The cache, in keys that start with input_.
	otherCache          int64 // The cache, in keys that are spelled as Anthropic's.
	cachedModalities    int64 // Gemini's cache, by modality.
	cacheWriteByTTL     int64 // The cache writes again, by how long they are kept.
	tiered              tokenCounts
	thoughts, toolInput int64
	tier                string
}

// readLangfuseUsage returns the counts in Langfuse's usage details, and the service
// tier if their keys name one. Details that are a provider's usage are read as that.
func readLangfuseUsage(details string) (_ tokenCounts, tier string) {
	if !strings.HasPrefix(strings.TrimSpace(details), "{") {
		return tokenCounts{}, ""
	}
	object := gjson.Parse(details)
	var b langfuseUsage
	for key, value := range object.ForEach {
		switch key.Str {
		case "prompt_tokens", "promptTokens", "inputTokens", "input_tokens_details", "input_token_details", "prompt_token_count", "promptTokenCount":
			if !object.Get("input").Exists() {
				var r providerResponse
				r.readUsage(object)
				return r.tokenCounts, r.tier
			}
		default:
			if !value.IsObject() && value.Type != gjson.Null {
				b.add(key.Str, jsonCount(value))
			}
		}
	}
	return b.sum(), b.tier
}

// add puts the tokens of one key in their bucket.
func (b *langfuseUsage) add(key string, n int64) {
	switch key {
	case "input", "input_tokens":
		b.prompt, b.hasPrompt = n, true
	case "output", "output_tokens", "completion_tokens":
		b.completion, b.hasCompletion = n, true
	case "total", "total_tokens":
		b.total = n
	case "cache_read_input_tokens", "cache_read", "cached_tokens", "cache_read_tokens", "cached_input_tokens":
		b.cacheRead, b.otherCache = max(b.cacheRead, n), b.otherCache+n
	case "cache_creation_input_tokens", "cache_write_input_tokens", "cache_creation", "cache_write", "cache_creation_tokens", "cache_write_tokens":
		b.cacheWrite, b.otherCache = max(b.cacheWrite, n), b.otherCache+n
	case "cached_content_token_count":
		b.cacheRead = max(b.cacheRead, n)
	case "thoughts_token_count":
		b.thoughts = n
	case "tool_use_prompt_token_count":
		b.toolInput = n
	case "reasoning", "reasoning_tokens":
		b.reasoning = n
	default:
		if name, ok := strings.CutPrefix(key, "input_"); ok {
			b.addInput(name, n)
		} else if name, ok := strings.CutPrefix(key, "output_"); ok {
			b.addOutput(name, n)
		} else if strings.HasPrefix(key, "cached_modality_") {
			b.cachedModalities += n
		} else if strings.HasPrefix(key, "cache_creation") || strings.HasPrefix(key, "ephemeral_") {
			b.addCacheWrite(key, n)
		}
	}
}

func (b *langfuseUsage) addInput(name string, n int64) {
	tier, name := cutTier(name)
	b.tier = cmp.Or(b.tier, tier)
	switch {
	case name == "":
		b.tiered.prompt = n
	case strings.Contains(name, "5m") || strings.Contains(name, "1h"):
		b.addCacheWrite(name, n)
	case strings.HasPrefix(name, "cache_creation") || strings.HasPrefix(name, "cache_write"):
		b.cacheWrite, b.movedCache = b.cacheWrite+n, b.movedCache+n
	case strings.HasPrefix(name, "cache"):
		b.cacheRead, b.movedCache = b.cacheRead+n, b.movedCache+n
	default:
		b.movedIn += n
	}
}

func (b *langfuseUsage) addOutput(name string, n int64) {
	tier, name := cutTier(name)
	b.tier = cmp.Or(b.tier, tier)
	if name == "" {
		b.tiered.completion = n
	} else {
		b.movedOut += n
	}
}

// addCacheWrite takes a key that counts cache writes of one lifetime.
func (b *langfuseUsage) addCacheWrite(key string, n int64) {
	b.cacheWriteByTTL += n
	if strings.Contains(key, "1h") {
		b.cacheWriteHour = n
	}
}

// sum adds the buckets back into the prompt and the completion. Some SDK versions
// subtract a key twice, or not at all, so a stated total settles a disagreement.
func (b *langfuseUsage) sum() tokenCounts {
	c := b.tokenCounts
	c.cacheRead, c.cacheWrite = max(c.cacheRead, b.cachedModalities), max(c.cacheWrite, b.cacheWriteByTTL)
	// A tier's key counts all that is not cache or reasoning, so it repeats the rest.
	movedIn := max(b.prompt+b.movedIn, b.tiered.prompt) - b.prompt + b.cachedModalities + b.toolInput
	movedIn += b.movedCache + c.cacheWrite - b.cacheWrite
	c.prompt = b.prompt + movedIn + b.otherCache
	c.completion = max(b.completion, b.tiered.completion) + b.movedOut + b.thoughts
	c.hasPrompt, c.hasCompletion = c.hasPrompt || movedIn > 0, c.hasCompletion || c.completion > 0
	if b.total == 0 || c.prompt+c.completion == b.total || c.prompt+c.completion+c.reasoning == b.total {
		return c
	}
	if b.total == b.prompt+b.completion || b.total == c.prompt+b.completion {
		c.completion = b.completion
	}
	if rest := b.total - c.completion; movedIn > 0 && b.otherCache == 0 && c.hasCompletion && rest >= c.cache() {
		c.prompt = rest
	}
	return c
}
