package trace

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTheQuickCheckRulesOutNoStructuredText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if text := rapid.StringMatching(structuredStart.String()).Draw(t, "text"); !mayBeStructured(text) {
			t.Fatalf("%q was ruled out", text)
		}
	})
}
