package trace

import "cmp"

// tokenCounts are token counts as one source states them, before they are reconciled.
type tokenCounts struct {
	prompt, completion, total               int64
	cacheRead, cacheWrite, cacheWriteHour   int64
	reasoning                               int64
	hasPrompt, hasCompletion, hasCacheWrite bool
	// excludesCache means that the source's prompt count is known to leave the cache out.
	excludesCache bool
}

func (c tokenCounts) cache() int64 { return c.cacheRead + c.cacheWrite }

// counts returns the token counts that are in attributes of their own.
func (f *fieldValues) counts() tokenCounts {
	c := tokenCounts{
		prompt: f.number(fieldPrompt), completion: f.number(fieldCompletion), total: f.number(fieldTotal),
		cacheRead: f.number(fieldCacheRead), cacheWrite: f.number(fieldCacheWrite), cacheWriteHour: f.number(fieldCacheWriteHour),
		reasoning: f.number(fieldReasoning), hasPrompt: f.has(fieldPrompt), hasCompletion: f.has(fieldCompletion),
		hasCacheWrite: f.has(fieldCacheWrite),
	}
	if uncached := f.number(fieldUncached); f.hasPriorityOver(fieldUncached, fieldPrompt) || f.has(fieldUncached) && uncached == c.prompt {
		c.prompt, c.hasPrompt, c.excludesCache = uncached, true, true
	}
	return c
}

// overriddenBy returns the counts corrected by those of a source that is trusted more.
// Whatever that source leaves out, or gives as zero, is kept.
func (c tokenCounts) overriddenBy(better tokenCounts) tokenCounts {
	hasPrompt := better.prompt > 0 || better.hasPrompt && better.cache() > 0
	// Without a total, a lower completion may be from the first event of a stream.
	if hasPrompt && better.total > 0 || better.completion > c.completion {
		c.completion, c.hasCompletion = better.completion, better.hasCompletion
	}
	switch {
	case hasPrompt:
		c.prompt, c.hasPrompt, c.excludesCache = better.prompt, true, better.excludesCache
		if c.hasCompletion {
			c.total = 0
		}
	case better.excludesCache && !c.hasCacheWrite && c.cacheWrite == 0:
		c.excludesCache = true // A copy with no key for cache writes has not added the cache in.
	}
	c.total, c.reasoning = cmp.Or(better.total, c.total), cmp.Or(better.reasoning, c.reasoning)
	c.cacheRead, c.cacheWrite = cmp.Or(better.cacheRead, c.cacheRead), cmp.Or(better.cacheWrite, c.cacheWrite)
	c.cacheWriteHour = cmp.Or(better.cacheWriteHour, c.cacheWriteHour)
	return c
}

// usage reconciles the counts into a Usage. Providers disagree on whether the prompt
// includes the cache and the completion includes reasoning. The total shows which, and
// so does a part that is larger than its whole.
func (c tokenCounts) usage() Usage {
	u := Usage{
		Prompt: c.prompt, Completion: c.completion,
		CacheRead: c.cacheRead, CacheWrite: max(c.cacheWrite, c.cacheWriteHour), CacheWriteHour: c.cacheWriteHour,
	}
	cache := u.CacheRead + u.CacheWrite
	if c.excludesCache {
		u.Prompt, cache = u.Prompt+cache, 0
	}
	excess := c.total - u.Total()
	if cache > u.Prompt || excess == cache+c.reasoning || (excess == cache && c.reasoning <= u.Completion) {
		u.Prompt += cache
	}
	if c.total-u.Total() == c.reasoning || (c.reasoning > u.Completion && excess != 0) {
		u.Completion += c.reasoning
	}
	if rest := c.total - u.Total(); rest > 0 {
		if !c.hasPrompt {
			u.Prompt += rest
		} else if !c.hasCompletion {
			u.Completion += rest
		}
	}
	return u
}
