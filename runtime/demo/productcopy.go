package demo

import "fmt"

// productCopy writes product descriptions from a long style guide, which the provider caches. Its
// latest release has broken the cache, so every call pays for the whole guide. The release before
// that changed nothing.
func productCopy(r *traceBuilder) {
	const guideTokens, uncachedRelease = 9000, "1.8.0"
	r.entry, r.tags = codeAt("catalog/copy/job.py", "describe_product", 21), []string{"batch"}
	switch {
	case r.age < 4*day:
		r.version = uncachedRelease
	case r.age < 10*day:
		r.version = "1.7.0"
	default:
		r.version = "1.6.2"
	}
	a := r.agent(sonnet, codeAt("catalog/copy/writer.py", "write_description", 44), "Write a product description of two sentences that follows the style guide.")
	a.extraPromptTokens += guideTokens
	if r.version != uncachedRelease {
		a.cachedTokens = guideTokens
	}
	item := pick(r, products...)
	r.addMessage("user", fmt.Sprintf("Describe the %s for the %s catalog.", item.name, pick(r, "spring", "autumn")))
	a.useTool(codeAt("catalog/copy/specs.py", "get_specs", 12), object{"product": item.name}, object{"price": dollars(item.cents), "repairable": true})
	a.answer("Our %s is made for long days outside, and can be repaired for life. It costs %s.", item.name, dollars(item.cents))
}
