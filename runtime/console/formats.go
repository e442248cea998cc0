package console

import (
	"fmt"
	"html/template"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/callboard/callboard/protocol/wire"
)

const absent = "–"

// formats are the templates' functions. They take values as JSON gives them, so null too.
var formats = template.FuncMap{
	"count": figure(count), "millis": figure(millis), "cost": cost, "percent": figure(percent),
	"bytes": figure(func(n float64) string { return humanize.IBytes(uint64(n)) }),
	"ago":   ago, "when": when, "json": indented, "markdown": markdown, "share": share, "plot": plot, "plotCost": plotCost, "coded": coded,
	"words": func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	"short": func(id any) string { return wire.Clip(fmt.Sprint(id), 8) },
	"list":  func(items ...any) []any { return items },
	"depth": func(depth float64) int { return int(min(depth, 10)) },
}

func figure(format func(float64) string) func(any) string {
	return func(value any) string {
		if n, ok := value.(float64); ok {
			return format(n)
		}
		return absent
	}
}

func count(n float64) string { return humanize.Commaf(math.Round(n)) }

func millis(ms float64) string {
	switch {
	case ms < 10:
		return humanize.FtoaWithDigits(ms, 1) + " ms"
	case ms < 1000:
		return count(ms) + " ms"
	case ms < 120_000:
		return fmt.Sprintf("%.1f s", ms/1000)
	}
	return count(ms/60_000) + " min"
}

func usd(dollars float64) string {
	if dollars > 0 && dollars < 0.1 {
		return fmt.Sprintf("$%.4f", dollars)
	}
	return "$" + humanize.FormatFloat("#,###.##", dollars)
}

// cost shows dollars with the count of calls that they leave out. An unknown cost is not shown as zero.
func cost(dollars, unpriced any) string {
	calls := field[float64](unpriced)
	switch {
	case calls == 0:
		return figure(usd)(dollars)
	case field[float64](dollars) == 0:
		return count(calls) + " unpriced"
	}
	return figure(usd)(dollars) + " and " + count(calls) + " unpriced"
}

func percent(share float64) string {
	return humanize.FtoaWithDigits(math.Round(share*1000)/10, 1) + "%"
}

// share gives a part as a percentage of a whole, for an SVG length.
func share(part, whole any) string {
	n, _ := part.(float64)
	of, _ := whole.(float64)
	if of <= 0 {
		return "0%"
	}
	return fmt.Sprintf("%.2f%%", 100*min(n/of, 1))
}

// codeMarks finds a name or a quotation in a fix's title. The label on a quotation is a warning to agents.
var codeMarks = regexp.MustCompile("\"`([^`]*)`\" \\(quoted\\)|`([^`]*)`")

// phrase is plain text and the code that follows it, for the template "coded".
type phrase struct{ Text, Code string }

// coded splits a line at its code marks. Unlike Markdown it makes no link, so it may stand inside one.
func coded(value any) (phrases []phrase) {
	line := field[string](value)
	for {
		at := codeMarks.FindStringSubmatchIndex(line)
		if at == nil {
			return append(phrases, phrase{Text: line})
		}
		phrases = append(phrases, phrase{line[:at[0]], string(codeMarks.ExpandString(nil, "$1$2", line, at))})
		line = line[at[1]:]
	}
}

func timeOf(value any) (time.Time, bool) {
	text, _ := value.(string)
	at, err := wire.ParseTime(text)
	return at.Go(), err == nil
}

func ago(value any) string {
	if at, ok := timeOf(value); ok {
		return humanize.Time(at)
	}
	return absent
}

func when(value any) string {
	if at, ok := timeOf(value); ok {
		return at.Format("2 Jan 2006, 15:04:05 UTC")
	}
	return absent
}

// indented lays out a value, or a text that holds JSON. Any other text stays as it is.
func indented(value any) string {
	text, isText := value.(string)
	raw := wire.Raw(text)
	if !isText {
		raw, _ = wire.Marshal(value) // It was read from JSON.
	}
	if kind := raw.Kind(); isText && kind != '{' && kind != '[' || raw.Indent(jsontext.WithIndent("  ")) != nil {
		return text
	}
	return string(raw)
}
