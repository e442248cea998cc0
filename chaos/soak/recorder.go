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

	mu      sync.Mutex
	calls   []checks.Call
	excuses checks.Timeline
	// overdue holds, for each probe of the machine, when it will count as stalled.
	overdue map[string]time.Duration
	sampled time.Duration
	found   report.Report
	// deleted are the marked traces whose deletion was acknowledged.
	deleted []*markedTrace
}

func newRecorder(slack int) *recorder {
	return &recorder{
		start: time.Now(), excuses: checks.Timeline{Slack: slack}, overdue: map[string]time.Duration{},
		found: report.Report{Judged: map[checks.Promise]int{}, Answers: map[checks.Answer]int{}},
	}
}

func (r *recorder) now() time.Duration { return time.Since(r.start) }

func (r *recorder) since(from time.Duration) checks.Span { return checks.Span{From: from, To: r.now()} }

func (r *recorder) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *recorder) record(call checks.Call) {
	r.locked(func() {
		r.calls = append(r.calls, call)
		r.found.Answers[call.Answer]++
	})
}

// judged counts the evidence behind a verdict, and passes the verdict on.
func (r *recorder) judged(promise checks.Promise, observations int, verdict error) error {
	r.locked(func() { r.found.Judged[promise] += observations })
	return verdict
}

// begin adds a span to a list of the timeline. It lasts forever until end is called.
func (r *recorder) begin(list *[]checks.Span) (end func()) { return r.beginAt(list, r.now()) }

// beginAt is begin for a span that began earlier.
func (r *recorder) beginAt(list *[]checks.Span, from time.Duration) (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := len(*list)
	*list = append(*list, checks.Span{From: from, To: checks.Forever})
	return func() { r.locked(func() { (*list)[n].To = r.now() }) }
}

// timeline includes the stalls that have begun and not yet ended.
func (r *recorder) timeline() checks.Timeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	timeline := r.excuses
	timeline.Kills, timeline.Halts, timeline.Freezes = slices.Clone(timeline.Kills), slices.Clone(timeline.Halts), slices.Clone(timeline.Freezes)
	timeline.NodeFaults, timeline.DiskFaults = slices.Clone(timeline.NodeFaults), slices.Clone(timeline.DiskFaults)
	for _, due := range r.overdue {
		if due < r.now() {
			timeline.Halts = append(timeline.Halts, r.since(due))
		}
	}
	return timeline
}

// probe repeats some work, and records a halt whenever a pause and the work together
// take longer than they would on a machine with time to spare.
func (r *recorder) probe(ctx context.Context, name string, period, tolerance time.Duration, work func() error) (err error) {
	for alive := true; alive && err == nil; {
		r.locked(func() {
			if due, begun := r.overdue[name]; begun && due < r.now() {
				r.excuses.Halts = append(r.excuses.Halts, r.since(due-tolerance))
			}
			r.overdue[name] = r.now() + period + tolerance
		})
		alive, err = pause(ctx, period), work()
	}
	return err
}

func (r *recorder) watchScheduler(ctx context.Context) error {
	return r.probe(ctx, "scheduler", 20*time.Millisecond, 30*time.Millisecond, func() error { return nil })
}

// watchDisk syncs a file in the temporary folder, where the servers keep their data too.
func (r *recorder) watchDisk(ctx context.Context) error {
	file, err := os.CreateTemp("", "callboard-soak-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	return r.probe(ctx, "disk", 200*time.Millisecond, 100*time.Millisecond, func() error {
		_, err := file.WriteAt([]byte{1}, 0)
		return errors.Join(err, file.Sync())
	})
}

// summary is for when nothing records any more.
func (r *recorder) summary() *report.Report {
	whole := r.since(0)
	r.found.Seconds, r.found.HaltedSeconds = whole.To.Seconds(), (whole.To - r.excuses.Running(whole)).Seconds()
	return &r.found
}
