package query

import "testing"

// LimitText lowers the bound on the text that is read from traces, until the test ends.
func LimitText(t *testing.T, bytes int) {
	before := maxTextBytes
	maxTextBytes = bytes
	t.Cleanup(func() { maxTextBytes = before })
}
