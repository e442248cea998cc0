package fixes

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/trace"
)

// editedText is a field that quotes one trace, and goes through edits.
type editedText struct {
	quotations Quotations
	stored     string
}

func marked(text string) string { return "\"`" + text + "`\" (quoted)" }

func newEditedText(quoted string) *editedText {
	e := new(editedText)
	e.stored = "The step `charge` fails with " + e.quotations.Quote(trace.ID{1}, marked(quoted)) + ". No cause is named."
	return e
}

func (e *editedText) edit(typed string) {
	m := newMatcher("The step `charge` fails with. No cause is named.")
	for n, q := range e.quotations.List {
		m.addSource(q, string(e.quotations.Annotations[n].Value), false)
	}
	m.apply([]TextChange{{&e.stored, typed}})
	e.quotations.List = append(e.quotations.List, m.added.List...)
	e.quotations.Annotations = append(e.quotations.Annotations, m.added.Annotations...)
}

// shown returns the text while the trace exists, and after it has gone, with # for each quotation.
func (e *editedText) shown() (before, after string) {
	before, after = e.stored, e.stored
	for n, q := range e.quotations.List {
		before = strings.ReplaceAll(before, q.Marker, string(e.quotations.Annotations[n].Value))
		after = strings.ReplaceAll(after, q.Marker, "#")
	}
	return before, after
}

func TestWhatIsLeftOfAnEditOnceItsTraceHasGone(t *testing.T) {
	const maria = "no account for Maria Gonzalez of Elm Street"
	for _, c := range []struct{ quoted, typed, left string }{
		{maria, marked(maria) + " and " + marked(maria), "# and #"},
		{maria, "See " + marked("no account for\r\nMaria Gonzales of Oak Street") + ".", "See #."},
		{maria, "See " + marked("no account…") + ".", "See #."},
		{maria, `See "` + maria + `" (quoted).`, "See #."},
		{maria, "> no account for Maria\n> Gonzalez of Elm Street\n\nOurs.", "> #\n\nOurs."},
		{maria, strings.ToUpper(maria), "#"},
		{maria, "It is maria gonzalez again", "It is # again"},
		{maria, "account named Maria Lopez of Elm Street", "# named # Lopez #"},
		{maria, "The step fails with gonzalez", "The step fails with #"},
		{maria, marked(maria) + " Ask Gonzalez.", "# Ask #."},
		{maria, marked(maria) + " There is no account for guests, on any street.", "# There is no account for guests, on any street."},
		{maria, "The account service is down.", "The account service is down."},
		{maria, "I said " + marked("try again") + ".", "I said " + marked("try again") + "."},
		{"rate limit exceeded for key", marked("rate limit exceeded for key") + " Raise the rate limit.", "# Raise the rate limit."},
		{"Internal Server Error", "The server is down.", "The server is down."},
		{"card 4111111111111111 declined", "Block 4111111111111111 now", "Block # now"},
		{"maria", "It is maria.", "It is #."},
		{"找不到王小明的账户", "请联系王小明。", "请联系#。"},
	} {
		e := newEditedText(c.quoted)
		for range 2 { // Saving the same text again changes nothing.
			e.edit(c.typed)
			if before, after := e.shown(); before != c.typed || after != c.left {
				t.Errorf("%q reads %q, and then %q; want %q", c.typed, before, after, c.left)
			}
		}
	}
}

func TestEditsKeepOwnWordsAndNeverStoreNames(t *testing.T) {
	quoted := strings.Fields("declined for Maria Gonzalez at Elm Street with card 4111111111111111")
	private := []string{"Maria", "Gonzalez", "Elm", "Street", "4111111111111111"}
	own := []string{"Confirmed.", "retry", "Bob", "größer", "`ledger`"}
	rapid.Check(t, func(t *rapid.T) {
		e := newEditedText(strings.Join(quoted, " "))
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			var parts []string
			for range rapid.IntRange(1, 6).Draw(t, "parts") {
				from := rapid.IntRange(0, len(quoted)-3).Draw(t, "from")
				to := rapid.IntRange(from+3, len(quoted)).Draw(t, "to")
				piece := strings.Join(quoted[from:to], rapid.SampledFrom([]string{" ", "\r\n", "\n> ", "  "}).Draw(t, "space"))
				piece = rapid.SampledFrom([]string{piece, marked(piece), `"` + piece + `"`, "**" + piece + "**"}).Draw(t, "piece")
				parts = append(parts, rapid.SampledFrom(own).Draw(t, "own"), piece)
			}
			typed := strings.Join(parts, " ")
			e.edit(typed)
			before, after := e.shown()
			if before != typed {
				t.Fatalf("%q reads %q", typed, before)
			}
			for _, word := range private {
				if strings.Contains(after, word) {
					t.Fatalf("%q leaves %q", typed, after)
				}
			}
			for _, word := range own {
				if strings.Count(after, word) != strings.Count(typed, word) {
					t.Fatalf("%q loses %q: %q", typed, word, after)
				}
			}
		}
	})
}
