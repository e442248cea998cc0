package toolresult

import (
	"slices"
	"strings"
	"unicode"
)

// Name is the words of a tool's name, in lower case. They are the only hint of what a tool does.
type Name []string

// ParseName splits a name such as issue_refund or issueRefund into words.
func ParseName(tool string) Name {
	const maxBytes = 128
	tool = tool[max(0, len(tool)-maxBytes):]
	name, start, previous := make(Name, 0, 4), 0, ' '
	endWord := func(end int) {
		if unicode.IsLetter(previous) {
			name = append(name, strings.ToLower(tool[start:end]))
		}
	}
	for at, r := range tool {
		if !unicode.IsLetter(r) || !unicode.IsLetter(previous) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			endWord(at)
			start = at
		}
		previous = r
	}
	endWord(len(tool))
	return name
}

type wordSet map[string]bool

func newWordSet(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	readVerbs = newWordSet("get lookup look search find list read fetch check query think calculate retrieve describe show view browse inspect poll track load cat tail grep")
	readNouns = newWordSet("status info details history logs")
	// genericWrites say nothing of what is changed.
	genericWrites  = newWordSet("create update set add delete remove issue make do put post submit process save write insert start")
	specificWrites = newWordSet("send book cancel charge pay refund transfer reserve rebook checkout purchase buy place ship upload deploy publish " +
		"schedule change modify edit apply assign approve confirm register push move capture")
	// diagnosticWords name tools whose results are about errors.
	diagnosticWords = newWordSet("log logs error errors exception exceptions lint linter validate diagnostics tail grep alerts incidents sentry")
)

func (n Name) has(words wordSet) bool {
	return slices.ContainsFunc(n, func(word string) bool { return words[word] })
}

// verb returns the first word that is a known verb, or "".
func (n Name) verb() string {
	for _, word := range n {
		if readVerbs[word] || genericWrites[word] || specificWrites[word] {
			return word
		}
	}
	return ""
}

// Reads reports whether the name is that of a tool that changes nothing.
func (n Name) Reads() bool {
	verb := n.verb()
	return readVerbs[verb] || !genericWrites[verb] && len(n) > 0 && readNouns[n[len(n)-1]]
}

// writes reports whether the name is that of a tool that changes something. Many names are
// neither this nor Reads.
func (n Name) writes() bool { return n.verb() != "" && !n.Reads() }
