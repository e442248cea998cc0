package spans

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

type fixture struct {
	*Log
	t *testing.T
}

func newFixture(t *testing.T) *fixture {
	store, err := persistence.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return &fixture{Open(store, ident.New(1), func() {}), t}
}

func (f *fixture) write(id byte, size int) {
	if _, err := f.Append(f.t.Context(), []otlp.Chunk{{Trace: trace.ID{id}, Spans: 1, Size: size, Data: []byte{0}}}, wire.Earliest); err != nil {
		f.t.Fatal(err)
	}
}

// take expects some tasks, or else none until a time from now.
func (f *fixture) take(count int, after time.Duration) []*Task {
	f.t.Helper()
	tasks, next, err := f.Backlog.Take(f.t.Context(), 100, MaxBytes)
	if err != nil || len(tasks) != count || next.IsZero() != (after == 0) || after > 0 && time.Until(next) != after {
		f.t.Fatalf("got %d tasks and %v, %v; want %d and %v", len(tasks), time.Until(next), err, count, after)
	}
	return tasks
}

func (f *fixture) commit(tasks []*Task) {
	err := f.store.Update(f.t.Context(), 0, func(b *persistence.Batch) error {
		f.Backlog.DeleteQueueKeys(b, tasks)
		return nil
	})
	f.Backlog.Finish(err == nil)
}

func (f *fixture) caughtUp() bool {
	done, _ := f.Backlog.CatchUp(f.t.Context(), time.Nanosecond)
	return done
}

func TestALargeTraceWaitsLongerUnlessAReadNeedsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write(1, 20_000_000)
		f.write(2, 0)
		f.take(0, batchWindow)
		time.Sleep(batchWindow)
		f.commit(f.take(1, 0))
		f.take(0, 10*time.Second)
		if lag, _ := f.Backlog.Lag(); lag != 0 || f.caughtUp() {
			t.Fatalf("the lag is %v, or a read did not wait", lag)
		}
		if f.commit(f.take(1, 0)); !f.caughtUp() {
			t.Error("a read still waits")
		}
	})
}

func TestNoWriteIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write(1, 0)
		time.Sleep(batchWindow)
		f.take(1, 0)
		f.Backlog.Finish(false)
		tasks := f.take(1, 0)
		f.write(1, 0) // While it is being derived.
		f.commit(tasks)

		f.Log = Open(f.store, f.project, func() {})
		if f.caughtUp() {
			t.Fatal("the second write did not survive a restart")
		}
		tasks = f.take(1, 0)
		tasks[0].RerunAt = time.Now().Add(time.Minute)
		f.commit(tasks)
		f.take(0, time.Minute+batchWindow)
		time.Sleep(time.Minute)
		f.commit(f.take(1, 0))

		f.Log = Open(f.store, f.project, func() {})
		f.take(0, 0)
	})
}

func TestOnlyAnnotationsThatTheIndexerReadsQueueATrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write(1, 0)
		for kind, want := range map[AnnotationKind]bool{Evaluation: true, Quotation: false, Verdict: true, Embedding: true} {
			if !f.caughtUp() {
				f.commit(f.take(1, 0))
			}
			stored, err := f.Annotate(t.Context(), []Annotation{{Trace: trace.ID{1}, Kind: kind, Value: []byte("x")}}, wire.Earliest)
			if queued := !f.caughtUp(); stored != 1 || err != nil || queued != want {
				t.Errorf("a note of kind %c: stored %d, %v; queued is %v", kind, stored, err, queued)
			}
		}
	})
}
