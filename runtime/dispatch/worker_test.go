package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/tools/workspace"
)

type step func(context.Context, *workspace.Workspace) (time.Time, error)

func withWorker(run step) actors.Config {
	return actors.Config{Workers: func(space *workspace.Workspace) []workspace.Worker {
		return []workspace.Worker{{Name: "job", Step: func(ctx context.Context) (time.Time, error) { return run(ctx, space) }}}
	}}
}

func (w *fixture) isRunning() bool { return w.Tree.Status().Organizations[0].Projects[0].Running }

func TestAWorkerStepsAtStartWhenWokenWhenDueAndAfterABackoff(t *testing.T) {
	var steps []time.Time
	withFixture(t, withWorker(func(_ context.Context, space *workspace.Workspace) (next time.Time, err error) {
		switch steps = append(steps, time.Now()); len(steps) {
		case 1:
			space.Wake("job")
			space.Wake("job")
		case 2:
			next = time.Now().Add(10 * time.Second)
		case 3:
			space.Wake("job")
			err = errors.New("failed")
		case 4:
			panic("failed")
		}
		return next, err
	}), func(w *fixture) {
		began := time.Now()
		w.newClient().open()
		w.pass(time.Minute)
		var offsets []time.Duration
		for _, at := range steps {
			offsets = append(offsets, at.Sub(began))
		}
		w.want("steps", fmt.Sprint(offsets), "[0s 0s 10s 11s 13s]")
	})
}

func TestAnUnusedProjectStopsAndStartsAgainOnUse(t *testing.T) {
	var starts atomic.Int32
	withFixture(t, withWorker(func(context.Context, *workspace.Workspace) (time.Time, error) {
		starts.Add(1)
		return time.Now().Add(30 * time.Minute), nil
	}), func(w *fixture) {
		key := w.newClient()
		w.want("running before use", w.isRunning(), false)
		key.open()
		w.pass(9 * time.Minute)
		w.want("running with a session", w.isRunning(), true)
		w.pass(2 * time.Hour)
		w.want("running when unused", w.isRunning(), false)
		w.want("a call", key.open().call("whoami"), "ok")
		w.pass(0)
		w.want("starts", starts.Load(), int32(2))
	})
}

func TestDeletingAProjectWaitsForItsWorkers(t *testing.T) {
	var ended atomic.Bool
	withFixture(t, withWorker(func(ctx context.Context, _ *workspace.Workspace) (time.Time, error) {
		<-ctx.Done()
		time.Sleep(time.Second)
		ended.Store(true)
		return time.Time{}, ctx.Err()
	}), func(w *fixture) {
		session := w.newClient().open()
		w.pass(time.Hour)
		w.ok(w.directory.DeleteProject(w.Context(), session.project))
		w.want("the worker has ended", ended.Load(), true)
	})
}
