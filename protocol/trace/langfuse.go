package trace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// langfuseUsage sums the keys of Langfuse's usage details by what they count. Its SDKs
// move tokens out of input and output into keys such as input_audio and
// output_reasoning.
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
	var u langfuseUsage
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
				u.add(key.Str, jsonCount(value))
			}
		}
	}
	return u.sum(), u.tier
}

// add adds the tokens of one key to the sum that they belong to.
func (u *langfuseUsage) add(key string, n int64) {
	switch key {
	case "input", "input_tokens":
		u.prompt, u.hasPrompt = n, true
	case "output", "output_tokens", "completion_tokens":
		u.completion, u.hasCompletion = n, true
	case "total", "total_tokens":
		u.total = n
	case "cache_read_input_tokens", "cache_read", "cached_tokens", "cache_read_tokens", "cached_input_tokens":
		u.cacheRead, u.otherCache = max(u.cacheRead, n), u.otherCache+n
	case "cache_creation_input_tokens", "cache_write_input_tokens", "cache_creation", "cache_write", "cache_creation_tokens", "cache_write_tokens":
		u.cacheWrite, u.otherCache = max(u.cacheWrite, n), u.otherCache+n
	case "cached_content_token_count":
		u.cacheRead = max(u.cacheRead, n)
	case "thoughts_token_count":
		u.thoughts = n
	case "tool_use_prompt_token_count":
		u.toolInput = n
	case "reasoning", "reasoning_tokens":
		u.reasoning = n
	default:
		if name, ok := strings.CutPrefix(key, "input_"); ok {
			u.addInput(name, n)
		} else if name, ok := strings.CutPrefix(key, "output_"); ok {
			u.addOutput(name, n)
		} else if strings.HasPrefix(key, "cached_modality_") {
			u.cachedModalities += n
		} else if strings.HasPrefix(key, "cache_creation") || strings.HasPrefix(key, "ephemeral_") {
			u.addCacheWrite(key, n)
		}
	}
}

// addInput adds the tokens of the key input_NAME.
func (u *langfuseUsage) addInput(name string, n int64) {
	tier, name := cutTier(name)
	u.tier = cmp.Or(u.tier, tier)
	switch {
	case name == "":
		u.tiered.prompt = n
	case strings.Contains(name, "5m") || strings.Contains(name, "1h"):
		u.addCacheWrite(name, n)
	case strings.HasPrefix(name, "cache_creation") || strings.HasPrefix(name, "cache_write"):
		u.cacheWrite, u.movedCache = u.cacheWrite+n, u.movedCache+n
	case strings.HasPrefix(name, "cache"):
		u.cacheRead, u.movedCache = u.cacheRead+n, u.movedCache+n
	default:
		u.movedIn += n
	}
}

// addOutput adds the tokens of the key output_NAME.
func (u *langfuseUsage) addOutput(name string, n int64) {
	tier, name := cutTier(name)
	u.tier = cmp.Or(u.tier, tier)
	if name == "" {
		u.tiered.completion = n
	} else {
		u.movedOut += n
	}
}

// addCacheWrite adds the tokens of a key that counts cache writes of one lifetime.
func (u *langfuseUsage) addCacheWrite(key string, n int64) {
	u.cacheWriteByTTL += n
	if strings.Contains(key, "1h") {
		u.cacheWriteHour = n
	}
}

// sum adds the moved tokens back into the prompt and the completion. Some SDK versions
// subtract a key twice, or not at all, so a stated total settles a disagreement.
func (u *langfuseUsage) sum() tokenCounts {
	c := u.tokenCounts
	c.cacheRead, c.cacheWrite = max(c.cacheRead, u.cachedModalities), max(c.cacheWrite, u.cacheWriteByTTL)
	// A tier's key counts all that is not cache or reasoning, so it repeats the rest.
	movedIn := max(u.prompt+u.movedIn, u.tiered.prompt) - u.prompt + u.cachedModalities + u.toolInput
	movedIn += u.movedCache + c.cacheWrite - u.cacheWrite
	c.prompt = u.prompt + movedIn + u.otherCache
	c.completion = max(u.completion, u.tiered.completion) + u.movedOut + u.thoughts
	c.hasPrompt, c.hasCompletion = c.hasPrompt || movedIn > 0, c.hasCompletion || c.completion > 0
	if u.total == 0 || c.prompt+c.completion == u.total || c.prompt+c.completion+c.reasoning == u.total {
		return c
	}
	if u.total == u.prompt+u.completion || u.total == c.prompt+u.completion {
		c.completion = u.completion
	}
	if rest := u.total - c.completion; movedIn > 0 && u.otherCache == 0 && c.hasCompletion && rest >= c.cache() {
		c.prompt = rest
	}
	return c
}
