package importer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/otlpfile"
	"github.com/callboard/callboard/protocol/otlp"
)

// maxRetryTime is how long one request is tried again.
const maxRetryTime = 5 * time.Minute

// sender exports records with retries, and reports the outcome of each.
type sender struct {
	reportBuilder
	export  Exporter
	onRetry func(reason error)
	// reached is set once the server has answered. From then on a connection error may be a
	// restart, and is retried.
	reached atomic.Bool
	backoff sharedBackoff
}

// send exports the records, and reports those that cannot be stored. It halves a request that
// is too large, and resends an invalid one without its invalid records.
func (s *sender) send(ctx context.Context, file int, records []otlpfile.Record) error {
	if len(records) == 0 {
		return nil
	}
	rejected, err := s.exportWithRetry(ctx, records)
	tooLarge := errors.Is(err, client.ErrTooLarge)
	switch {
	case err == nil:
		s.addStored(records[0].Signal, len(records)-rejected.Count)
		s.reportRejected(file, records, rejected)
		return nil
	case tooLarge && len(records) == 1:
		s.addProblem(file, records[0].Encoding, records[0].Position, err.Error())
		return nil
	case tooLarge:
		if err := s.send(ctx, file, records[:len(records)/2]); err != nil {
			return err
		}
		return s.send(ctx, file, records[len(records)/2:])
	case errors.Is(err, client.ErrInvalid):
		if valid := s.filterValid(file, records); len(valid) < len(records) {
			return s.send(ctx, file, valid)
		}
	}
	return err
}

// reportRejected finds and reports the records behind a partial success, which gives only a
// count.
func (s *sender) reportRejected(file int, records []otlpfile.Record, rejected otlp.Rejected) {
	if rejected.Count == 0 {
		return
	}
	invalid := len(records) - len(s.filterValid(file, records))
	if others := rejected.Count - invalid; others > 0 {
		reason := rejected.Reason
		if invalid > 0 { // Then the server's reason is about one of those.
			reason = "A trace is at its limit."
		}
		s.addProblem(file, records[0].Encoding, records[0].Position,
			fmt.Sprintf("%d of the %d records from here on were rejected: %s", others, len(records), reason))
	}
}

// filterValid runs the server's own validation on each record, reports those that fail, and
// returns the others. It runs only after the server has rejected something.
func (s *sender) filterValid(file int, records []otlpfile.Record) (valid []otlpfile.Record) {
	for i, record := range records {
		switch _, rejected, err := record.Signal.Split(otlpfile.Request(records[i:i+1]), record.Encoding); {
		case err != nil:
			s.addProblem(file, record.Encoding, record.Position, err.Error())
		case rejected.Count > 0:
			s.addProblem(file, record.Encoding, record.Position, rejected.Reason)
		default:
			valid = append(valid, record)
		}
	}
	return valid
}

// exportWithRetry sends one request, and retries for up to maxRetryTime while the server is
// busy or restarting.
func (s *sender) exportWithRetry(ctx context.Context, records []otlpfile.Record) (otlp.Rejected, error) {
	body := otlpfile.Request(records)
	for start := time.Now(); ; {
		if err := s.backoff.wait(ctx); err != nil {
			return otlp.Rejected{}, err
		}
		rejected, err := s.export(ctx, records[0].Signal, records[0].Encoding, body)
		lost := errors.Is(err, client.ErrUnreachable)
		if !lost {
			s.reached.Store(true)
		}
		busy, again := errors.AsType[*client.BusyError](err)
		if lost && s.reached.Load() {
			busy, again = &client.BusyError{Wait: time.Second}, true
		}
		if !again || ctx.Err() != nil || time.Since(start) > maxRetryTime {
			return rejected, err
		}
		s.backoff.extend(busy.Wait)
		s.onRetry(err)
	}
}

// sharedBackoff delays all requests together, since Retry-After applies to the server and not
// to one request.
type sharedBackoff struct {
	mu    sync.Mutex
	until time.Time
}

func (p *sharedBackoff) extend(wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.until) {
		p.until = until
	}
}

func (p *sharedBackoff) wait(ctx context.Context) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		left := time.Until(p.until)
		p.mu.Unlock()
		if left <= 0 {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(left):
		}
	}
	return ctx.Err()
}
