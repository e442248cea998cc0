package console

import "fmt"

// chart is a bar chart for the template "plot", in a box 100 units square.
type chart struct {
	Title, Tone      string
	Top, First, Last string
	Bars             []bar
}

type bar struct {
	X, Y, Width, Height, Slot float64
	Label                     string
}

var units = map[string]func(float64) string{"count": formatCount, "millis": formatMillis, "usd": formatUSD}

// plot charts one key of a list of points that each have a date.
func plot(title, tone string, points any, key, unit string) chart {
	c, items, top := chart{Title: title, Tone: tone}, field[[]any](points), 0.0
	for _, point := range items {
		top = max(top, field[float64](point, key))
	}
	slot := 100 / float64(max(len(items), 1))
	for n, point := range items {
		value, date, height := field[float64](point, key), dateLabel(point), 0.0
		if value > 0 {
			height = max(100*value/top, 1)
		}
		c.Bars = append(c.Bars, bar{slot * (float64(n) + 0.12), 100 - height, slot * 0.76, height, slot, fmt.Sprintf("%s: %s", date, units[unit](value))})
		c.Last = date
		if n == 0 {
			c.First = date
		}
	}
	c.Top = units[unit](top)
	return c
}

// plotCost charts the cost of a time series, and says how many calls each figure leaves out.
func plotCost(points any) chart {
	c, unpriced, peak := plot("Cost", "", points, "totalCostUsd", "usd"), 0.0, 0.0
	for n, point := range field[[]any](points) {
		dollars, calls := field[float64](point, "totalCostUsd"), field[float64](point, "unpricedLlmCalls")
		c.Bars[n].Label = dateLabel(point) + ": " + formatCost(dollars, calls)
		unpriced, peak = unpriced+calls, max(peak, dollars)
	}
	if unpriced > 0 {
		c.Title = "Cost, without " + formatCount(unpriced) + " unpriced"
		if peak == 0 {
			c.Top = "unknown"
		}
	}
	return c
}

func dateLabel(point any) string {
	date := field[string](point, "date")
	at, _ := timeOf(date)
	if len(date) > len("2006-01-02") {
		return at.Format("2 Jan 15:04")
	}
	return at.Format("2 Jan")
}
