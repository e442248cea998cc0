package replica

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/cluster/bus"
)

// maxEntrySize is the size of the entries that a large batch is split into. It leaves room in
// a record for the small entries that wait beside them.
const maxEntrySize = bus.MaxRecord * 3 / 4

// Writer appends an owner's commits to the shard's log. It is the persistence.Committer of one
// term. It keeps one append in flight and batches behind it: the fence compares sequence
// numbers only, so a pipelined append could slip in after a rival's. Its first failure ends
// it.
type Writer struct {
	// Epoch is the sequence of the record that claimed the shard.
	Epoch uint64
	// Ended is closed once no append is in flight and none will follow.
	Ended chan struct{}
	// Bytes counts what has been appended.
	Bytes atomic.Int64

	replica *Replica
	// leaseEnd is nil unless the writer has a lease. It is set under mu.
	leaseEnd atomic.Pointer[time.Time]
	wake     chan struct{}
	// ctx ends with the term. A leader that is deposed never answers the append in flight.
	ctx    context.Context
	cancel context.CancelFunc

	// appending is held during each append, and during a pause.
	appending sync.Mutex

	mu        sync.Mutex
	queue     []*pendingEntry
	begun     uint64 // Appends that have been started, and
	confirmed uint64 // those that have succeeded.
	failure   error
}

// pendingEntry is an entry that waits for an append, and the channel that gets the outcome.
type pendingEntry struct {
	entry []byte // Nil only asks for an append.
	done  chan error
	taken bool
}

var errClosed = errors.New("the term has ended")

// Claim makes this node the shard's owner, if the copy has all of the log. MayClaim must hold.
func (r *Replica) Claim() (*Writer, error) {
	w := &Writer{Epoch: r.Position().Seq + 1, Ended: make(chan struct{}), replica: r, wake: make(chan struct{}, 1)}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	if err := w.append(w.Epoch, [][]byte{persistence.ResetEntry}); err != nil {
		w.cancel()
		return nil, err
	}
	go w.run()
	return w, nil
}

// Commit appends a batch to the log, and applies it to the store. It waits for the outcome
// even if ctx ends, since its caller's locks must cover it.
func (w *Writer) Commit(_ context.Context, _ ident.Shard, batch *persistence.Batch) error {
	for _, entry := range batch.Entries(maxEntrySize) {
		if err := w.submit(entry); err != nil {
			return err
		}
	}
	return nil
}

// Mark returns a token for the present moment, to give to Confirm.
func (w *Writer) Mark() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.begun
}

// Confirm proves that this node still owned the shard after the mark was taken. Any
// append begun since then does; failing that it makes an empty one.
func (w *Writer) Confirm(mark uint64) error {
	w.mu.Lock()
	proven := w.confirmed > mark
	w.mu.Unlock()
	if proven {
		return nil
	}
	return w.submit(nil)
}

// Pause runs do while no append is in flight. Commits wait meanwhile.
func (w *Writer) Pause(do func() error) error {
	w.appending.Lock()
	defer w.appending.Unlock()
	return do()
}

// Close refuses all further commits, and leaves the outcome of those in flight unknown.
// It returns why the term ended if it had already.
func (w *Writer) Close() error {
	w.fail(errClosed)
	w.cancel()
	<-w.Ended
	if errors.Is(w.failure, errClosed) {
		return nil
	}
	return w.failure
}

// submit queues an entry, and waits for the outcome of its append.
func (w *Writer) submit(entry []byte) error {
	p := &pendingEntry{entry: entry, done: make(chan error, 1)}
	w.mu.Lock()
	if w.failure != nil {
		w.mu.Unlock()
		return persistence.ErrFenced
	}
	w.queue = append(w.queue, p)
	w.mu.Unlock()
	w.wakeUp()
	return <-p.done
}

func (w *Writer) wakeUp() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// fail ends the term, and refuses the entries that are queued. The first cause is kept.
func (w *Writer) fail(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == nil {
		w.failure = cause
	}
	w.leaseEnd.Store(nil)
	for _, p := range w.queue {
		p.done <- persistence.ErrFenced
	}
	w.queue = nil
	w.wakeUp()
}

// run appends the queued entries, one record at a time, until the term ends.
func (w *Writer) run() {
	defer close(w.Ended)
	for range w.wake {
		taken, ended := w.nextBatch()
		if ended {
			return
		}
		if len(taken) == 0 {
			continue
		}
		var entries [][]byte
		for _, p := range taken {
			if p.entry != nil {
				entries = append(entries, p.entry)
			}
		}
		began := time.Now()
		outcome := w.recordOutcome(began, w.append(w.Epoch, entries))
		for _, p := range taken {
			p.done <- outcome
		}
		w.wakeUp()
	}
}

// nextBatch fills a record with the oldest entry and then the smallest, so that sessions
// and debits never wait behind another tenant's bulk, and the bulk still moves.
func (w *Writer) nextBatch() (taken []*pendingEntry, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		return nil, w.failure != nil
	}
	candidates := slices.Clone(w.queue)
	slices.SortStableFunc(candidates[1:], func(a, b *pendingEntry) int { return cmp.Compare(len(a.entry), len(b.entry)) })
	count := 0
	for size := 0; count < len(candidates) && size+len(candidates[count].entry) <= bus.MaxRecord; count++ {
		size += len(candidates[count].entry) + 4
		candidates[count].taken = true
	}
	w.queue = slices.DeleteFunc(w.queue, func(p *pendingEntry) bool { return p.taken })
	w.begun++
	return candidates[:count], false
}

// append stores one record in the log, and then applies it to this node's copy.
func (w *Writer) append(epoch uint64, entries [][]byte) error {
	w.appending.Lock()
	defer w.appending.Unlock()
	at := w.replica.Position()
	record := encode(at, epoch, entries)
	if err := w.replica.log.Append(w.ctx, at.Seq, record); err != nil {
		return err
	}
	w.Bytes.Add(int64(len(record)))
	return w.replica.apply(record)
}

// recordOutcome turns an append's error into the outcome of its commits. A success renews the lease,
// from the time at which the append began.
func (w *Writer) recordOutcome(began time.Time, err error) error {
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.confirmed = w.begun
		if w.failure == nil {
			w.leaseEnd.Store(new(began.Add(LeaseTerm)))
		}
		return nil
	}
	w.fail(err)
	if errors.Is(err, bus.ErrRefused) {
		return persistence.ErrFenced
	}
	return persistence.ErrUnknown
}
