package exports

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// source reads the traces of one page from one snapshot.
type source struct {
	w      *workspace.Workspace
	view   *index.View
	reader persistence.Reader
	linker *incidents.Linker
}

// traceWriter writes one trace in a format, and reports whether the trace is still stored. It
// does its work in the project's fair share of the processors.
type traceWriter func(ctx context.Context, to io.Writer, id trace.ID) (found bool, err error)

// readPage returns a page with as many of the requested traces as fit, and at least one.
func readPage(ctx context.Context, call tools.Call, request export.PageRequest) ([]byte, error) {
	view, err := call.Workspace.Index.View(ctx, wire.Earliest)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	reader := view.Cursor()
	defer reader.Close()
	linker, err := incidents.NewLinker(ctx, call.Workspace, view)
	if err != nil {
		return nil, err
	}
	write, err := source{call.Workspace, view, reader, linker}.writerFor(request)
	if err != nil {
		return nil, err
	}
	if err := call.Workspace.RecordExport(ctx, call.AuditDraft(action), string(request.Format), false); err != nil {
		return nil, err
	}
	page, covered, written := export.NewPageWriter(), 0, 0
	for ; covered < len(request.Traces) && !page.Full(); covered++ {
		id := request.Traces[covered]
		found, err := write(ctx, page, id)
		if errors.Is(err, persistence.ErrDamaged) {
			call.Workspace.Log.Error("a damaged trace stopped an export", "project", call.Workspace.ID, "trace", id, "error", err)
			return nil, fault.New(fault.Internal, "Trace %s is damaged. Delete it, or leave it out with a condition on trace_id.", id)
		} else if err != nil {
			return nil, err
		}
		if found {
			written++
		}
	}
	return page.Finish(covered, written)
}

func (s source) writerFor(request export.PageRequest) (traceWriter, error) {
	switch request.Format {
	case export.OTLP:
		return s.writeOTLP, nil
	case export.Cases:
		return s.assembled(writeCase), nil
	case export.Parquet:
		if !slices.Equal(request.Columns, rowColumns) {
			return nil, fault.Invalid("columns differs from this server's, which may have been upgraded. Begin the export again.")
		}
		return s.assembled(newRowWriter().write), nil
	}
	return nil, errFormat(request.Format)
}

// liveHeader returns a trace's header, and whether the trace is stored and has not expired.
func (s source) liveHeader(id trace.ID) (header spans.Header, live bool, err error) {
	header, err = spans.ReadHeader(s.reader, s.w.ID, id)
	return header, err == nil && header.Exists() && header.Last >= s.w.Cutoff(), err
}

// assembled returns the traceWriter for a format that is made from a trace's fields.
func (s source) assembled(write func(io.Writer, *field.Subject) error) traceWriter {
	return func(ctx context.Context, to io.Writer, id trace.ID) (found bool, err error) {
		err = s.w.RunFair(ctx, func() error {
			t, err := s.w.LoadUncached(ctx, s.reader, id)
			defer t.Release()
			if found = t != nil && t.Head.Last >= s.w.Cutoff(); !found {
				return err
			}
			subject, err := s.w.Subject(s.reader, t)
			if err != nil {
				return err
			}
			row, _ := s.view.Row(id)
			findings, err := s.linker.Findings(ctx, id, row.Aggregates)
			if err != nil {
				return err
			}
			subject.Detections = findings.Detections
			for _, link := range findings.Incidents {
				subject.Incidents = append(subject.Incidents, link.IncidentID.String())
			}
			return write(to, subject)
		})
		return found, err
	}
}
