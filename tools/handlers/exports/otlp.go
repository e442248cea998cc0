package exports

import (
	"context"
	"io"
	"slices"

	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// writeOTLP is the traceWriter for OTLP/JSON Lines. It writes the records as they were sent, so
// it need not assemble the trace.
func (s source) writeOTLP(ctx context.Context, to io.Writer, id trace.ID) (found bool, err error) {
	header, found, err := s.liveHeader(id)
	if !found {
		return false, err
	}
	release, err := s.w.ReserveBuildMemory(ctx, header.Size)
	if err != nil {
		return false, err
	}
	defer release()
	return true, s.w.RunFair(ctx, func() error {
		records, err := spans.ReadRecords(ctx, s.reader, s.w.ID, id, header)
		if err != nil {
			return err
		}
		if records, err = s.withEvaluations(id, header, records); err != nil {
			return err
		}
		return otlp.WriteLines(to, withoutReplacedSpans(records))
	})
}

// withEvaluations returns a trace's records with one log record for each of its evaluation
// entries. Those that an earlier export brought are numbered again among the others.
func (s source) withEvaluations(id trace.ID, header spans.Header, records []trace.Record) ([]trace.Record, error) {
	if header.AnnotationBytes == 0 || len(records) == 0 {
		return records, nil
	}
	entries, err := judgments.ReadEntries(s.reader, s.w.ID, id, trace.ExportedEvaluations(records))
	if err != nil {
		return nil, err
	}
	// The records get a time within the trace, so that they do not widen the period by which
	// logs with no trace id are matched to it.
	at := records[0].Start
	if log := records[0].Log; log != nil {
		at = log.Time
	}
	records = slices.DeleteFunc(records, func(r trace.Record) bool { return r.IsExportedEvaluation() })
	for n, entry := range entries {
		text, err := wire.Marshal(entry)
		if err != nil {
			return nil, err
		}
		records = append(records, trace.ExportEvaluation(id, at, n, string(text)))
	}
	return records, nil
}

// withoutReplacedSpans keeps only the last copy of a span that was sent more than once, since
// other systems would count each.
func withoutReplacedSpans(records []trace.Record) []trace.Record {
	last := make(map[trace.SpanID]int, len(records))
	for n := range records {
		if records[n].Log == nil {
			last[records[n].ID] = n
		}
	}
	kept := records[:0]
	for n := range records {
		if records[n].Log != nil || last[records[n].ID] == n {
			kept = append(kept, records[n])
		}
	}
	return kept
}
