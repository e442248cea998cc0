package bench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Timing is one operation's median time on an input, in a small project and in a
// ten times larger one. Each is in milliseconds, for each way of sending it.
type Timing struct {
	Operation string             `json:"operation"`
	Variant   string             `json:"variant,omitzero"`
	Input     string             `json:"input"`
	Small     map[string]float64 `json:"small_ms"`
	Large     map[string]float64 `json:"large_ms"`
}

// writeTimings gives each operation a row, for the variant and input on which it is slowest.
func writeTimings(row func(cells ...string), timings []Timing) {
	slices.SortStableFunc(timings, func(a, b Timing) int { return cmp.Compare(medianTime(b.Large), medianTime(a.Large)) })
	row("Operation", "Slowest on", "Small ms", "Large ms", "Growth", "Range of transports", "Best input ms")
	row("---", "---", "--:", "--:", "--:", "--:", "--:")
	best := map[[2]string]float64{}
	for _, t := range timings {
		best[[2]string{t.Operation, t.Variant}] = medianTime(t.Large)
	}
	shown := map[string]bool{}
	for _, t := range timings {
		if shown[t.Operation] {
			continue
		}
		shown[t.Operation] = true
		small, large, spread := medianTime(t.Small), medianTime(t.Large), ""
		if ways := sortedTimes(t.Large); len(ways) > 1 {
			spread = formatMillis(ways[0]) + " to " + formatMillis(ways[len(ways)-1])
		}
		row("`"+t.Operation+"`", strings.TrimSuffix(t.Input+", "+t.Variant, ", "), formatMillis(small), formatMillis(large),
			fmt.Sprintf("%.1fx", large/small), spread, formatMillis(best[[2]string{t.Operation, t.Variant}]))
	}
}

func sortedTimes(byWay map[string]float64) []float64 { return slices.Sorted(maps.Values(byWay)) }

func medianTime(byWay map[string]float64) float64 { return median(sortedTimes(byWay)) }

func formatMillis(value float64) string {
	if value < 1 {
		return fmt.Sprintf("%.2f", value)
	}
	return formatNumber(value)
}
