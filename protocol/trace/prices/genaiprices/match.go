package genaiprices

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Match is a rule for names. Exactly one of its members is set.
type Match struct {
	Or         []*Match `json:"or"`
	And        []*Match `json:"and"`
	Equals     *string  `json:"equals"`
	StartsWith *string  `json:"starts_with"`
	EndsWith   *string  `json:"ends_with"`
	Contains   *string  `json:"contains"`
	Regex      *string  `json:"regex"`

	test func(name, text string) bool
	text [2]string // What test compares with, for each Spelling.
}

// Spelling says how the text of a rule is compared with a name.
type Spelling int

const (
	// AsWritten is the comparison that genai-prices makes.
	AsWritten Spelling = iota
	// Dashed reads each dot in a rule as a dash, so that gpt-4-1 finds gpt-4.1.
	Dashed
)

// compile checks a rule, which may be nil, and prepares it for matching.
func (m *Match) compile() (err error) {
	var text string
	switch {
	case m == nil:
	case m.Or != nil || m.And != nil:
		for _, part := range slices.Concat(m.Or, m.And) {
			err = errors.Join(err, part.compile())
		}
	case m.Equals != nil:
		text, m.test = *m.Equals, func(name, text string) bool { return name == text }
	case m.StartsWith != nil:
		text, m.test = *m.StartsWith, strings.HasPrefix
	case m.EndsWith != nil:
		text, m.test = *m.EndsWith, strings.HasSuffix
	case m.Contains != nil:
		text, m.test = *m.Contains, strings.Contains
	case m.Regex != nil:
		m.test, err = compileRegex(*m.Regex)
	default:
		err = errors.New("a match must have one of or, and, equals, starts_with, ends_with, contains and regex")
	}
	text = strings.ToLower(text)
	if text != "" {
		m.text = [2]string{AsWritten: text, Dashed: strings.ReplaceAll(text, ".", "-")}
	}
	return err
}

// compileRegex compiles a JavaScript regular expression. Go has no lookahead, so
// the one form that the data uses, ^(?!A)B, becomes "not ^A, and ^B".
func compileRegex(source string) (func(name, _ string) bool, error) {
	if rest, ok := strings.CutPrefix(source, "^(?!"); ok {
		for end, c := range rest {
			if c != ')' {
				continue
			}
			excluded, errExcluded := regexp.Compile("^(?:" + rest[:end] + ")")
			required, errRequired := regexp.Compile("^" + rest[end+1:])
			if errExcluded == nil && errRequired == nil {
				return func(name, _ string) bool { return !excluded.MatchString(name) && required.MatchString(name) }, nil
			}
		}
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("regex %q: %w", source, err)
	}
	return func(name, _ string) bool { return pattern.MatchString(name) }, nil
}

// matches reports whether a lower-case name passes the rule. A nil rule passes none.
func (m *Match) matches(name string, spelling Spelling) bool {
	switch {
	case m == nil:
		return false
	case m.Or != nil:
		return slices.ContainsFunc(m.Or, func(part *Match) bool { return part.matches(name, spelling) })
	case m.And != nil:
		return !slices.ContainsFunc(m.And, func(part *Match) bool { return !part.matches(name, spelling) })
	}
	return m.test(name, m.text[spelling])
}
