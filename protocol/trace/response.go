package trace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// providerResponse is what a model provider's own response says about the price of a
// call.
type providerResponse struct {
	tokenCounts
	model, tier string
	cost        Cost
	priced      bool
}

// keyBuffer is scratch space for normalizing a JSON key without allocating.
type keyBuffer [40]byte

// normalize returns a key in lower case and without underscores, so that one name
// matches both its snake case and its camel case. The result is valid until the next
// call. A key that does not fit is no known name, and gives nil.
func (b *keyBuffer) normalize(key string) []byte {
	if len(key) > len(b) {
		return nil
	}
	normalized := b[:0]
	for _, c := range []byte(key) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != '_' {
			normalized = append(normalized, c)
		}
	}
	return normalized
}

// jsonCount reads a token count. Anything impossible is 0.
func jsonCount(value gjson.Result) int64 {
	if n, ok := tokenCount(parseValue(value, maxParsedDepth)); ok {
		return n.Int()
	}
	return 0
}

// readOutput reads a model call's output if it is the provider's whole response, and
// not JSON that the model wrote. Most outputs are turned down without parsing.
func (r *providerResponse) readOutput(text string) {
	if !strings.HasPrefix(text, "{") || !strings.Contains(text, `"usage`) {
		return
	}
	found := *r
	if found.readMembers(gjson.Parse(text), 0) {
		*r = found
	}
}

// read reads a response, or the Vercel AI SDK's object of metadata by provider.
func (r *providerResponse) read(text string) {
	if strings.HasPrefix(text, "{") {
		r.readMembers(gjson.Parse(text), 0)
	}
}

// readMembers reads the members of a response in one pass. It reports whether one
// of them is of a kind that providers put around a model's answer.
func (r *providerResponse) readMembers(object gjson.Result, depth int) (isResponse bool) {
	if !object.IsObject() || depth > 1 {
		return false
	}
	var buffer keyBuffer
	for key, value := range object.ForEach {
		switch string(buffer.normalize(key.Str)) {
		case "usage", "usagemetadata", "tokenusage":
			r.readUsage(value)
		case "model", "modelversion", "modelname":
			if !isPlaceholder(value.Str) {
				r.model = cmp.Or(value.Str, r.model)
			}
		case "servicetier":
			r.tier = cmp.Or(value.Str, value.Get("type").Str, r.tier)
		case "choices", "candidates", "object", "stopreason", "finishreason", "modelid", "responsemetadata":
			isResponse = true
		case "generations": // LangChain's result holds the message that has the usage.
			isResponse = true
			r.readUsage(value.Get("0.0.message.kwargs.usage_metadata"))
		case "llmoutput":
			r.model, r.tier = cmp.Or(r.model, value.Get("model_name").Str), cmp.Or(value.Get("service_tier").Str, r.tier)
		case "openai", "azure", "anthropic", "bedrock", "amazonbedrock", "google", "vertex", "googlevertex", "openrouter", "deepseek":
			r.readMembers(value, depth+1)
		case "gateway":
			r.readCost(value.Get("cost"))
		// Versions 4 and 5 of the Vercel AI SDK leave these counts in the metadata.
		case "cachecreationinputtokens":
			r.cacheWrite = cmp.Or(r.cacheWrite, jsonCount(value))
			r.excludesCache = r.excludesCache || !r.hasPrompt && value.Type == gjson.Number
		case "cachereadinputtokens", "cachedprompttokens", "promptcachehittokens":
			r.cacheRead = cmp.Or(r.cacheRead, jsonCount(value))
		}
	}
	return isResponse
}

// readUsage reads the usage object of OpenAI's Chat Completions or Responses,
// Anthropic, Gemini, Bedrock, OpenRouter or LangChain.
func (r *providerResponse) readUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	var (
		c                    tokenCounts
		buffer               keyBuffer
		thoughts, toolPrompt int64
		inclusive            bool // The prompt's key is one that always includes the cache.
	)
	for key, value := range usage.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch string(buffer.normalize(key.Str)) {
		case "prompttokens", "prompttokencount":
			c.prompt, c.hasPrompt, inclusive = jsonCount(value), true, true
		case "inputtokens", "inputtokencount":
			if !inclusive {
				c.prompt, c.hasPrompt = jsonCount(value), true
			}
		case "completiontokens", "outputtokens", "outputtokencount", "candidatestokencount", "responsetokencount":
			c.completion, c.hasCompletion = max(c.completion, jsonCount(value)), true
		case "totaltokens", "totaltokencount":
			c.total = jsonCount(value)
		case "cachereadinputtokens", "cachereadinputtokencount":
			c.cacheRead, c.excludesCache = max(c.cacheRead, jsonCount(value)), true
		case "cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount":
			c.cacheWrite, c.excludesCache = max(c.cacheWrite, jsonCount(value)), true
		case "cachedcontenttokencount", "cachedtokens", "cachedinputtokens", "promptcachehittokens":
			c.cacheRead = max(c.cacheRead, jsonCount(value))
		case "reasoningtokens":
			c.reasoning = jsonCount(value)
		case "thoughtstokencount":
			thoughts = jsonCount(value)
		case "tooluseprompttokencount":
			toolPrompt = jsonCount(value)
		case "prompttokensdetails", "inputtokensdetails", "inputtokendetails", "cachecreation",
			"completiontokensdetails", "outputtokensdetails", "outputtokendetails":
			r.readDetails(&c, value)
		case "cachedetails":
			c.cacheWriteHour = jsonCount(value.Get(`#(ttl=="1h").inputTokens`))
		case "servicetier", "traffictype":
			r.tier = cmp.Or(value.Str, r.tier)
		case "cost", "totalcost":
			r.readCost(value)
			// With the user's own provider key, OpenRouter's cost is only its fee.
			if usage.Get("is_byok").Bool() {
				upstream, _ := jsonDollars(usage.Get("cost_details.upstream_inference_cost"))
				r.cost += upstream
			}
		}
	}
	if c.hasPrompt {
		c.prompt += toolPrompt
	}
	c.reasoning = max(c.reasoning, thoughts)
	if c.total == 0 && c.hasCompletion {
		c.completion += thoughts // Gemini's count of candidates leaves them out.
	}
	if inclusive || c.hasPrompt && c.total == c.prompt+c.completion {
		c.excludesCache = false
	}
	if r.tokenCounts == (tokenCounts{}) {
		r.tokenCounts = c
	} else {
		r.tokenCounts = r.overriddenBy(c)
	}
}

// readDetails reads a breakdown of the prompt or of the completion. LangChain
// puts the service tier in front of its keys.
func (r *providerResponse) readDetails(c *tokenCounts, details gjson.Result) {
	if !details.IsObject() {
		return
	}
	var buffer keyBuffer
	for key, value := range details.ForEach {
		tier, name := cutTier(key.Str)
		r.tier = cmp.Or(r.tier, tier)
		switch string(buffer.normalize(name)) {
		case "cachedtokens", "cacheread", "cachereadtokens":
			c.cacheRead = max(c.cacheRead, jsonCount(value))
		case "cachecreation", "cachecreationtokens", "cachewritetokens":
			c.cacheWrite = max(c.cacheWrite, jsonCount(value))
		case "ephemeral1hinputtokens":
			c.cacheWriteHour = jsonCount(value)
			c.cacheWrite = max(c.cacheWrite, c.cacheWriteHour+jsonCount(details.Get("ephemeral_5m_input_tokens")))
		case "cachecreationtokendetails":
			c.cacheWriteHour = jsonCount(value.Get("ephemeral_1h_input_tokens"))
		case "reasoningtokens", "reasoning":
			c.reasoning = jsonCount(value)
		}
	}
}

// cutTier splits one of LangChain's keys, such as priority_cache_read, into the
// service tier and the rest.
func cutTier(key string) (tier, rest string) {
	tier, rest, _ = strings.Cut(key, "_")
	if tier == "priority" || tier == "flex" {
		return tier, rest
	}
	return "", key
}

// readCost reads a cost in dollars, or an object that has its total.
func (r *providerResponse) readCost(value gjson.Result) {
	if value.IsObject() {
		value = value.Get("total_cost")
	}
	if cost, ok := jsonDollars(value); ok {
		r.cost, r.priced = cost, true
	}
}

func jsonDollars(value gjson.Result) (Cost, bool) {
	if cost, ok := dollars(parseValue(value, maxParsedDepth)); ok {
		return Cost(cost.Int()), true
	}
	return 0, false
}
