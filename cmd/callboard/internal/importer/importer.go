// Package importer sends the records of trace files to a server, in concurrent
// batches, and accounts for each one. It imports protocol and its sibling packages.
package importer

import (
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/otlpfile"
	"github.com/callboard/callboard/protocol/otlp"
)

const (
	batchBytes            = 1 << 20
	maxConcurrentRequests = 4
)

// Exporter sends one request, and fails as client.Ingest does. It is called concurrently.
type Exporter func(ctx context.Context, signal *otlp.Signal, enc otlp.Encoding, body []byte) (otlp.Rejected, error)

// Source is a file to import. It is opened only when the importer reaches it.
type Source struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// batch holds the records of one request. They share a file, a signal and an encoding.
type batch struct {
	file      int
	records   []otlpfile.Record
	size      int
	orderKeys map[string]struct{}
	done      chan struct{}
}

func (b *batch) sharesKeyWith(other *batch) bool {
	for id := range b.orderKeys {
		if _, shared := other.orderKeys[id]; shared {
			return true
		}
	}
	return false
}

func (b *batch) isDone() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// batcher groups records into batches, and sends these concurrently.
type batcher struct {
	sender
	group    *errgroup.Group
	inFlight []*batch
}

// Run imports the sources in order. A bad record is listed in the report, and does not affect
// the others. An error means that the import stopped, and the report says how far it got.
// onRetry is called, concurrently, with the reason for each retry.
func Run(ctx context.Context, sources []Source, export Exporter, onRetry func(reason error)) (Report, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentRequests)
	b := batcher{sender: sender{export: export, retrier: client.Retrier{OnRetry: onRetry}, reportBuilder: reportBuilder{sources: sources}}, group: group}
	var err error
	for file := 0; file < len(sources) && err == nil; file++ {
		err = b.read(ctx, file)
	}
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	return b.report, err
}

// read reads one source and dispatches its records in batches.
func (b *batcher) read(ctx context.Context, file int) error {
	in, err := b.sources[file].Open()
	if err != nil {
		b.addProblem(file, otlp.JSON, 0, err.Error())
		return nil
	}
	defer in.Close()
	filling := map[*otlp.Signal]*batch{}
	flush := func(signal *otlp.Signal) error {
		if full := filling[signal]; full != nil {
			delete(filling, signal)
			b.dispatch(ctx, full)
		}
		return ctx.Err()
	}
	err = otlpfile.Read(in, func(record otlpfile.Record) error {
		if open := filling[record.Signal]; open != nil && (open.size+len(record.Data) > batchBytes || open.records[0].Encoding != record.Encoding) {
			if err := flush(record.Signal); err != nil {
				return err
			}
		}
		if filling[record.Signal] == nil {
			filling[record.Signal] = &batch{file: file, orderKeys: map[string]struct{}{}, done: make(chan struct{})}
		}
		filling[record.Signal].add(record)
		return nil
	}, func(enc otlp.Encoding, position int, reason error) { b.addProblem(file, enc, position, reason.Error()) })
	if err != nil {
		return err
	}
	return errors.Join(flush(otlp.Traces), flush(otlp.Logs))
}

func (b *batch) add(record otlpfile.Record) {
	var previous otlpfile.Record
	if len(b.records) > 0 {
		previous = b.records[len(b.records)-1]
	}
	b.records, b.size = append(b.records, record), b.size+record.SizeAfter(previous)
	if id := record.OrderKey(); id != "" {
		b.orderKeys[id] = struct{}{}
	}
}

// dispatch starts to send a batch, and blocks while maxConcurrentRequests are in flight. It
// also waits for the batches whose records must arrive before some of its own.
func (b *batcher) dispatch(ctx context.Context, next *batch) {
	b.inFlight = slices.DeleteFunc(b.inFlight, (*batch).isDone)
	for _, earlier := range b.inFlight {
		if next.sharesKeyWith(earlier) {
			<-earlier.done
		}
	}
	b.inFlight = append(b.inFlight, next)
	b.group.Go(func() error {
		defer close(next.done)
		return b.send(ctx, next.file, next.records)
	})
}
