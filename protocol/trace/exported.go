package trace

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// An evaluation that was posted, or that a judge gave, is stored beside a trace's records. An
// export writes each such entry as a log record, so that it travels wherever OTLP does. Assemble
// reads those records back as entries, and does not show them as logs.
const (
	exportedEvaluationEvent = "callboard.evaluation"
	// sequenceKey holds an entry's place among those of its trace. It keeps their order, and
	// tells two equal entries from one that was imported twice.
	sequenceKey = "callboard.evaluation.sequence"
)

// ExportEvaluation returns the log record for the nth evaluation entry of a trace, given as JSON.
func ExportEvaluation(id ID, at wire.Time, n int, entry string) Record {
	return Record{TraceID: id, Log: &Log{
		Time: at, Event: exportedEvaluationEvent, Body: String(entry), Attrs: Attrs{{sequenceKey, Int(int64(n))}},
	}}
}

// IsExportedEvaluation reports whether the record is one that [ExportEvaluation] made.
func (r *Record) IsExportedEvaluation() bool {
	return r.Log != nil && r.Log.Event == exportedEvaluationEvent
}

// ExportedEvaluations returns the entries that the records hold, each once and in sequence.
func ExportedEvaluations(records []Record) (entries []string) {
	type numbered struct {
		sequence int64
		entry    string
	}
	var found []numbered
	for i := range records {
		if record := &records[i]; record.IsExportedEvaluation() {
			sequence, _ := record.Log.Attrs.Get(sequenceKey)
			found = append(found, numbered{sequence.Int(), record.Log.Body.Text()})
		}
	}
	slices.SortFunc(found, func(a, b numbered) int {
		return cmp.Or(cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.entry, b.entry))
	})
	for _, each := range slices.Compact(found) {
		entries = append(entries, each.entry)
	}
	return entries
}
