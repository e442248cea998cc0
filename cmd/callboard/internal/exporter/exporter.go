// Package exporter reads a project's traces from a server and writes them as one file, in
// bounded memory. It imports protocol and the client.
package exporter

import (
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/trace"
)

const (
	// batchTraces is how many traces one goroutine reads, in one page if they fit.
	batchTraces = 256
	// batchesAhead is how many batches are read while an earlier one is written.
	batchesAhead = 3
)

// Server answers the requests of an export, and fails as client.Tools does. It is called
// concurrently.
type Server interface {
	ListExport(context.Context, export.ListRequest) (export.Listing, error)
	ReadExport(context.Context, export.PageRequest) (export.Page, error)
}

// Job is one export.
type Job struct {
	Server  Server
	Request export.ListRequest
	// OnRetry is called, concurrently, with the reason for each retry.
	OnRetry func(reason error)
	// OnProgress is called with the traces written so far, and the fraction of the work that
	// is done.
	OnProgress func(traces int, done float64)
}

// Report says what an export wrote.
type Report struct {
	Traces   int      `json:"traces"`
	Warnings []string `json:"warnings,omitzero"`
}

// batch is a run of traces, whose pages arrive in order.
type batch struct {
	// pages is closed after the last. After a failure it stays open.
	pages chan export.Page
	// done is the fraction of the export that is done once the batch is written.
	done float64
}

// run holds the state of one call of Run.
type run struct {
	Job
	retrier client.Retrier
	group   *errgroup.Group
	batches chan batch
	report  Report
}

// Run writes the matching traces. After an error, what it has written is incomplete.
func (j Job) Run(ctx context.Context, to io.Writer) (Report, error) {
	r := &run{Job: j, retrier: client.Retrier{OnRetry: j.OnRetry}, batches: make(chan batch, batchesAhead)}
	first, err := r.list(ctx, "")
	if err != nil {
		return Report{}, err
	}
	var file fileWriter = lineWriter{to}
	if j.Request.Format == export.Parquet {
		if file, err = newParquetWriter(to, first.Columns); err != nil {
			return Report{}, err
		}
	}
	r.group, ctx = errgroup.WithContext(ctx)
	r.group.Go(func() error { return r.readAll(ctx, first) })
	r.group.Go(func() error { return r.writeAll(ctx, file) })
	if err := r.group.Wait(); err != nil {
		return r.report, err
	}
	return r.report, file.finish()
}

func (r *run) list(ctx context.Context, cursor string) (listing export.Listing, err error) {
	request := r.Request
	request.Cursor = cursor
	err = r.retrier.Do(ctx, func() (err error) {
		listing, err = r.Server.ListExport(ctx, request)
		return err
	})
	return listing, err
}

// readAll follows the listings from the first, and starts to read each batch of their traces
// as soon as the writer is near it.
func (r *run) readAll(ctx context.Context, listing export.Listing) (err error) {
	defer close(r.batches)
	columns, examined := listing.Columns, 0.0
	r.report.Warnings = listing.Warnings
	for {
		total := examined + float64(listing.Examined+listing.Remaining)
		for ids := range slices.Chunk(listing.Traces, batchTraces) {
			examined += float64(listing.Examined) * float64(len(ids)) / float64(len(listing.Traces))
			next := batch{make(chan export.Page, 1), examined / total}
			select {
			case r.batches <- next:
				r.group.Go(func() error { return r.readBatch(ctx, ids, columns, next.pages) })
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if listing.Next == "" {
			return nil
		}
		examined = total - float64(listing.Remaining)
		if listing, err = r.list(ctx, listing.Next); err != nil {
			return err
		}
		// A warning, such as that no trace has a key, is true only if each listing gives it.
		r.report.Warnings = slices.DeleteFunc(r.report.Warnings, func(w string) bool { return !slices.Contains(listing.Warnings, w) })
	}
}

// readBatch sends the pages of some traces.
func (r *run) readBatch(ctx context.Context, ids []trace.ID, columns []export.Column, pages chan<- export.Page) error {
	for len(ids) > 0 {
		var page export.Page
		err := r.retrier.Do(ctx, func() (err error) {
			page, err = r.Server.ReadExport(ctx, export.PageRequest{Format: r.Request.Format, Traces: ids, Columns: columns})
			return err
		})
		if err != nil {
			return err
		}
		if page.Covered < 1 || page.Covered > len(ids) {
			return fmt.Errorf("the server answered for %d of %d traces", page.Covered, len(ids))
		}
		ids = ids[page.Covered:]
		select {
		case pages <- page:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	close(pages)
	return nil
}

// writeAll writes the batches in order.
func (r *run) writeAll(ctx context.Context, file fileWriter) error {
	for next := range r.batches {
		if err := r.writeBatch(ctx, file, next); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) writeBatch(ctx context.Context, file fileWriter, b batch) error {
	for {
		select {
		case page, more := <-b.pages:
			if !more {
				return nil
			}
			if err := page.Read(file.write); err != nil {
				return err
			}
			r.report.Traces += page.Written
			r.OnProgress(r.report.Traces, b.done)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// fileWriter turns the content of pages into a file.
type fileWriter interface {
	write(content io.Reader) error
	// finish is called only if every page was written.
	finish() error
}

// lineWriter writes a format whose pages are already part of the file.
type lineWriter struct{ to io.Writer }

func (w lineWriter) write(content io.Reader) error {
	_, err := io.Copy(w.to, content)
	return err
}

func (lineWriter) finish() error { return nil }
