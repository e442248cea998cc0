package investigator

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	maxQuotationChars = 160
	maxNameChars      = 80
)

// untrustedTextQuoter is the security boundary between traces and fixes. Anyone may write into a
// trace, and a coding agent will act on the fix, so trace text could carry a prompt injection.
// It may therefore enter a fix in only two ways: as a name or path that is too short and plain
// to be a sentence, or as a quotation that is sanitized and labelled as data.
//
// The fix holds only a marker for each quotation. The text is stored with its trace, and is
// deleted with it.
type untrustedTextQuoter struct {
	quotations fixes.Quotations
}

// sanitize turns untrusted text into one line of at most chars characters, which cannot end a
// code span or a quotation, or open a tag.
func sanitize(text string, chars int) string {
	text = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r == '`' || unicode.Is(unicode.Quotation_Mark, r):
			return '\''
		case r == '<':
			return '‹'
		case !unicode.IsGraphic(r):
			return ' '
		}
		return r
	}, text)), " ")
	if clipped := wire.Clip(text, chars); clipped != text {
		return clipped + "…"
	}
	return text
}

// quote records sanitized text as a quotation from a trace, and returns the marker to put in the
// fix.
func (p *untrustedTextQuoter) quote(from trace.ID, text string) string {
	return p.quotations.Quote(from, "\"`"+cmp.Or(sanitize(text, maxQuotationChars), " ")+"`\" (quoted)")
}

// nameOrQuote returns a safe name in backticks, and quotes one that could be more than a name.
func (p *untrustedTextQuoter) nameOrQuote(from trace.ID, name string) string {
	if !fixes.IsSafeName(name) {
		return p.quote(from, name)
	}
	return safeNameOr(name, "")
}

// safeNameOr returns a safe name in backticks, and otherwise the text instead. It is for the
// recommended action, which must hold no quotations.
func safeNameOr(name, instead string) string {
	if !fixes.IsSafeName(name) {
		return instead
	}
	return "`" + sanitize(name, maxNameChars) + "`"
}

// safeLocation returns file:line, or nil if the file is unknown or is no plain path.
func safeLocation(code trace.Code) *string {
	if code.File == "" || len(code.File) > fixes.MaxPathChars || strings.Contains(code.File, "://") || strings.Count(code.File, " ") > 1 {
		return nil
	}
	for part := range strings.FieldsFuncSeq(code.File, func(r rune) bool { return r == '/' || r == '\\' }) {
		if !fixes.IsSafeName(part) {
			return nil
		}
	}
	if code.Line <= 0 {
		return &code.File
	}
	return new(fmt.Sprintf("%s:%d", code.File, code.Line))
}

// locationOrQuote returns file:line in backticks, quotes a path that is not safe, and returns ""
// if the file is unknown.
func (p *untrustedTextQuoter) locationOrQuote(from trace.ID, code trace.Code) string {
	if at := safeLocation(code); at != nil {
		return "`" + *at + "`"
	}
	if code.File == "" {
		return ""
	}
	return p.quote(from, code.File)
}
