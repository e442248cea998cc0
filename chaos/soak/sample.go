package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/report"
)

// watchServers takes a sample each second, and shows progress.
func (r *run) watchServers(ctx context.Context) error {
	every := max(5, int(r.Duration.Seconds())/60)
	for n := 1; sleep(ctx, time.Second); n++ {
		if err := r.sample(); err != nil {
			return err
		}
		if n%every == 0 {
			fmt.Fprintln(r.Progress, r.progress())
		}
	}
	return nil
}

// progress formats the latest sample as one line.
func (r *run) progress() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	latest := r.report.Samples[len(r.report.Samples)-1]
	return fmt.Sprintf("%7v of %v: %4.0f requests/s, p99 %4.0f ms, %3.0f MiB, %d faults, %d kills",
		r.now().Round(time.Second), r.Duration, latest.PerSecond, latest.P99, latest.Resident, len(r.report.Faults), r.report.FaultCounts()[KillFaultName])
}

// sample checks the calls that have ended since the last sample, adds their statistics to the report,
// and discards them.
func (r *run) sample() error {
	resident, crash := r.deployment.residentBytes()
	var calls []checks.Call
	r.locked(func() {
		period := r.since(r.lastSampleAt)
		calls, r.calls, r.lastSampleAt = r.calls, nil, period.To
		sample := summarizeCalls(calls, period)
		sample.Resident = float64(resident) / (1 << 20)
		r.report.Samples = append(r.report.Samples, sample)
	})
	deadline := callTimeout
	if r.clustered() {
		deadline += failoverAllowance
	}
	return errors.Join(crash,
		r.countCheck(checks.TenantsIsolated, len(calls), checks.Isolation(calls)),
		r.countCheck(checks.AnswersCorrect, len(calls), checks.Outcomes(calls)),
		r.countCheck(checks.DeadlinesMet, len(calls), checks.Deadlines(calls, deadline, r.timeline())),
	)
}

// summarizeCalls computes the throughput and latency of the successful calls of a period.
func summarizeCalls(calls []checks.Call, period checks.Interval) report.Sample {
	var millis []float64
	for _, call := range calls {
		if call.Outcome == checks.OK && call.Name != closeSessionCall {
			millis = append(millis, float64((call.To-call.From).Microseconds())/1000)
		}
	}
	sample := report.Sample{At: period.To.Seconds()}
	if count := len(millis); count > 0 {
		slices.Sort(millis)
		sample.PerSecond = float64(count) / (period.To - period.From).Seconds()
		sample.P50, sample.P99 = millis[count/2], millis[count*99/100]
	}
	return sample
}
