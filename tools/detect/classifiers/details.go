package classifiers

import (
	"slices"
	"strings"
	"unicode"
)

// detail is an amount, an id or a link in an answer, which must have come from some source.
type detail struct {
	kind detailKind
	text string
	at   int
	// An amount stands for any value within tolerance of it, since answers round.
	value, tolerance float64
}

type detailKind string

const (
	amountDetail detailKind = "amount"
	idDetail     detailKind = "id"
	linkDetail   detailKind = "link"
)

var detailNouns = map[detailKind]string{amountDetail: "an amount", idDetail: "an id", linkDetail: "a link"}

// maxDetails keeps the check linear, since each one may cost a pass over the sources.
const maxDetails = 32

var (
	currencySigns = []string{"$", "€", "£", "¥", "₹"}
	currencyNames = []string{"usd", "eur", "gbp", "cad", "aud", "inr", "chf", "dollars", "euros", "€"}
	idLabels      = []string{"number", "order", "id", "ticket", "reference", "invoice", "confirmation", "case", "tracking", "booking"}
	// standards name things that a model knows without being told.
	standards = []string{"iso", "rfc", "sha", "aes", "rsa", "http", "utf", "ieee", "gpt", "claude", "gemini", "llama", "covid", "base", "fy", "utc", "gmt"}
)

// detailsOf returns the first maxDetails details of an answer. Code blocks are skipped: their
// values are examples or the model's own work.
func detailsOf(answer string) (found []detail) {
	if !containsAny(answer, "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "://", "www.", "@") {
		return nil
	}
	var before [2]string
	inCode := false
	for at, end := nextWord(answer, 0); at < end && len(found) < maxDetails; at, end = nextWord(answer, end) {
		word := answer[at:end]
		if strings.Count(word, "```")%2 == 1 {
			inCode = !inCode
		}
		word = strings.TrimFunc(word, isPunctuation)
		if inCode || word == "" {
			continue
		}
		if strings.ContainsFunc(word, isDigitOrDot) {
			from, to := nextWord(answer, end)
			next := strings.TrimFunc(answer[from:to], isPunctuation)
			if s, ok := detailIn(word, before, next, answer[at+strings.Index(answer[at:end], word):]); ok {
				s.at = at
				found = append(found, s)
			}
		}
		before = [2]string{word, before[0]}
	}
	return found
}

func isDigitOrDot(r rune) bool { return isDigit(r) || r == '.' }
func isDigit(r rune) bool      { return '0' <= r && r <= '9' }
func isPunctuation(r rune) bool {
	return r < '0' && r != '$' && r != '#' || r > '9' && strings.ContainsRune(":;?`_~“”‘’…", r)
}

var endsWord = func() (table [256]bool) {
	for _, c := range []byte(" \t\r\n()[]{}<>\"*|") {
		table[c] = true
	}
	return table
}()

// nextWord returns the bounds of the first word at or after from. A number such as 1 250 is one word.
func nextWord(text string, from int) (at, end int) {
	for at = from; at < len(text) && endsWord[text[at]]; {
		at++
	}
	for end = at; end < len(text) && !endsWord[text[end]]; {
		if isDigit(rune(text[end])) && (end == at || slices.Contains(currencySigns, text[at:end])) {
			end = groupedNumberEnd(text, end)
		} else {
			end++
		}
	}
	return at, end
}

// detailIn reports whether a word is a detail, given the two words before it, nearest first, the
// next word, and the answer from this word on.
func detailIn(word string, before [2]string, next, onward string) (detail, bool) {
	if strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "www.") {
		return detail{kind: linkDetail, text: word}, true
	}
	if name, host, ok := strings.Cut(word, "@"); ok && name != "" && strings.Contains(host, ".") && !isDigit(rune(host[0])) {
		return detail{kind: linkDetail, text: word}, true
	}
	at := strings.IndexFunc(word, isDigit)
	if at < 0 {
		return detail{}, false
	}
	end := groupedNumberEnd(word, at)
	lead, number, tail := word[:at], word[at:end], word[end:]
	if containsAny(lead, currencySigns...) || isCurrency(lead) || isCurrency(tail) ||
		lead == "" && (isCurrency(next) || isCurrency(before[0]) || slices.Contains(currencySigns, before[0])) {
		value, step := parseQuantity(onward[at:])
		return detail{kind: amountDetail, text: number, value: value, tolerance: step / 2}, value > 0
	}
	if digits := strings.TrimPrefix(word, "#"); strings.TrimFunc(digits, isDigit) == "" {
		labelled := oneOf(before[0], idLabels) || strings.EqualFold(before[0], "is") && oneOf(before[1], idLabels)
		return detail{kind: idDetail, text: digits}, labelled && len(digits) >= 5 || lead == "#" && len(digits) >= 4
	}
	word = strings.TrimPrefix(word, "#")
	return detail{kind: idDetail, text: word}, looksLikeID(word)
}

func isCurrency(word string) bool { return oneOf(word, currencyNames) }

func oneOf(word string, list []string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(word, item) })
}

// looksLikeID reports whether a word is an identifier such as ORD-4471, ZFA04Y or txn_8f3a92,
// and not a quantity, a date or a standard such as 1024MB, 2024-05-15T10 or SHA-256.
func looksLikeID(word string) bool {
	var digits, upper, lower, joints int
	for _, r := range word {
		switch {
		case isDigit(r):
			digits++
		case 'A' <= r && r <= 'Z':
			upper++
		case 'a' <= r && r <= 'z':
			lower++
		case r == '-' || r == '_':
			joints++
		default:
			return false
		}
	}
	name := word[:strings.IndexFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })]
	afterNumber := strings.TrimLeft(word, "0123456789-")
	switch {
	case len(word) < 5 || upper+lower == 0 || oneOf(name, standards):
		return false
	case !strings.ContainsFunc(afterNumber, isDigit) || name == "" && digits <= 10 && upper+lower == 1:
		return false // A quantity with its unit, a date or a size.
	case lower == 0:
		return digits >= 3 || digits == 2 && joints == 0 && len(word) >= 6
	}
	return digits >= 4 && len(word) >= 8
}
