package spans

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// batchWindow is how long a write waits for others, so that they make one segment.
	batchWindow = 200 * time.Millisecond
	// delayPerByte spaces out the passes over a trace that keeps growing, so that
	// they cost linear time in all: a second for each 2 MB.
	delayPerByte = 500 * time.Nanosecond
)

// Backlog is the queue of traces that the indexer has yet to process. Its stored form is one
// queue key for each write, deleted in the batch that holds the derived data, so after a
// crash the indexer resumes with exactly what is left. One indexer calls Take and Finish;
// the other methods are safe for concurrent use.
type Backlog struct {
	store   *persistence.Store
	project ident.ID
	wake    func()

	loading sync.Mutex
	loaded  bool

	mu        sync.Mutex
	waiting   []*Task // In seq order.
	byTrace   map[trace.ID]*Task
	running   []*Task
	scheduled map[trace.ID]*Task // Derived, but due again at a set time.
	nextDue   time.Time          // No scheduled task is due before it.
	lastSeq   uint64
	urgentSeq uint64        // Tasks up to this seq have a reader waiting.
	progress  chan struct{} // Closed and replaced when tasks finish.
}

// Task is one trace that the indexer must process.
type Task struct {
	Trace trace.ID
	// RerunAt is set by the indexer to have the task run again, if its result goes out of
	// date at a known time.
	RerunAt time.Time

	writes []wire.Time
	seq    uint64
	size   int
	due    time.Time
}

// Size returns the trace's uncompressed size at its last write.
func (t *Task) Size() int { return t.size }

// queuedWrite is one write to a trace, which has one key in the stored queue.
type queuedWrite struct {
	trace   trace.ID
	arrival wire.Time
	size    int
}

func newBacklog(store *persistence.Store, project ident.ID, wake func()) *Backlog {
	return &Backlog{
		store: store, project: project, wake: wake,
		byTrace: map[trace.ID]*Task{}, scheduled: map[trace.ID]*Task{}, progress: make(chan struct{}),
	}
}

// load reads the stored queue, once, before the first write is added.
func (b *Backlog) load(ctx context.Context) error {
	b.loading.Lock()
	defer b.loading.Unlock()
	if b.loaded {
		return nil
	}
	var changes []queuedWrite
	err := b.store.Read(ctx, b.project.Slot(), func(r persistence.Reader) error {
		return r.Scan(persistence.IndexQueue.Key(b.project), func(key persistence.Key, _ []byte) error {
			id, arrival := parseTimedKey(key)
			header, err := ReadHeader(r, b.project, id)
			changes = append(changes, queuedWrite{id, arrival, header.Size})
			if errors.Is(err, persistence.ErrDamaged) {
				return nil // The indexer reports it.
			}
			return err
		})
	})
	if err == nil {
		b.loaded = true
		b.add(changes)
	}
	return err
}

// add queues a task for each trace that was written, and wakes the indexer if one is due
// sooner than it expects.
func (b *Backlog) add(changes []queuedWrite) {
	now, sooner := time.Now(), false
	b.mu.Lock()
	for _, c := range changes {
		task := b.byTrace[c.trace]
		if task == nil {
			task = b.scheduled[c.trace]
			if task == nil {
				task = &Task{Trace: c.trace}
			}
			b.enqueue(task, now.Add(batchWindow+time.Duration(c.size)*delayPerByte))
			last := len(b.waiting) - 1
			sooner = sooner || last == 0 || b.waiting[last-1].due.After(task.due.Add(batchWindow))
		}
		task.writes, task.size = append(task.writes, c.arrival), c.size
	}
	b.mu.Unlock()
	if sooner {
		b.wake()
	}
}

// enqueue gives a task the next sequence number, and puts it at the end of the queue.
func (b *Backlog) enqueue(task *Task, due time.Time) {
	delete(b.scheduled, task.Trace)
	b.lastSeq++
	task.seq, task.due, task.RerunAt = b.lastSeq, due, time.Time{}
	b.waiting, b.byTrace[task.Trace] = append(b.waiting, task), task
}

// enqueueDue queues the scheduled tasks whose time has come.
func (b *Backlog) enqueueDue(now time.Time) {
	if len(b.scheduled) == 0 || now.Before(b.nextDue) {
		return
	}
	b.nextDue = time.Time{}
	for _, task := range b.scheduled {
		if !now.Before(task.RerunAt) {
			b.enqueue(task, now)
		} else {
			b.nextDue = earlier(b.nextDue, task.RerunAt)
		}
	}
}

// Take returns the tasks to do now, oldest first, up to about maxBytes of spans
// and maxTasks. With none, it says when to ask again: never, if the time is zero.
func (b *Backlog) Take(ctx context.Context, maxTasks, maxBytes int) (tasks []*Task, next time.Time, err error) {
	if err := b.load(ctx); err != nil {
		return nil, next, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.enqueueDue(now)
	ready := func(t *Task) bool { return t.seq <= b.urgentSeq || !t.due.After(now) }
	if !slices.ContainsFunc(b.waiting, ready) {
		if len(b.scheduled) > 0 {
			next = b.nextDue.Add(batchWindow)
		}
		for _, task := range b.waiting {
			next = earlier(next, task.due)
		}
		return nil, next, nil
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(t *Task) bool {
		if len(tasks) == maxTasks || maxBytes <= 0 || !ready(t) && t.due.After(now.Add(2*batchWindow)) {
			return false
		}
		tasks, maxBytes = append(tasks, t), maxBytes-t.size
		delete(b.byTrace, t.Trace)
		return true
	})
	b.running = tasks
	return tasks, next, nil
}

// DeleteQueueKeys deletes the tasks' queue keys in the batch that holds their results. A
// task that is due again keeps one.
func (b *Backlog) DeleteQueueKeys(batch *persistence.Batch, tasks []*Task) {
	for _, task := range tasks {
		for n, arrival := range task.writes {
			if n > 0 || task.RerunAt.IsZero() {
				batch.Delete(queueKey(b.project, task.Trace, arrival))
			}
		}
	}
}

// Finish ends the tasks of the last Take. Unless their batch was committed, they
// go back to the front.
func (b *Backlog) Finish(committed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, task := range b.running {
		if committed && task.RerunAt.IsZero() {
			continue
		}
		if committed {
			task.writes = task.writes[:1]
		}
		switch newer := b.byTrace[task.Trace]; {
		case newer != nil:
			newer.writes = append(newer.writes, task.writes...)
			if !committed {
				newer.seq = task.seq
			}
		case committed:
			if len(b.scheduled) == 0 {
				b.nextDue = time.Time{}
			}
			b.scheduled[task.Trace], b.nextDue = task, earlier(b.nextDue, task.RerunAt)
		default:
			task.RerunAt = time.Time{}
			b.waiting, b.byTrace[task.Trace] = append(b.waiting, task), task
		}
	}
	if !committed {
		slices.SortFunc(b.waiting, func(x, y *Task) int { return int(x.seq) - int(y.seq) })
	}
	b.running = nil
	close(b.progress)
	b.progress = make(chan struct{})
}

// oldestSeq returns the least sequence number of an unfinished task, or MaxUint64 if there
// is none.
func (b *Backlog) oldestSeq() uint64 {
	oldest := uint64(math.MaxUint64)
	for _, tasks := range [...][]*Task{b.running, b.waiting} {
		if len(tasks) > 0 {
			oldest = min(oldest, tasks[0].seq)
		}
	}
	return oldest
}

// earlier returns the earlier of two times. A zero a stands for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
