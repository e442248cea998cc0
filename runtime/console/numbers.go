package console

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// placeholder is shown for a missing value.
const placeholder = "–"

// orPlaceholder adapts a number formatter to any JSON value. A value that is not a number is
// shown as the placeholder.
func orPlaceholder(format func(float64) string) func(any) string {
	return func(value any) string {
		if n, ok := value.(float64); ok {
			return format(n)
		}
		return placeholder
	}
}

func formatCount(n float64) string { return humanize.Commaf(math.Round(n)) }

func formatMillis(ms float64) string {
	switch {
	case ms < 10:
		return humanize.FtoaWithDigits(ms, 1) + " ms"
	case ms < 1000:
		return formatCount(ms) + " ms"
	case ms < 120_000:
		return fmt.Sprintf("%.1f s", ms/1000)
	}
	return formatCount(ms/60_000) + " min"
}

// formatNumber shows at least three significant digits, and no exponent.
func formatNumber(n float64) string {
	if n == 0 || math.Abs(n) >= 100 {
		return formatCount(n)
	}
	text := strconv.FormatFloat(n, 'f', 2-int(math.Floor(math.Log10(math.Abs(n)))), 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func formatUSD(dollars float64) string {
	if text := formatNumber(dollars); dollars > 0 && dollars < 0.09995 {
		return "$" + text
	}
	return "$" + humanize.FormatFloat("#,###.##", dollars)
}

// formatCost formats dollars with the number of unpriced calls that they leave out. An unknown
// cost is not shown as zero.
func formatCost(dollars, unpriced any) string {
	calls := field[float64](unpriced)
	switch {
	case calls == 0:
		return orPlaceholder(formatUSD)(dollars)
	case field[float64](dollars) == 0:
		return formatCount(calls) + " unpriced"
	}
	return orPlaceholder(formatUSD)(dollars) + " and " + formatCount(calls) + " unpriced"
}

func formatPercent(share float64) string {
	if share > 0 && share < 0.001 {
		return formatNumber(share*100) + "%"
	}
	return humanize.FtoaWithDigits(math.Round(share*1000)/10, 1) + "%"
}

// units has the formatter of each kind of figure.
var units = map[string]func(float64) string{
	"count": formatCount, "number": formatNumber, "millis": formatMillis, "usd": formatUSD, "percent": formatPercent,
	"time": func(millis float64) string { return time.UnixMilli(int64(millis)).UTC().Format(timeLayout) },
}

// formatIn formats a JSON value in one of the units.
func formatIn(unit string, value any) string { return orPlaceholder(units[unit])(value) }

// formatSigned formats a difference in one of the units.
func formatSigned(unit string, value any) string {
	if n := field[float64](value); n < 0 {
		return "−" + units[unit](-n)
	}
	return "+" + formatIn(unit, value)
}

// unitOf returns the unit of a measure of aggregate, going by the name of its field.
func unitOf(measure string) string {
	function, name, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(measure), ")"), "(")
	switch {
	case function == "count" || function == "distinct":
		return "count"
	case strings.HasSuffix(function, "_rate"), function == "avg" && (strings.HasPrefix(name, "has_") || strings.HasSuffix(name, "_share")):
		return "percent"
	case name == "start_ms" || name == "trace_start_ms":
		return "time"
	case strings.HasSuffix(name, "_ms"):
		return "millis"
	case strings.HasSuffix(name, "_usd"):
		return "usd"
	}
	return "number"
}

// counted returns a number with its noun, such as "1 trace" or "25 traces".
func counted(number any, noun string) string {
	if field[float64](number) == 1 {
		return "1 " + noun
	}
	return formatIn("count", number) + " " + noun + "s"
}
