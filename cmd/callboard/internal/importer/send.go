package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/otlpfile"
	"github.com/callboard/callboard/protocol/otlp"
)

// sender exports records with retries, and reports the outcome of each.
type sender struct {
	reportBuilder
	export  Exporter
	retrier client.Retrier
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

// exportWithRetry sends one request, and retries while the server is busy or restarting.
func (s *sender) exportWithRetry(ctx context.Context, records []otlpfile.Record) (rejected otlp.Rejected, err error) {
	body := otlpfile.Request(records)
	err = s.retrier.Do(ctx, func() (err error) {
		rejected, err = s.export(ctx, records[0].Signal, records[0].Encoding, body)
		return err
	})
	return rejected, err
}
