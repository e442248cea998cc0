package redact

import "strings"

// keyPrefixes are the prefixes that issuers give their API keys, with the fewest
// characters that follow.
var keyPrefixes = []struct {
	prefixes  string
	minLength int
}{
	{"sk- sk_ rk_live_ rk_test_ whsec_ gsk_ xai- pplx- r8_ lsv2_ pcsk_ tvly-", 20},
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ pypi- hf_ dop_v1_ shpat_", 20},
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", 10},
	{"AKIA ASIA", 16},
	{"AIza GOCSPX-", 24},
	{"cbk_ cbo_ cbr_ nl_ nlw_ nlsa_", 20},
}

// dottedKeys are the prefixes of tokens that are made of several parts, such as a JWT.
var dottedKeys = [...]string{"eyJ", "SG.", "ya29."}

type keyFormat struct {
	prefix    string
	minLength int
}

var keyFormatsByFirstByte = func() (all [256][]keyFormat) {
	for _, row := range keyPrefixes {
		for prefix := range strings.FieldsSeq(row.prefixes) {
			all[prefix[0]] = append(all[prefix[0]], keyFormat{prefix, row.minLength})
		}
	}
	return all
}()

var (
	inKey       = newByteSet(letters + digits + "_-")
	inDottedKey = newByteSet(letters + digits + "_-.")
	inToken     = newByteSet(letters + digits + "_-.~+/=")
	inPEM       = newByteSet(letters + digits + "+/=:,- \t\r\n")
)

// looksRandom reports whether a text has a digit or a capital, which tells a key from a
// name such as sk-learn-compatible-estimators.
func looksRandom(text string) bool { return strings.ContainsAny(text, digits+capitals) }

// keys finds API keys and bearer tokens.
func (s *scanner) keys() {
	for at := 0; at < len(s.text); at++ {
		if inKey[s.text[at]] {
			at = s.key(at, s.runEnd(inKey, at))
		}
	}
}

// key reports a secret that starts with the word at text[start:end], if there is one. It
// returns the end of what it has read.
func (s *scanner) key(start, end int) int {
	const shortestToken, shortestDotted = 12, 30
	text := s.text[start:end]
	if len(text) == len("bearer") && strings.EqualFold(text, "bearer") && strings.HasPrefix(s.text[end:], " ") {
		token := strings.TrimRight(s.text[end+1:s.runEnd(inToken, end+1)], ".")
		if len(token) >= shortestToken && looksRandom(token[1:]) {
			s.report(Secret, end+1, end+1+len(token))
		}
		return end
	}
	for _, format := range keyFormatsByFirstByte[text[0]] {
		if rest, ok := strings.CutPrefix(text, format.prefix); ok && len(rest) >= format.minLength && looksRandom(rest) {
			s.report(Secret, start, end)
			return end
		}
	}
	for _, prefix := range dottedKeys {
		if text[0] == prefix[0] && strings.HasPrefix(s.text[start:], prefix) {
			end = s.runEnd(inDottedKey, end)
			if token := strings.TrimRight(s.text[start:end], "."); len(token) >= shortestDotted && strings.Contains(token, ".") {
				s.report(Secret, start, start+len(token))
			}
		}
	}
	return end
}

// privateKeys finds PEM blocks, also those that were cut short.
func (s *scanner) privateKeys() {
	const begin, dashes = "-----BEGIN ", "-----"
	s.eachOccurrence(begin, func(at int) int {
		label, _, _ := strings.Cut(s.text[at+len(begin):], dashes)
		end := at + len(begin) + len(label)
		if !strings.HasSuffix(label, "PRIVATE KEY") && !strings.HasSuffix(label, "PRIVATE KEY BLOCK") || s.runEnd(inLabel, at+len(begin)) != end {
			return at + 1
		}
		for footer := "-----END " + label + dashes; s.is(inPEM, end); end++ {
			if strings.HasPrefix(s.text[end:], footer) {
				end += len(footer)
				break
			}
		}
		s.report(Secret, at, end)
		return end
	})
}

var inLabel = newByteSet(capitals + " ")
