package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/callboard/callboard/cmd/callboard/internal/exporter"
	"github.com/callboard/callboard/cmd/callboard/internal/render"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/wire"
)

// progressSteps is the length of a progress bar that shows a fraction.
const progressSteps = 1000

type exportCommand struct {
	File string `arg:"" help:"The file to write, or - for standard output. An earlier one is replaced only by a whole export."`

	Format   export.Format `env:"-" enum:"otlp,parquet,cases" default:"otlp" placeholder:"NAME" help:"otlp (JSON Lines, to import elsewhere), parquet (one row a span) or cases (one test case a trace) (default: ${default})."`
	From     string        `env:"-" placeholder:"TIME" help:"Only traces that start at or after this date or ISO 8601 time."`
	To       string        `env:"-" placeholder:"TIME" help:"Only traces that start before this date or time."`
	Where    string        `env:"-" placeholder:"JSON" help:"Only traces that meet these conditions, as in aggregate and search_traces."`
	Query    string        `env:"-" placeholder:"WORDS" help:"Only traces that match these keywords, as in search_traces."`
	Incident string        `env:"-" placeholder:"ID" help:"Only the traces of this incident."`

	toolFlags
}

// exportResult is what the command prints.
type exportResult struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	exporter.Report
}

func (c exportCommand) Run(ctx context.Context, stdio Stdio) error {
	request := export.ListRequest{Format: c.Format, From: c.From, To: c.To, Query: c.Query, Incident: c.Incident}
	if c.Where != "" {
		if request.Where = wire.Raw(c.Where); !request.Where.IsValid() {
			return errors.New(`--where is not valid JSON: give conditions such as '[{"field": "has_error", "operator": "=", "value": true}]'`)
		}
	}
	if c.File == standardStream && c.Format == export.Parquet && isTerminal(stdio.Out) {
		return errors.New("a Parquet file is not text: name a file, or redirect the output")
	}
	server, err := c.tools()
	if err != nil {
		return err
	}
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	context.AfterFunc(ctx, stop) // If the output has stalled, a second signal ends the process.

	sharesScreen := c.File == standardStream && isTerminal(stdio.Out)
	bar := stdio.newProgressBar("Exporting", progressSteps, progressbar.OptionSetVisibility(isTerminal(stdio.Err) && !sharesScreen))
	job := exporter.Job{Server: server, Request: request, OnRetry: stdio.retryPrinter(bar), OnProgress: func(traces int, done float64) {
		bar.Describe("Exporting: " + pluralize(traces, "trace"))
		_ = bar.Set(int(done * (progressSteps - 1))) // A bar that cannot be drawn harms nothing.
	}}
	result := exportResult{File: c.File}
	write := func(to io.Writer) (err error) {
		result.Report, err = job.Run(ctx, countingWriter{to, &result.Bytes})
		_ = bar.Finish()
		return err
	}
	if c.File == standardStream {
		if err := write(stdio.Out); err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		stdio.Out = stdio.Err
	} else if err := replaceFile(c.File, write); err != nil {
		return err
	}
	return c.printResult(stdio, result)
}

func (c exportCommand) printResult(stdio Stdio, result exportResult) error {
	if c.JSON {
		return stdio.printJSON(result)
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(stdio.Err, "Warning:", render.Safe(warning))
	}
	name := render.Safe(c.File)
	if c.File == standardStream {
		name = "standard output"
	}
	return stdio.print(fmt.Sprintf("Exported %s to %s (%s).\n", pluralize(result.Traces, "trace"), name, humanize.Bytes(uint64(result.Bytes))))
}

// countingWriter adds the bytes that it writes to a total.
type countingWriter struct {
	io.Writer
	total *int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	*w.total += int64(n)
	return n, err
}
