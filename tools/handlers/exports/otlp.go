package exports

import (
	"context"
	"io"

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
		evaluations, err := s.evaluationRecords(id, header, records)
		if err != nil {
			return err
		}
		return otlp.WriteLines(to, append(withoutRepeats(records), evaluations...))
	})
}

// evaluationRecords returns one log record for each evaluation entry of a trace, given the
// trace's records. Entries that an earlier export brought are numbered again among the others.
func (s source) evaluationRecords(id trace.ID, header spans.Header, records []trace.Record) (evaluations []trace.Record, err error) {
	exported := trace.ExportedEvaluations(records)
	if header.AnnotationBytes == 0 && exported == nil || len(records) == 0 {
		return nil, nil
	}
	entries, err := judgments.ReadEntries(s.reader, s.w.ID, id, exported)
	if err != nil {
		return nil, err
	}
	// The records get a time within the trace, so that they do not widen the period by which
	// logs with no trace id are matched to it.
	at := records[0].Start
	if log := records[0].Log; log != nil {
		at = log.Time
	}
	for n, entry := range entries {
		text, err := wire.Marshal(entry)
		if err != nil {
			return nil, err
		}
		evaluations = append(evaluations, trace.ExportEvaluation(id, at, n, string(text)))
	}
	return evaluations, nil
}

// withoutRepeats returns the last copy of each span and then each distinct log, since other
// systems would count a record that was sent twice as two. It leaves out exported evaluations.
func withoutRepeats(records []trace.Record) []trace.Record {
	last := make(map[trace.SpanID]int, len(records))
	for n := range records {
		if records[n].Log == nil {
			last[records[n].ID] = n
		}
	}
	kept := make([]trace.Record, 0, len(records))
	for n := range records {
		if records[n].Log == nil && last[records[n].ID] == n {
			kept = append(kept, records[n])
		}
	}
	for _, log := range trace.DistinctLogs(records) {
		kept = append(kept, *log)
	}
	return kept
}
