package wire_test

import (
	"slices"
	"testing"

	"github.com/callboard/callboard/protocol/wire"
)

func TestUnescapeDecodesOneLevelAndUnescapeNestedAll(t *testing.T) {
	for _, c := range []struct{ text, once, nested string }{
		{`plain`, `plain`, `plain`},
		{`a\n\"b\"\/`, "a\n\"b\"/", "a\n\"b\"/"},
		{`a\\nb\\\"`, `a\nb\"`, "a\nb\""},
		{`\u00e9 \ud83d\ude00`, "é 😀", "é 😀"},
		{`\ud83d!`, "\uFFFD!", "\uFFFD!"},
		{`C:\dir \u12 \`, `C:\dir \u12 \`, `C:\dir \u12 \`},
	} {
		if got := wire.Unescape(c.text); got != c.once {
			t.Errorf("Unescape(%s) = %q, want %q", c.text, got, c.once)
		}
		if got := wire.UnescapeNested(c.text, nil); got != c.nested {
			t.Errorf("UnescapeNested(%s) = %q, want %q", c.text, got, c.nested)
		}
	}
}

func TestUnescapeNestedReportsWhereEachEscapeEnds(t *testing.T) {
	var got [][2]int
	wire.UnescapeNested(`a\\nb\u00e9c`, func(unescaped, original int) { got = append(got, [2]int{unescaped, original}) })
	if want := [][2]int{{2, 4}, {5, 11}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
