package persistence

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/fault"
)

// The ways in which a read fails.
var (
	// ErrUnreadable means that a read from the disk failed. A retry may succeed.
	ErrUnreadable = fault.Retry(time.Second, "The store could not be read: try again. The server's log has the cause.")
	// ErrDamaged means that a record is not as it was written. Background workers skip it,
	// and clients may retry once an operator has repaired the store.
	ErrDamaged = fault.Retry(time.Minute, "Stored data that this request needs is damaged. Delete the trace that it belongs to, salvage the store, or restore a backup.")
)

// Damaged marks the error of decoding a stored value as ErrDamaged.
func Damaged(cause error) error { return fmt.Errorf("%w (%w)", ErrDamaged, cause) }

// failureMonitor handles the store's I/O errors, and tracks write stalls. It is also
// Pebble's logger.
//
// A failed read fails its caller alone. A failed write halts the store: the batch is in
// memory but perhaps not on disk, a second fsync may report success for pages that the
// kernel has dropped, and only the replay of the log at the next start tells
// whether it was saved.
type failureMonitor struct {
	log    *slog.Logger
	onHalt func(error)
	halted sync.Once
	// lastReport is a Unix second. Pebble retries a failed compaction without a pause.
	lastReport atomic.Int64
	// stalledSince is when Pebble began to hold back all writes, or nil.
	stalledSince atomic.Pointer[time.Time]
}

// stallLimit is longer than any stall that a burst of writes causes.
const stallLimit = 10 * time.Second

// Stalled reports whether the store has taken no write for a long time, as when its
// compactions have no room.
func (s *Store) Stalled() bool {
	since := s.monitor.stalledSince.Load()
	return since != nil && time.Since(*since) > stallLimit
}

// halt reports a failed write to onHalt, once, and then blocks for ever. So the commit that
// failed is never acknowledged, and WaitDurable never succeeds on a snapshot that shows it.
func (m *failureMonitor) halt(cause any) {
	m.halted.Do(func() {
		line, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
		m.onHalt(fmt.Errorf("the store cannot write (%s)", line))
	})
	select {}
}

// exitProcess prints the cause and ends the process. It is the default Options.OnHalt.
func exitProcess(cause error) {
	fmt.Fprintf(os.Stderr, "callboard: %v: what was acknowledged is safe; free or repair the disk, and start again\n", cause)
	os.Exit(1)
}

// haltOnPanic turns a panic into a halt, and must be deferred. Pebble panics with its locks
// held when it cannot write its log, so a caller that recovered would leave every later
// commit waiting.
func (m *failureMonitor) haltOnPanic() {
	if cause := recover(); cause != nil {
		m.halt(cause)
	}
}

// readError logs an error of Pebble's, and wraps it as ErrDamaged or ErrUnreadable. It
// returns nil for nil.
func (m *failureMonitor) readError(err error) error {
	if err == nil {
		return nil
	}
	m.report(err)
	if pebble.IsCorruptionError(err) {
		return Damaged(err)
	}
	return fmt.Errorf("%w (%w)", ErrUnreadable, err)
}

// report logs an error, at most once a second.
func (m *failureMonitor) report(err error) {
	if now := time.Now().Unix(); m.lastReport.Swap(now) != now {
		m.log.Error("the store failed", "error", err.Error())
	}
}

// events returns the listener through which Pebble reports its background failures and
// stalls.
func (m *failureMonitor) events() *pebble.EventListener {
	return &pebble.EventListener{
		BackgroundError: m.report,
		WriteStallBegin: func(pebble.WriteStallBeginInfo) { m.stalledSince.Store(new(time.Now())) },
		WriteStallEnd:   func() { m.stalledSince.Store(nil) },
		// By default one bad block ends the process, and again after each start.
		DataCorruption: func(info pebble.DataCorruptionInfo) { m.report(fmt.Errorf("%s: %w", info.Path, info.Details)) },
		// Pebble would try the flush for ever, and soon keep every commit waiting for it.
		FlushEnd: func(info pebble.FlushInfo) {
			if _, isOSError := errors.AsType[syscall.Errno](info.Err); isOSError {
				m.halt(info.Err)
			}
		},
	}
}

// Infof logs Pebble's routine messages at debug level, which keeps them out of the
// operator's log.
func (m *failureMonitor) Infof(format string, args ...any) {
	m.log.Debug("store", "detail", fmt.Sprintf(format, args...))
}

// Errorf logs an error of Pebble's.
func (m *failureMonitor) Errorf(format string, args ...any) { m.report(fmt.Errorf(format, args...)) }

// Fatalf halts the store, and never returns.
func (m *failureMonitor) Fatalf(format string, args ...any) { m.halt(fmt.Sprintf(format, args...)) }
