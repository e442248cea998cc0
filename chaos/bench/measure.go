// Package bench takes measures of Callboard and its peers in interleaved
// rounds, and reports their medians. What is measured belongs to the suites in
// its sub-packages. It may import chaos/process and protocol.
package bench

import (
	"context"
	"fmt"
	"io"
)

// Callboard is the name of the subject that is compared with the others.
const Callboard = "callboard"

// A Goal is a measure's unit and target. A zero Ratio or Ceiling sets no target.
type Goal struct {
	Unit          string `json:"unit"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// Ratio is how many times better than its best peer Callboard should be.
	Ratio float64 `json:"target_ratio,omitzero"`
	// Ceiling is the most that Callboard's value should be.
	Ceiling float64 `json:"target_ceiling,omitzero"`
}

// A Measure is one benchmark. It is taken in the same way of each of its subjects, the servers that
// are compared.
type Measure struct {
	Name string
	Goal
	Subjects []string
	// Once limits the measure to one round, because a sample cannot be taken again.
	Once bool
	// Take runs one round on one subject.
	Take func(ctx context.Context, subject string) (Sample, error)
	// Sweep, if set, times many operations at once. All other fields but Name are then ignored.
	Sweep func(context.Context) ([]Timing, error)
}

// A Sample is the result of one round. Only a measure of speed has more than a Value.
type Sample struct {
	Value float64 `json:"value"`
	// P50, P99 and the server's CPU time are microseconds for one operation.
	P50 float64 `json:"p50_us,omitzero"`
	P99 float64 `json:"p99_us,omitzero"`
	CPU float64 `json:"server_cpu_us,omitzero"`
	// ServerBusy and GeneratorBusy are CPU time over elapsed time. A server
	// well under 1 was not the bottleneck, and its Value understates it.
	ServerBusy    float64 `json:"server_busy,omitzero"`
	GeneratorBusy float64 `json:"generator_busy,omitzero"`
}

// Run takes a sample of each subject in each round. The order of the subjects rotates, so that a
// machine's drift affects all alike.
func (m Measure) Run(ctx context.Context, rounds int, progress io.Writer) (Result, error) {
	if m.Sweep != nil {
		timings, err := m.Sweep(ctx)
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w", m.Name, err)
		}
		return Result{Name: m.Name, Met: true, Timings: timings}, nil
	}
	if m.Once {
		rounds = 1
	}
	results := make([]SubjectResult, len(m.Subjects))
	for round := range rounds {
		for turn := range m.Subjects {
			index := (round + turn) % len(m.Subjects)
			subject := m.Subjects[index]
			sample, err := m.Take(ctx, subject)
			if err != nil {
				return Result{}, fmt.Errorf("%s on %s: %w", m.Name, subject, err)
			}
			fmt.Fprintf(progress, "%s, round %d of %d: %s %s %s\n", m.Name, round+1, rounds, subject, formatNumber(sample.Value), m.Unit)
			results[index].Subject = subject
			results[index].Rounds = append(results[index].Rounds, sample)
		}
	}
	return newResult(m.Name, m.Goal, results), nil
}
