package soak

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/chaos/soak/report"
)

// A recorder keeps the clock and the history that all workloads share. Calls leave it
// at the next sample, so only the timeline and the report grow with the run.
type recorder struct {
	start time.Time

	mu            sync.Mutex
	calls         []checks.Call
	faultTimeline checks.Timeline
	// stallDeadlines holds, for each watchForStalls loop, the time from which it counts as stalled.
	stallDeadlines map[string]time.Duration
	lastSampleAt   time.Duration
	report         report.Report
	// deleted are the marked traces whose deletion was acknowledged.
	deleted []*markedTrace
}

func newRecorder(slack int) *recorder {
	return &recorder{
		start: time.Now(), faultTimeline: checks.Timeline{Slack: slack}, stallDeadlines: map[string]time.Duration{},
		report: report.Report{Observations: map[checks.Guarantee]int{}, Outcomes: map[checks.Outcome]int{}},
	}
}

func (r *recorder) now() time.Duration { return time.Since(r.start) }

// since returns the interval from a time until now.
func (r *recorder) since(from time.Duration) checks.Interval {
	return checks.Interval{From: from, To: r.now()}
}

// locked calls change with mu held.
func (r *recorder) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// record adds a finished call to the history.
func (r *recorder) record(call checks.Call) {
	r.locked(func() {
		r.calls = append(r.calls, call)
		r.report.Outcomes[call.Outcome]++
	})
}

// countCheck adds to the count of observations checked for a guarantee, and returns the check's result
// unchanged.
func (r *recorder) countCheck(guarantee checks.Guarantee, observations int, result error) error {
	r.locked(func() { r.report.Observations[guarantee] += observations })
	return result
}

// beginInterval adds an interval that starts now to one of the timeline's lists. It stays open until
// end is called.
func (r *recorder) beginInterval(list *[]checks.Interval) (end func()) {
	return r.beginIntervalAt(list, r.now())
}

// beginIntervalAt adds an open interval that started at an earlier time.
func (r *recorder) beginIntervalAt(list *[]checks.Interval, from time.Duration) (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := len(*list)
	*list = append(*list, checks.Interval{From: from, To: checks.Forever})
	return func() { r.locked(func() { (*list)[n].To = r.now() }) }
}

// timeline returns a copy of the fault timeline, including stalls of the machine that have not ended
// yet.
func (r *recorder) timeline() checks.Timeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	timeline := r.faultTimeline
	timeline.Kills, timeline.Outages, timeline.Freezes = slices.Clone(timeline.Kills), slices.Clone(timeline.Outages), slices.Clone(timeline.Freezes)
	timeline.NodeFaults, timeline.DiskFaults = slices.Clone(timeline.NodeFaults), slices.Clone(timeline.DiskFaults)
	for _, due := range r.stallDeadlines {
		if due < r.now() {
			timeline.Outages = append(timeline.Outages, r.since(due))
		}
	}
	return timeline
}

// watchForStalls runs work once a period, and records an outage whenever a cycle is late by more than
// the tolerance, which means that the machine itself has stalled.
func (r *recorder) watchForStalls(ctx context.Context, name string, period, tolerance time.Duration, work func() error) (err error) {
	for alive := true; alive && err == nil; {
		r.locked(func() {
			if due, begun := r.stallDeadlines[name]; begun && due < r.now() {
				r.faultTimeline.Outages = append(r.faultTimeline.Outages, r.since(due-tolerance))
			}
			r.stallDeadlines[name] = r.now() + period + tolerance
		})
		alive, err = sleep(ctx, period), work()
	}
	return err
}

// watchScheduler records the times when this process got no processor.
func (r *recorder) watchScheduler(ctx context.Context) error {
	return r.watchForStalls(ctx, "scheduler", 20*time.Millisecond, 30*time.Millisecond, func() error { return nil })
}

// watchDisk records the times when the disk stalled. It syncs a file in the temporary folder, where
// the servers keep their data too.
func (r *recorder) watchDisk(ctx context.Context) error {
	file, err := os.CreateTemp("", "callboard-soak-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	return r.watchForStalls(ctx, "disk", 200*time.Millisecond, 100*time.Millisecond, func() error {
		_, err := file.WriteAt([]byte{1}, 0)
		return errors.Join(err, file.Sync())
	})
}

// finishReport fills in the run's durations and returns the report. All recording must have stopped.
func (r *recorder) finishReport() *report.Report {
	whole := r.since(0)
	r.report.Seconds, r.report.OutageSeconds = whole.To.Seconds(), (whole.To - r.faultTimeline.Uptime(whole)).Seconds()
	return &r.report
}
