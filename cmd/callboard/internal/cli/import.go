package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/importer"
	"github.com/callboard/callboard/cmd/callboard/internal/render"
)

// unknownSize is how the progress bar is told that a stream has no known end.
const unknownSize = -1

type importCommand struct {
	Files []string `arg:"" optional:"" name:"file" sep:"none" help:"Traces or logs from OTLP, Jaeger, Python's console exporter, Langfuse or Phoenix, compressed or not. With none, or -, standard input."`

	remoteFlags
	Key string `group:"Server" placeholder:"KEY" help:"A key of the project to import into. By default DATA/first-key, which is sent only to this machine."`
}

func (c importCommand) Run(ctx context.Context, stdio Stdio) error {
	if len(c.Files) == 0 {
		if isTerminal(stdio.In) {
			return errors.New("name a file, or pipe one in: callboard import traces.jsonl")
		}
		c.Files = []string{standardStream}
	}
	size, err := totalSize(c.Files)
	if err != nil {
		return err
	}
	ingest, err := client.NewIngest(c.target(c.Key))
	if err != nil {
		return err
	}
	bar := stdio.newProgressBar("Importing", size, progressbar.OptionShowBytes(true), progressbar.OptionShowCount())
	sources := make([]importer.Source, len(c.Files))
	for i, name := range c.Files {
		sources[i] = newSource(name, stdio.In, bar)
	}
	report, err := importer.Run(ctx, sources, ingest.Export, stdio.retryPrinter(bar))
	_ = bar.Finish()
	project, projectErr := ingest.Project(ctx)
	return c.printResult(stdio, importResult{project, report}, cmp.Or(err, projectErr))
}

// totalSize returns the size of the files, or unknownSize. It also catches a mistyped name
// before anything is sent.
func totalSize(files []string) (int64, error) {
	size, known := int64(0), true
	for _, name := range files {
		if name == standardStream {
			known = false
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return 0, fmt.Errorf("cannot read %s (%w): check the name; nothing was imported", name, errors.Unwrap(err))
		}
		if info.IsDir() {
			return 0, fmt.Errorf("%s is a folder: name its files, as in %[1]s/*.jsonl", name)
		}
		size, known = size+info.Size(), known && info.Mode().IsRegular()
	}
	if !known || size == 0 {
		return unknownSize, nil
	}
	return size, nil
}

// progressReader moves a progress bar as it is read.
type progressReader struct {
	io.ReadCloser
	bar *progressbar.ProgressBar
}

func (m progressReader) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	_ = m.bar.Add(n) // A file that is still being written outgrows the bar.
	return n, err
}

// newSource returns a file, or standard input, as an import source that advances the progress
// bar.
func newSource(name string, stdin io.Reader, bar *progressbar.ProgressBar) importer.Source {
	if name == standardStream {
		return importer.Source{Name: "standard input", Open: func() (io.ReadCloser, error) { return progressReader{io.NopCloser(stdin), bar}, nil }}
	}
	return importer.Source{Name: name, Open: func() (io.ReadCloser, error) {
		file, err := os.Open(name)
		return progressReader{file, bar}, err
	}}
}

// importResult is what the command prints. Project is nil if the server never accepted the key.
type importResult struct {
	Project *client.Project `json:"project"`
	importer.Report
}

// printResult prints the result, and returns an error unless everything was stored.
func (c importCommand) printResult(stdio Stdio, report importResult, stopped error) (err error) {
	stored := report.Spans+report.LogRecords > 0
	if c.JSON {
		err = stdio.printJSON(report)
	} else {
		for _, problem := range report.Problems {
			fmt.Fprintln(stdio.Err, render.Safe(problem.String()))
		}
		summary := fmt.Sprintf("Imported %s and %s", pluralize(report.Spans, "span"), pluralize(report.LogRecords, "log record"))
		if report.Project != nil {
			summary += fmt.Sprintf(" into project %q (%s)", report.Project.Name, render.Safe(report.Project.ID))
		}
		if stored || report.Project != nil {
			err = stdio.print(summary + ".\n")
		}
	}
	if stopped != nil {
		return fmt.Errorf("the import stopped, and is safe to run again: %w", stopped)
	}
	if report.ProblemCount == 0 && !stored {
		return errors.New("the input is empty of spans and log records: check the export that made it")
	}
	if report.ProblemCount == 0 {
		return err
	}
	problems := pluralize(report.ProblemCount, "problem")
	if len(report.Problems) < report.ProblemCount {
		problems += fmt.Sprintf(", of which the first %d are listed", len(report.Problems))
	}
	return fmt.Errorf("not everything was stored (%s): correct the input and import it again, which duplicates nothing", problems)
}

func pluralize(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
