package console

import (
	"slices"
	"strings"
	"testing"
)

func TestMarkdownFormatsTextButRunsAndLoadsNothing(t *testing.T) {
	for source, want := range map[string]string{
		"**Raise** `limit`":                        "<p><strong>Raise</strong> <code>limit</code></p>",
		"[docs](https://example.com/a)":            `<p><a href="https://example.com/a">docs</a></p>`,
		"See `0123456789abcdef0123456789abcdef`":   `<p>See <code><a href="/p/traces/0123456789abcdef0123456789abcdef">0123456789abcdef0123456789abcdef</a></code></p>`,
		"[a](/x/0123456789abcdef0123456789abcdef)": `<p><a href="/x/0123456789abcdef0123456789abcdef">a</a></p>`,
		"<script>run()</script>":                   "<p>&lt;script&gt;run()&lt;/script&gt;</p>",
		"a <img src=x onerror=run()> b":            "<p>a &lt;img src=x onerror=run()&gt; b</p>",
		"![a <b>](https://example.com/p)":          "<p>a &lt;b&gt;</p>",
		"[a](javascript:run())":                    `<p><a href="">a</a></p>`,
		"[a](JaVaScRiPt&colon;run())":              `<p><a href="">a</a></p>`,
		"[a](data:text/html,x)":                    `<p><a href="">a</a></p>`,
		"```\"><b>\n</code><script>\n```\n":        "<pre><code class=\"language-&quot;&gt;&lt;b&gt;\">&lt;/code&gt;&lt;script&gt;\n</code></pre>",
	} {
		if got, err := (&pageRequest{Base: "/p"}).Markdown(source); err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q gives %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestATitleIsSplitAtItsCodeMarks(t *testing.T) {
	got := splitCodeSpans("`pay` fails on \"`<b>`\" (quoted), ` alone")
	if want := []textSegment{{"", "pay"}, {" fails on ", "<b>"}, {", ` alone", ""}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
