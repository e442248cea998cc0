package judgments

import (
	"testing"
	"unicode/utf8"

	"github.com/callboard/callboard/protocol/wire"
)

// FuzzImportedEvaluation checks that an accepted entry is within the limits, and can be exported.
func FuzzImportedEvaluation(f *testing.F) {
	for _, entry := range []Entry{{Question: "Right?", Response: &Response{Explanation: "It is."}}, {Question: "Right?", Run: &Run{Status: "failed"}}} {
		text, err := wire.Marshal(entry)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		entry, ok := parseEntry(text)
		if !ok {
			return
		}
		if _, err := wire.Marshal(entry); err != nil || entry.Question == "" || utf8.RuneCountInString(entry.Question) > MaxName {
			t.Fatalf("accepted %+v, which encodes with error %v", entry, err)
		}
	})
}
