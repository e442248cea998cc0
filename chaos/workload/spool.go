package workload

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

// RequestSpans is the size of every request but the last. Like an exporter's
// batch, a request may end in the middle of a trace.
const RequestSpans = 100

// A Spool holds OTLP protobuf requests in a file, so that sending them costs
// little processor time or memory. It may be read concurrently.
type Spool struct {
	Requests []Request
	file     *os.File
	size     int64
}

// A Request describes one export in a Spool. Spool.Read returns its body.
type Request struct {
	Spans, Bytes int
	offset       int64
}

// NewSpool encodes the traces into a file in dir, and calls visit with each. The caller must Close it.
func NewSpool(ctx context.Context, dir string, traces Traces, visit func(Trace)) (*Spool, error) {
	return newSpool(dir, func(s *Spool) error { return s.fill(ctx, traces, visit, false) })
}

// NewUnbatchedSpool is NewSpool with one whole trace in each request.
func NewUnbatchedSpool(ctx context.Context, dir string, traces Traces, visit func(Trace)) (*Spool, error) {
	return newSpool(dir, func(s *Spool) error { return s.fill(ctx, traces, visit, true) })
}

// newSpool creates a spool in dir, and has fill write its requests.
func newSpool(dir string, fill func(*Spool) error) (*Spool, error) {
	file, err := os.CreateTemp(dir, "spool-")
	if err != nil {
		return nil, err
	}
	spool := &Spool{file: file}
	// Left to the kernel, the writing would compete with the server under test.
	if err := errors.Join(fill(spool), file.Sync()); err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

func (s *Spool) fill(ctx context.Context, traces Traces, visit func(Trace), unbatched bool) error {
	var pending []trace.Record
	for t, err := range traces {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		visit(t)
		if unbatched && len(pending) > 0 {
			if err := s.add(pending); err != nil {
				return err
			}
			pending = pending[:0]
		}
		for pending = append(pending, t...); !unbatched && len(pending) > RequestSpans; pending = slices.Delete(pending, 0, RequestSpans) {
			if err := s.add(pending[:RequestSpans]); err != nil {
				return err
			}
		}
	}
	if len(pending) == 0 {
		return errors.New("the workload holds no trace")
	}
	return s.add(pending)
}

func (s *Spool) add(spans []trace.Record) error { return s.write(otlp.Encode(spans), len(spans)) }

func (s *Spool) write(body []byte, spans int) error {
	written, err := s.file.Write(body)
	s.Requests = append(s.Requests, Request{spans, written, s.size})
	s.size += int64(written)
	return err
}

// Read returns a request's body, in the buffer if it fits.
func (s *Spool) Read(request Request, buffer []byte) ([]byte, error) {
	body := slices.Grow(buffer[:0], request.Bytes)[:request.Bytes]
	_, err := s.file.ReadAt(body, request.offset)
	return body, err
}

// Close removes the file.
func (s *Spool) Close() error { return errors.Join(s.file.Close(), os.Remove(s.file.Name())) }
