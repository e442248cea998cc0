package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/field"
)

// preference lists the fields, and the prefixes of fields, that can be causes. Of two that explain
// equally well the earlier is named, so an attribute gives way to the plain field that it feeds.
// The other fixed fields identify a row, or say how it turned out.
var preference = []string{
	"workflow_name", "version", "environment", "model", "provider", "tool_name", "tag", "framework", "user_id",
	field.TraceAttributePrefix, "system_prompt", field.ArgumentPrefix, field.AttributePrefix, inputSize, "span_name", "span_type",
}

// inputSize is the field that has the size of the user's message.
const inputSize = "user_input_bytes"

// rank returns a field's index in preference, or -1.
func rank(f *field.Field) int {
	return slices.Index(preference, strings.TrimSuffix(f.Name, f.Key))
}

func isArgument(f *field.Field) bool { return strings.HasPrefix(f.Name, field.ArgumentPrefix) }

func isAttribute(f *field.Field) bool { return f.Key != "" && rank(f) >= 0 && !isArgument(f) }

// sameFact reports whether two fields are the same, or read the same attribute.
func sameFact(a, b *field.Field) bool {
	return a.Name == b.Name || isAttribute(a) && isAttribute(b) && a.Key == b.Key
}

// These match the words of an attribute's key, as wordsOf spells them.
var (
	outcomeWords = regexp.MustCompile(`\b(errors?|exception|fail(ed|ures?)|success(ful)?|outcome|status code|finish|stop reason|refusal|truncated|` +
		`response|output|result|completion|documents?|retry|retries|attempts?|fallback|escalated|scores?|eval|evaluation|feedback|` +
		`usage|tokens|token count|cost|duration|latency|elapsed|ms|ttft|time to|timestamp)\b`)
	settingWords    = regexp.MustCompile(`\b(max|limit|timeout|budget|format|output type|settings|parameters)\b`)
	requestWords    = regexp.MustCompile(`\b(model|provider|temperature|top [pk]|effort|gen ai request)\b`)
	stepWords       = regexp.MustCompile(`\b(tool (name|type|description|parameters)|(operation|function) name|span (kind|type))$`)
	identifierWords = regexp.MustCompile(`\b(session|conversation|thread|trace|span|request|run|call|message) id$|^code (line|column)`)
	releaseWords    = regexp.MustCompile(`\b(version|release|revision|commit)\b`)
	wordBreaks      = regexp.MustCompile(`([a-z])([A-Z])|[^A-Za-z]+`)
	// outcomeValues are the values that show an attribute to be a row's status, whatever its key.
	outcomeValues = regexp.MustCompile(`(?i)^(ok|success(ful)?|succeeded|completed|error|errored|failed|failure|timeout|timed.out)$`)
)

// wordsOf returns the words of a key, in lower case with spaces between them.
func wordsOf(key string) string {
	return strings.ToLower(strings.TrimSpace(wordBreaks.ReplaceAllString(key, "$1 $2")))
}

// canBeCause reports whether a field says something about a row that was so before it ran.
func canBeCause(f *field.Field) bool {
	if !isAttribute(f) {
		return rank(f) >= 0
	}
	words := wordsOf(f.Key)
	return !identifierWords.MatchString(words) && (!outcomeWords.MatchString(words) || settingWords.MatchString(words))
}

func isOutcomeValue(value column.Value) bool { return outcomeValues.MatchString(value.Text) }

func isRelease(f *field.Field) bool {
	return f.Name == "version" || f.Name == "system_prompt" || isAttribute(f) && releaseWords.MatchString(wordsOf(f.Key))
}

// isSetting reports whether a field is something that the team chooses for a call.
func isSetting(f *field.Field) bool {
	words := wordsOf(f.Key)
	return f.Name == "model" || f.Name == "provider" || isAttribute(f) && (settingWords.MatchString(words) || requestWords.MatchString(words))
}

// restatesStep reports whether a field only says which tool or step a span is, as tool_name does.
func restatesStep(f *field.Field) bool {
	return isAttribute(f) && stepWords.MatchString(wordsOf(f.Key))
}

// measures reports whether the question's figure is one of a field.
func (c *comparison) measures(f *field.Field) bool {
	return c.decomposes() && c.Measure != nil && sameFact(f, c.Measure.Field)
}

// candidateFields returns those of the fields that the question allows, in order of preference.
func (c *comparison) candidateFields(fields []*field.Field) []*field.Field {
	fields = slices.DeleteFunc(fields, func(f *field.Field) bool {
		return !canBeCause(f) || c.Exclude != nil && c.Exclude(f) || c.measures(f) || c.problem != nil && c.problem.rulesOut(f)
	})
	slices.SortFunc(fields, func(a, b *field.Field) int {
		return cmp.Or(rank(a)-rank(b), len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
	return fields
}

// isGiven reports whether a field is in the conditions that tell the sides apart.
func (c *comparison) isGiven(f *field.Field) bool {
	if c.problem != nil || c.Baseline != nil && c.Baseline.Where == c.Selection.Where {
		return false
	}
	named := c.Selection.Where.Fields()
	if c.Baseline != nil {
		named = append(named, c.Baseline.Where.Fields()...)
	}
	return slices.ContainsFunc(named, func(other *field.Field) bool { return sameFact(f, other) })
}

// isStratum reports whether rows with different values of a field are never compared with each
// other. Those are different workflows and steps, and for a cost different models.
func (c *comparison) isStratum(f *field.Field) bool {
	switch f.Name {
	case "workflow_name":
		return true
	case "span_name":
		return c.Selection.Level == column.Spans
	case "model":
		return c.decomposes() && c.Measure != nil && strings.HasSuffix(c.Measure.Field.Name, "cost_usd")
	}
	return false
}
