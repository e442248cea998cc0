package bench

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A Report is the results of a run, with the machine that gave them.
type Report struct {
	Machine string   `json:"machine"`
	Rounds  int      `json:"rounds"`
	Results []Result `json:"results"`
}

// Machine describes the processor and the Go release.
func Machine() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", fmt.Errorf("benchmarks need Linux: %w", err)
	}
	processors, err := proc.CPUInfo()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, %d cores, %s", cmp.Or(processors[0].ModelName, runtime.GOARCH), runtime.NumCPU(), runtime.Version()), nil
}

// Markdown formats the report as a table with a row for each subject of each measure, and another
// table for the sweeps.
func (r Report) Markdown() string {
	var out strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | ")) }
	fmt.Fprintf(&out, "%s. Rounds: %d.\n", r.Machine, r.Rounds)
	if slices.ContainsFunc(r.Results, func(result Result) bool { return result.Subjects != nil }) {
		out.WriteByte('\n')
		r.writeResults(row)
	}
	var timings []Timing
	for _, result := range r.Results {
		timings = append(timings, result.Timings...)
	}
	if timings != nil {
		out.WriteByte('\n')
		writeTimings(row, timings)
	}
	return out.String()
}

func (r Report) writeResults(row func(cells ...string)) {
	row("Measure", "Server", "Median", "Range", "p50 µs", "p99 µs", "CPU µs", "Busy: server, generator", "Ratio", "Target")
	row("---", "---", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "---")
	for _, result := range r.Results {
		own := max(0, slices.IndexFunc(result.Subjects, func(s SubjectResult) bool { return s.Subject == Callboard }))
		for i, subject := range result.Subjects {
			var name, advantage, target string
			if i == own {
				name, advantage, target = result.Name+" ("+result.Unit+")", formatRatio(result.Advantage), result.target()
			}
			row(slices.Concat([]string{name, subject.Subject}, subject.cells(), []string{advantage, target})...)
		}
	}
}

func (s SubjectResult) cells() []string {
	byValue := func(a, b Sample) int { return cmp.Compare(a.Value, b.Value) }
	spread := formatNumber(slices.MinFunc(s.Rounds, byValue).Value) + " to " + formatNumber(slices.MaxFunc(s.Rounds, byValue).Value)
	median := s.Median
	if median.P50 == 0 {
		return []string{formatNumber(median.Value), spread, "", "", "", ""}
	}
	busy := fmt.Sprintf("%.0f%%, %.0f%%", 100*median.ServerBusy, 100*median.GeneratorBusy)
	return []string{formatNumber(median.Value), spread, formatNumber(median.P50), formatNumber(median.P99), formatNumber(median.CPU), busy}
}

func (r Result) target() string {
	verdict := ": missed"
	if r.Met {
		verdict = ": met"
	}
	switch {
	case r.Ratio > 0:
		return formatRatio(r.Ratio) + verdict
	case r.Ceiling > 0:
		return "at most " + formatNumber(r.Ceiling) + verdict
	}
	return ""
}

func formatRatio(ratio float64) string {
	switch {
	case ratio == 0:
		return ""
	case ratio < 1:
		return fmt.Sprintf("%.2fx", ratio)
	}
	return fmt.Sprintf("%.1fx", ratio)
}

var english = message.NewPrinter(language.English)

func formatNumber(value float64) string {
	if value < 100 {
		return english.Sprintf("%.1f", value)
	}
	return english.Sprintf("%.0f", value)
}
