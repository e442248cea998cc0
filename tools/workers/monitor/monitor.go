// Package monitor is the worker that measures the monitors of a project's alerts, and queues an
// event when one starts or stops firing. It imports the query engine, the workspace, persistence
// and protocol.
package monitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// Monitors are measured when traces are indexed, but at most every minInterval, and with a rest
	// of restFactor times as long as that takes. Otherwise they are measured every maxInterval, or
	// ten times in their window if that is sooner.
	minInterval = 2 * time.Second
	maxInterval = time.Minute
	restFactor  = 30
	// measureTimeout bounds one measurement.
	measureTimeout = 15 * time.Second
)

// Worker returns a project's monitor worker.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Monitor, Step: (&worker{w: w}).step}
}

type worker struct {
	w         *workspace.Workspace
	notBefore time.Time
}

func (wk *worker) step(ctx context.Context) (next time.Time, err error) {
	alerts := slices.DeleteFunc(wk.w.Alerts(), func(a *directory.Alert) bool { return a.Monitor == nil })
	began := time.Now()
	switch {
	case len(alerts) == 0:
		return time.Time{}, nil
	case began.Before(wk.notBefore):
		return wk.notBefore, nil
	}
	interval := maxInterval
	for _, alert := range alerts {
		interval = min(interval, time.Duration(alert.Monitor.Window)/10)
		if failure := wk.check(ctx, alert); errors.Is(failure, errIndexIncomplete) {
			interval = minInterval
		} else if failure != nil && ctx.Err() == nil {
			// One that cannot be measured must not slow the others down, as a failed step would.
			wk.w.Log.Warn("a monitor could not be measured", "project", wk.w.ID, "alert", alert.ID, "error", failure)
		}
	}
	wk.notBefore = time.Now().Add(max(minInterval, min(restFactor*time.Since(began), maxInterval)))
	return time.Now().Add(interval), ctx.Err()
}

// check measures an alert's monitor. If it has started or stopped firing, one commit stores that
// and the event, so each is sent once.
func (wk *worker) check(ctx context.Context, alert *directory.Alert) error {
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	m := alert.Monitor
	value, err := measure(ctx, wk.w, m)
	if err != nil {
		return err
	}
	firing, changed := isBreached(m, value), false
	err = wk.w.Update(ctx, func(b *persistence.Batch) error {
		was, err := outbox.IsFiring(b, alert)
		changed = err == nil && was != firing
		if !changed {
			return err
		}
		event := directory.MonitorResolved
		if firing {
			event = directory.MonitorFiring
		}
		outbox.SetFiring(b, alert, firing)
		outbox.NewMessage(alert, event, outbox.Data{
			Title: titleOf(alert, value), URL: wk.w.AlertLink("alerts/" + alert.ID.String()),
			Reading: &outbox.Reading{Alert: alert.ID, Measure: m.Measure, Window: m.Window, Value: value, Above: m.Above, Below: m.Below},
		}).Put(b)
		return nil
	})
	if changed {
		wk.w.Wake(workspace.Notifier)
	}
	return err
}
