package investigator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/fixes"
)

// maxListedValues is how many values of one condition are named.
const maxListedValues = 4

var fieldNouns = map[string]string{
	"version": "the release", "model": "the model", "provider": "the provider", "system_prompt": "the system prompt",
	"environment": "the environment", "user_id": "the user", "session_id": "the session", "tag": "a tag", "framework": "the framework",
	"tool_name": "a tool", "finish_reason": "the finish reason",
}

var operatorVerbs = map[string]string{
	"": "is", "=": "is", "in": "is", "!=": "is not", "not_in": "is not", "contains": "contains", "not_contains": "does not contain",
	">": "is above", ">=": "is at least", "<": "is below", "<=": "is at most", "is_empty": "is missing", "is_not_empty": "is set",
}

// isShown reports whether a field's text may be in a fix without being a quotation.
func isShown(field, text string) bool { return fixes.Conceal(field, text) == text }

// isPlain reports whether a whole condition may be in a fix without quotations.
func isPlain(c fixes.Condition) bool {
	return fixes.IsSafeName(fieldKey(c.Field)) && !slices.ContainsFunc(valuesOf(c), func(value any) bool {
		text, isText := value.(string)
		return isText && !isShown(c.Field, text)
	})
}

// valuesOf returns a condition's values, of which there may be none, one or a list.
func valuesOf(c fixes.Condition) (values []any) {
	switch value := c.Value.(type) {
	case nil:
	case []any:
		return value
	case []string:
		for _, text := range value {
			values = append(values, text)
		}
	default:
		values = append(values, value)
	}
	return values
}

// fieldKey returns the part of a field's name that the sender chose, or else the whole name.
func fieldKey(field string) string {
	_, key, _ := strings.Cut(field, ".")
	return cmp.Or(key, field)
}

// describeField words a field as a noun phrase, which has no quotations.
func describeField(field string) string {
	if strings.HasPrefix(field, "arguments.") {
		return "the argument " + safeNameOr(fieldKey(field), "named in the causes")
	}
	return cmp.Or(fieldNouns[field], safeNameOr(fieldKey(field), "the attribute named in the causes"))
}

// describeCondition words a condition as a clause. hidden gives what stands for a text that may
// not be shown as it is.
func describeCondition(c fixes.Condition, hidden func(fieldValue) string) string {
	var values []string
	for _, value := range valuesOf(c) {
		switch text, isText := value.(string); {
		case value == nil:
			values = append(values, "missing")
		case !isText:
			values = append(values, formatScalar(value))
		case isShown(c.Field, text):
			values = append(values, safeNameOr(text, "empty"))
		default:
			values = append(values, hidden(fieldValue{c.Field, text}))
		}
	}
	if len(values) > maxListedValues {
		values = append(values[:maxListedValues-1], fmt.Sprintf("one of %d others", len(values)-maxListedValues+1))
	}
	if c.Field == "tool_name" && (c.Operator == "" || c.Operator == "in") {
		return joinList(values, "or") + " is called"
	}
	return joinSentences(describeField(c.Field), operatorVerbs[c.Operator], joinList(slices.Compact(values), "or"))
}

// describeConditions words conditions for the body of a fix, as a clause that can follow "when".
func (r *report) describeConditions(conditions ...fixes.Condition) string {
	var clauses []string
	for _, c := range conditions {
		clauses = append(clauses, describeCondition(c, func(value fieldValue) string {
			if source, ok := r.sources[value]; ok {
				return r.quote(source, value.text)
			}
			return "a certain value"
		}))
	}
	return joinList(clauses, "and")
}

// titleConditions words conditions as the end of a title, which has no quotations.
func titleConditions(conditions []fixes.Condition) string {
	var shown, hidden []string
	for _, c := range conditions {
		switch {
		case isPlain(c):
			shown = append(shown, describeCondition(c, nil))
		case c.Field == "user_id" && c.Operator == "":
			hidden = append(hidden, "one user")
		case c.Field == "tag" && c.Operator == "":
			hidden = append(hidden, "one tag")
		case c.Operator == "":
			hidden = append(hidden, "one value of "+describeField(c.Field))
		default:
			hidden = append(hidden, "some values of "+describeField(c.Field))
		}
	}
	var text string
	if hidden != nil {
		text = " for " + joinList(hidden, "and")
	}
	if shown != nil {
		text += " when " + joinList(shown, "and")
	}
	return text
}

// formatScalar writes a number or a boolean in full.
func formatScalar(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
