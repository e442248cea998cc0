package render

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestOutline(t *testing.T) {
	got := Outline(gjson.Parse(`{"total":2,"tags":["a","b"],"next":null,"text":"one\ntwo",
		"rows":[{"id":1,"name":"ab"},{"id":22,"name":""}],"mixed":[{"a":{"b":1},"c":2},3]}`))
	want := `total: 2
tags:  a, b
next:  -
text:
  | one
  | two
rows:
  ID  NAME
  1   ab
  22  -
mixed:
  - a:
      b: 1
    c: 2
  - 3
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTextCannotCommandTheTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a[\\\"\x1b\a\r\n\t\x7f\u009b\u202e界"))).Draw(t, "text")
		encoded, _ := json.Marshal(map[string]any{"text": text, "rows": []any{map[string]any{text: []string{text}}}})
		value := gjson.ParseBytes(encoded)
		for _, shown := range []string{Outline(value), JSON(value), Cell(value)} {
			if strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Fatalf("%q", shown)
			}
		}
		var back struct{ Text string }
		if err := json.Unmarshal([]byte(JSON(value)), &back); err != nil || back.Text != text {
			t.Fatalf("JSON gave back %q: %v", back.Text, err)
		}
	})
}
