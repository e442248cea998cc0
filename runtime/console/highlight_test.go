package console

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzMark checks that highlighting loses and adds no text, and never splits a character.
func FuzzMark(f *testing.F) {
	f.Add(`{"city":"\u7533\ud83d\ude00 \\u0022"} refundOrder failed, İstanbul`, "refund orders 申", `\u7533`)
	f.Fuzz(func(t *testing.T, text, query, passage string) {
		if !utf8.ValidString(text) || !utf8.ValidString(passage) { // Both come from a tool's JSON.
			return
		}
		r := &pageRequest{highlighter: newHighlighter(query, []any{passage})}
		var joined strings.Builder
		for _, part := range r.Mark(text) {
			if !utf8.ValidString(part.Text) || !utf8.ValidString(part.Marked) {
				t.Fatalf("a character is split in %+q", part)
			}
			joined.WriteString(part.Text + part.Marked)
		}
		if want := readable(text); joined.String() != want {
			t.Fatalf("got %q, want %q", &joined, want)
		}
	})
}
