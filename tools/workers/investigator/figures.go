package investigator

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workers/investigator/playbook"
)

// formatNumber writes a number to some significant digits, but keeps all those before the point.
func formatNumber(value float64, digits int) string {
	if value == 0 {
		return "0"
	}
	decimals := min(max(digits-1-int(math.Floor(math.Log10(math.Abs(value)))), 0), 9)
	text := strconv.FormatFloat(value, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// formatShare writes a share as a percentage. Only a share of 1 is written as 100%.
func formatShare(share float64) string {
	if share >= 0.995 && share < 1 {
		return "over 99%"
	}
	return formatNumber(100*share, 2) + "%"
}

func formatDollars(dollars float64) string {
	if dollars >= 0.1 {
		return fmt.Sprintf("$%.2f", dollars)
	}
	return "$" + formatNumber(dollars, 3)
}

func formatMillis(millis float64) string {
	if millis >= 1000 {
		return formatNumber(millis/1000, 2) + " s"
	}
	return formatNumber(millis, 2) + " ms"
}

func formatFigure(value float64, unit playbook.Unit) string {
	switch unit {
	case playbook.Dollars:
		return formatDollars(value)
	case playbook.Milliseconds:
		return formatMillis(value)
	case playbook.Share:
		return formatShare(value)
	default:
		return formatNumber(value, 3)
	}
}

func formatTime(t wire.Time) string { return t.Go().UTC().Format("2006-01-02 15:04 UTC") }

// formatCount writes a count with its noun, such as "1 trace" or "2 traces".
func formatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func roundToHundredths(value float64) float64 { return math.Round(100*value) / 100 }

// describeSignal words a signal as a clause, such as "the cost per trace rose from $1.00 to
// $2.00". subject is the signal's, as it is shown.
func describeSignal(s changes.Signal, subject string) string {
	kind, verb := playbook.ForChange(s.Kind), "rose"
	if s.After < s.Before {
		verb = "fell"
	}
	return fmt.Sprintf("%s %s from %s to %s", strings.ReplaceAll(kind.Figure, "{subject}", subject), verb, formatFigure(s.Before, kind.Unit), formatFigure(s.After, kind.Unit))
}

// joinSentences joins the parts that are not empty.
func joinSentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// joinList writes items as "a, b and c", with the given conjunction.
func joinList(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

// capitalize starts a text of the server's own with a capital letter.
func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
