package openai

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// smallestContext is fewer tokens than any model's context window holds.
const smallestContext = 256

// truncationError is a reply from a model that was shown only part of the prompt.
type truncationError struct{ error }

func (e truncationError) Unwrap() error { return e.error }

// IsTruncated reports whether a request failed because the endpoint cut its prompt
// short. IsInputRejected is true of such a failure too.
func IsTruncated(err error) bool {
	_, truncated := errors.AsType[truncationError](err)
	return truncated
}

// checkTruncation returns a reply to the whole prompt, or an IsTruncated error if the endpoint cut it.
//
// The endpoint's tokenizer is unknown, so a token count alone seldom proves a cut.
// When the count is suspect, the request is sent again with a few words more. A cut
// prompt's count does not grow then, and a whole prompt's does.
func (c *Chat) checkTruncation(ctx context.Context, system, user string, reply wire.Raw) (wire.Raw, error) {
	first, size := parseUsage(reply), measure(system+"\n"+user)
	if first.atMost() == 0 || !first.suspect(size, c.truncatedAt.Load()) {
		return reply, nil
	}
	// The words are random and come first, so that no prompt cache lowers the count.
	padding := fmt.Sprintf("Request %s. This line only identifies the request, and is no part of the task.\n", rand.Text())
	reply, err := c.complete(ctx, padding+system, user)
	switch second := parseUsage(reply); {
	case err != nil && ctx.Err() != nil:
		// The suspicion stands. A timeout would have a slow model asked twice again, without end.
	case err != nil:
		return nil, err
	case second.atLeast() > first.atLeast() && second.atMost() >= size.lowerBound():
		return reply, nil
	}
	c.truncatedAt.Store(first.atLeast())
	failure := c.client.Failure("cut the prompt short: it read only %d tokens of %d bytes, so its answer was not used. "+
		"Raise the model's context window to 16384 tokens or more (for Ollama, set OLLAMA_CONTEXT_LENGTH)", first.atLeast(), len(system)+len(user))
	return nil, statusError{truncationError{failure}, http.StatusOK, true}
}

// usage is the size of a prompt as an endpoint reports it. Some endpoints include the
// cached tokens in the prompt's, and others do not.
type usage struct{ prompt, cached int64 }

// parseUsage returns the usage in a reply, which is zero if the reply does not state it.
func parseUsage(reply wire.Raw) usage {
	stated := gjson.GetBytes(reply, "usage")
	largest := func(paths ...string) (n int64) {
		for _, path := range paths {
			n = max(n, stated.Get(path).Int())
		}
		return n
	}
	prompt := largest("prompt_tokens")
	if prompt == 0 {
		return usage{}
	}
	read := largest("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cached_tokens",
		"cache_read_input_tokens", "cache_read_tokens", "prompt_cache_hit_tokens", "num_cached_tokens")
	read = max(read, gjson.GetBytes(reply, "timings.cache_n").Int()) // From llama.cpp.
	written := largest("prompt_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_creation_tokens",
		"cache_creation_input_tokens", "cache_write_tokens")
	return usage{prompt, read + written}
}

// atMost returns the most tokens that the model may have read.
func (u usage) atMost() int64 { return u.prompt + u.cached }

// atLeast returns the fewest tokens that the model may have read.
func (u usage) atLeast() int64 {
	if u.cached > u.prompt {
		return u.atMost() // They cannot be among the prompt's.
	}
	return u.prompt
}

// suspect reports whether the usage may be that of a cut prompt: it is too low for the
// text, or is the size of a usual context window, or of an earlier cut.
func (u usage) suspect(size textSize, truncatedAt int64) bool {
	if u.atMost() < size.lowerBound() || size.lowEstimate() >= smallestContext && u.atMost() < size.lowEstimate() {
		return true
	}
	// Ollama's versions cut to the window's size, to one token less, or to half of it and two more.
	read := u.atLeast()
	atWindow := read >= 1023 && (read+1)%1024 <= 4
	return atWindow || read == truncatedAt
}

// textSize counts the parts of a text that take tokens under any tokenizer. Bytes are
// no guide, since one token can hold over a hundred spaces or dashes.
type textSize struct {
	// words are the runs of letters and digits, however long.
	words int64
	// unspaced are the characters of scripts that put no spaces between words, without repeats.
	unspaced int64
}

// measure counts the words and unspaced characters of a text.
func measure(text string) (size textSize) {
	var previous rune
	inWord := false
	for _, r := range text {
		if unicode.IsMark(r) {
			continue
		}
		alphanumeric := unicode.IsLetter(r) || unicode.IsDigit(r)
		if alphanumeric && !inWord {
			size.words++
		}
		if r != previous && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			size.unspaced++
		}
		previous, inWord = r, alphanumeric
	}
	return size
}

// lowerBound returns a count of tokens that no tokenizer goes below. Tokenizers split
// text between words, and the half allows for tokens such as "don't" that join two.
func (s textSize) lowerBound() int64 { return s.words / 2 }

// lowEstimate returns a count of tokens that only an unusual text goes below.
func (s textSize) lowEstimate() int64 { return s.words + s.unspaced/3 }
