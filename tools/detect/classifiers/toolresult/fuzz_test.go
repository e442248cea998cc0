package toolresult

import (
	"testing"
	"unicode/utf8"
)

// FuzzError checks that the error in any result is short, and splits no character.
func FuzzError(f *testing.F) {
	f.Add("mcp__shop__getOrder", `{"id":7}`, `{"content":[{"text":"{\"error\":{\"message\":\"order 7 not found\"}}"}],"isError":true}`)
	f.Add("fetch_page", "", "<html><title>502 Bad Gateway</title></html>")
	f.Add("run", "", "{'success': False, 'detail': 'Error: é timed out'}")
	f.Fuzz(func(t *testing.T, tool, arguments, result string) {
		message := Error(tool, arguments, result)
		if utf8.RuneCountInString(message) > maxMessageBytes || utf8.ValidString(result) && !utf8.ValidString(message) {
			t.Fatalf("got %q", message)
		}
	})
}
