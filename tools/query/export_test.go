package query

import "testing"

// LimitText lowers the bounds on the text that is read from traces, until the test ends.
func LimitText(t *testing.T, bytes int) {
	condition, column := maxConditionText, maxColumnText
	maxConditionText, maxColumnText = bytes, bytes
	t.Cleanup(func() { maxConditionText, maxColumnText = condition, column })
}
