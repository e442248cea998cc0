// Package report holds what a soak found, and writes it as JSON and as one HTML
// page. Of the project it imports only checks and protocol.
package report

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"os"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/protocol/wire"
)

// A Report is the result of one soak. Times are in seconds from the start of the run.
type Report struct {
	Seed uint64 `json:"seed"`
	// Nodes is how many servers the run began with.
	Nodes   int     `json:"nodes"`
	Seconds float64 `json:"seconds"`
	// Failure is empty if the run finished and every guarantee held.
	Failure string `json:"failure"`
	// Observations counts how many observations were checked for each guarantee.
	Observations map[checks.Guarantee]int `json:"judged"`
	// Outcomes counts the requests by how they ended.
	Outcomes map[checks.Outcome]int `json:"answers"`
	// OutageSeconds is how long the server could not work, because of faults or stalls of the machine.
	OutageSeconds float64   `json:"halted_seconds"`
	IdleUsage     IdleUsage `json:"rest"`
	// Failovers are how long a cluster took to serve every shard, each time that it lost a node.
	Failovers []float64 `json:"failovers"`
	Disk      Disk      `json:"disk"`
	Erasures  []Erasure `json:"erasures"`
	Faults    []Fault   `json:"faults"`
	Samples   []Sample  `json:"samples"`
	// Logs has each node's log and goroutines, if the run failed.
	Logs []string `json:"-"`
}

// IdleUsage is the idle servers' resource usage before and after the final phase.
type IdleUsage struct {
	Before checks.ResourceUsage `json:"before"`
	After  checks.ResourceUsage `json:"after"`
}

// A Fault records one injection: what it was, on which node, and when.
type Fault struct {
	Name string `json:"name"`
	// Group names the set of faults that never overlap with this one.
	Group string  `json:"lane"`
	Node  int     `json:"node"`
	From  float64 `json:"from"`
	To    float64 `json:"to"`
}

// A Sample is the throughput, latency and memory since the previous sample.
type Sample struct {
	At float64 `json:"at"`
	// PerSecond counts the requests that succeeded, and the percentiles are of those.
	PerSecond float64 `json:"per_second"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
	// Resident is the servers' memory as last seen, in MiB.
	Resident float64 `json:"resident_mib"`
}

// FaultCounts returns how often each fault was injected, by name.
func (r *Report) FaultCounts() map[string]int {
	counts := map[string]int{}
	for _, fault := range r.Faults {
		counts[fault.Name]++
	}
	return counts
}

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// Write makes the files stem.json and stem.html, and stem-n1.log and so on for any Logs.
func (r *Report) Write(stem string) error {
	encoded, err := wire.Marshal(r)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := page.Execute(&html, r); err != nil {
		return err
	}
	for n, log := range r.Logs {
		err = errors.Join(err, os.WriteFile(fmt.Sprintf("%s-n%d.log", stem, n+1), []byte(log), 0o644))
	}
	return errors.Join(err, os.WriteFile(stem+".json", encoded, 0o644), os.WriteFile(stem+".html", html.Bytes(), 0o644))
}
