package console

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/callboard/callboard/protocol/wire"
)

// templateFuncs are the functions that templates may call. They take decoded JSON values,
// including null.
var templateFuncs = template.FuncMap{
	"count": orPlaceholder(formatCount), "millis": orPlaceholder(formatMillis), "cost": formatCost, "percent": orPlaceholder(formatPercent),
	"bytes": orPlaceholder(func(n float64) string { return humanize.IBytes(uint64(n)) }),
	"ago":   formatAgo, "when": formatTime, "json": indentJSON, "share": svgPercent, "coded": splitCodeSpans,
	"words": func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	"short": func(id any) string { return wire.Clip(fmt.Sprint(id), 8) },
	"text":  textOf, "readable": func(value any) string { return readable(textOf(value)) }, "in": formatIn, "signed": formatSigned, "counted": counted,
	"rule": describeRule, "conditionRows": conditionRows, "status": statusWords, "labels": labelsOf,
	"list":  func(items ...any) []any { return items },
	"depth": func(depth float64) int { return int(min(depth, 10)) },
}

// svgPercent gives a part as a percentage of a whole, for an SVG length.
func svgPercent(part, whole any) string {
	n, of := field[float64](part), field[float64](whole)
	if of <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.2f%%", 100*min(n/of, 1))
}

// codeSpanPattern finds a name or a quotation in a fix's title. The label on a quotation is a warning to agents.
var codeSpanPattern = regexp.MustCompile("\"`([^`]*)`\" \\(quoted\\)|`([^`]*)`")

// textSegment is plain text and the code span that follows it, for the template "coded".
type textSegment struct{ Text, Code string }

// splitCodeSpans splits a line into text and code spans. Unlike Markdown it makes no link, so
// the result may stand inside one.
func splitCodeSpans(value any) (segments []textSegment) {
	line := field[string](value)
	for {
		at := codeSpanPattern.FindStringSubmatchIndex(line)
		if at == nil {
			return append(segments, textSegment{Text: line})
		}
		segments = append(segments, textSegment{line[:at[0]], string(codeSpanPattern.ExpandString(nil, "$1$2", line, at))})
		line = line[at[1]:]
	}
}

const timeLayout = "2 Jan 2006, 15:04:05 UTC"

func timeOf(value any) (time.Time, bool) {
	at, err := wire.ParseTime(field[string](value))
	return at.Go(), err == nil
}

func formatAgo(value any) string {
	if at, ok := timeOf(value); ok {
		return humanize.Time(at)
	}
	return placeholder
}

func formatTime(value any) string {
	if at, ok := timeOf(value); ok {
		return at.Format(timeLayout)
	}
	return placeholder
}

// indentJSON lays out a value, or a text that holds JSON. Any other text stays as it is.
func indentJSON(value any) string {
	text, isText := value.(string)
	raw := wire.Raw(text)
	if !isText {
		raw, _ = wire.Marshal(value) // It was read from JSON.
	}
	if kind := raw.Kind(); isText && kind != '{' && kind != '[' || raw.Indent(jsontext.WithIndent("  "), jsontext.PreserveRawStrings(false)) != nil {
		return text
	}
	return string(raw)
}
