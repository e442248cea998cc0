package signature

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// tokenize splits masked text into words and the runs of signs between them, so that joining them
// gives the text again. Capitalized words in a row, as in "New York", are one word, except at the
// start of the text.
func tokenize(text string) []string {
	const bytesPerToken = 3
	tokens := make([]string, 0, len(text)/bytesPerToken)
	for text != "" {
		inWord := isWord(text)
		end := strings.IndexFunc(text, func(r rune) bool { return isWordRune(r) != inWord })
		if end < 0 {
			end = len(text)
		}
		if stem := strings.TrimRight(text[:end], ".'"); inWord && stem != "" {
			end = len(stem)
		}
		token, last := text[:end], len(tokens)-1
		text = text[end:]
		if last > 1 && tokens[last] == " " && isCapitalized(token) && isCapitalized(tokens[last-1]) {
			token, tokens = tokens[last-1]+" "+token, tokens[:last-1]
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// isWord reports whether text starts with a word.
func isWord(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return isWordRune(first)
}

func isWordRune(r rune) bool {
	switch r {
	case '#', '_', '-', '.', '\'':
		return true
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
}

// failureWords say what kind of failure a message is about, so that "connection refused" and
// "connection reset" differ by more than a value.
var failureWords = setOf(`abort aborted bad blocked broken busy canceled cancelled closed conflict corrupt corrupted crashed
	deadline deadlock declined denied disabled disconnected down duplicate empty error exceeded exception exhausted exists expired fail
	failed failure forbidden found frozen full illegal incorrect insufficient interrupted invalid killed limit limited locked lost
	malformed mismatch missing no not overflow overloaded quota refused rejected required reset revoked stale suspended terminated
	throttled timed timeout unauthenticated unauthorized unavailable unexpected unknown unreachable unsupported`)

// errorCodes are the usual names of errors from the operating system and from name resolution.
var errorCodes = setOf(`EACCES EADDRINUSE EAGAIN EAI_AGAIN EBUSY ECONNABORTED ECONNREFUSED ECONNRESET EEXIST EHOSTUNREACH EINVAL EIO EISDIR
	EMFILE ENETUNREACH ENOENT ENOMEM ENOSPC ENOTDIR ENOTFOUND EOF EPERM EPIPE EPROTO EROFS ETIMEDOUT`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// isDistinguishing reports whether a word tells one failure from another, and so is never taken
// for a value: an HTTP status, an exception's class, an error code or one of the failureWords.
func isDistinguishing(word string) bool {
	return strings.HasPrefix(word, "4") || word == serverError || strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception") ||
		errorCodes[word] || hasFailureWord(word)
}

// hasFailureWord reports whether text has one of the failureWords, alone or in a name such as rate_limit.
func hasFailureWord(text string) bool {
	for part := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if failureWords[part] {
			return true
		}
	}
	return false
}
