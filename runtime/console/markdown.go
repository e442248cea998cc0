package console

import (
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// markdownConverter renders Markdown. It has no parser for HTML, so markup in the source is
// shown as text.
var markdownConverter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 200), util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400), util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600), util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800), util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
	)),
	goldmark.WithExtensions(extension.Table),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(imagesAsText{}, 0))),
)

// imagesAsText shows an image's description. Fetching it would tell its host who is reading.
type imagesAsText struct{}

func (imagesAsText) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindImage, func(util.BufWriter, []byte, ast.Node, bool) (ast.WalkStatus, error) {
		return ast.WalkContinue, nil
	})
}

// markupOrTraceID matches a link, any other tag, or a trace's id in the text between them.
var markupOrTraceID = regexp.MustCompile(`(?s)<a .*?</a>|<[^>]*>|\b[0-9a-f]{32}\b`)

// Markdown converts Markdown to HTML, in which each trace id is a link. It relies on goldmark to
// escape all text, and to drop links that would run a script.
func (r *pageRequest) Markdown(value any) (template.HTML, error) {
	var out strings.Builder
	err := markdownConverter.Convert([]byte(field[string](value)), &out)
	linked := markupOrTraceID.ReplaceAllStringFunc(out.String(), func(match string) string {
		if match[0] == '<' {
			return match
		}
		return `<a href="` + r.Base + "/traces/" + match + `">` + match + "</a>"
	})
	return template.HTML(linked), err //nolint:gosec // See above.
}
