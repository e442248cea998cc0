package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// The area of a plot, in the units of the page's SVG.
const (
	plotWidth  = 1000
	plotHeight = 150
	rowHeight  = 16
	divisions  = 5
)

// A Plot is a chart of some of the samples' values against time.
type Plot struct {
	Title string
	// Lines are the points of SVG polylines.
	Lines  []string
	Levels []Tick
}

// A Tick is a label on an axis.
type Tick struct {
	At    float64
	Label string
}

// A Row shows every injection of one fault on the time axis.
type Row struct {
	Name, Group string
	Y           int
	Bars        []Bar
}

// A Bar is one fault on the time axis.
type Bar struct{ X, Width float64 }

// Plots returns the charts of throughput, latency and memory.
func (r *Report) Plots() []Plot {
	const decades = 5 // From 0.1 ms.
	logarithmic := func(ms float64) float64 { return math.Log10(max(ms, 0.1)*10) / decades }
	latency := Plot{Title: "Latency in ms: median (blue) and 99th percentile (orange)", Lines: []string{
		r.line(func(s Sample) float64 { return logarithmic(s.P50) }),
		r.line(func(s Sample) float64 { return logarithmic(s.P99) }),
	}, Levels: levels(func(share float64) float64 { return math.Pow(10, share*decades) / 10 })}
	return []Plot{
		r.linear("Successful requests a second", func(s Sample) float64 { return s.PerSecond }),
		latency,
		r.linear("Resident memory in MiB", func(s Sample) float64 { return s.Resident }),
	}
}

// linear plots one value of the samples on a linear scale from zero.
func (r *Report) linear(title string, figure func(Sample) float64) Plot {
	const step = 10 * divisions
	top := float64(step)
	for _, sample := range r.Samples {
		top = max(top, math.Ceil(figure(sample)/step)*step)
	}
	line := r.line(func(s Sample) float64 { return figure(s) / top })
	return Plot{title, []string{line}, levels(func(share float64) float64 { return share * top })}
}

// line returns the points of a polyline. share gives each sample's height, from 0 to 1.
func (r *Report) line(share func(Sample) float64) string {
	var points strings.Builder
	for _, sample := range r.Samples {
		fmt.Fprintf(&points, "%.1f,%.1f ", r.x(sample.At), plotHeight*(1-min(share(sample), 1)))
	}
	return points.String()
}

// levels returns the ticks of a vertical axis. value maps a height from 0 to 1 to its label.
func levels(value func(share float64) float64) (ticks []Tick) {
	for n := range divisions + 1 {
		share := float64(n) / divisions
		ticks = append(ticks, Tick{plotHeight * (1 - share), fmt.Sprintf("%.6g", value(share))})
	}
	return ticks
}

// x converts a time to a horizontal position.
func (r *Report) x(seconds float64) float64 { return math.Round(10*plotWidth*seconds/r.Seconds) / 10 }

// Times returns the ticks of the time axis.
func (r *Report) Times() (ticks []Tick) {
	for n := range divisions + 1 {
		seconds := r.Seconds * float64(n) / divisions
		ticks = append(ticks, Tick{r.x(seconds), (time.Duration(seconds) * time.Second).String()})
	}
	return ticks
}

// Rows lays out the faults, one kind to a row.
func (r *Report) Rows() (rows []Row) {
	for n, name := range slices.Sorted(maps.Keys(r.FaultCounts())) {
		row := Row{Name: name, Y: n * rowHeight}
		for _, fault := range r.Faults {
			if fault.Name == name {
				row.Group, row.Bars = fault.Group, append(row.Bars, Bar{r.x(fault.From), max(r.x(fault.To-fault.From), 0.6)})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// RowsHeight is the room that Rows takes.
func (r *Report) RowsHeight() int { return len(r.FaultCounts()) * rowHeight }
