package query

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// These bound the distinct text that is read from traces at once, for one field of one segment. A
// condition can test fewer rows at a time, so it gets less. Only tests change them.
var (
	maxConditionText = 8 << 20
	maxColumnText    = 48 << 20
)

var errTooMuchText = fault.Invalid("This field has too much distinct text to group or measure by. Use it in where instead, or narrow the query.")

// textOverflow is the error for values that take more memory than they may.
type textOverflow struct {
	fitted float64 // The share of the traces whose values did fit.
}

func (*textOverflow) Error() string { return errTooMuchText.Error() }
func (*textOverflow) Unwrap() error { return errTooMuchText }

// resolvedColumn is a field's column with no Unstored value in some rows.
type resolvedColumn struct {
	name   string
	rows   []uint32
	values *column.Column
}

// resolve returns a column that has a field's values in some rows, which are in order. It takes
// them from stored, except that it reads the trace of each row that is Unstored there. It fails
// with a textOverflow if their text takes more than maxText bytes.
func (s *segmentSource) resolve(f *field.Field, stored *column.Column, rows []uint32, maxText int) (*column.Column, error) {
	keptBytes := 0
	for _, known := range s.resolved {
		if known.name == f.Name && isSubset(rows, known.rows) {
			return known.values, nil
		}
		keptBytes += known.values.Size()
	}
	if keptBytes > maxText {
		s.resolved = nil
	}
	var unstored []uint32
	for code, n := stored.UnstoredCode(), 0; n < len(rows); n++ {
		if slices.Contains(stored.RowCodes(rows[n]), code) {
			unstored = append(unstored, rows[n])
		}
	}
	if len(unstored) == 0 {
		return stored, nil
	}
	read := traceRead{
		segmentSource: s, field: f, rows: unstored, docs: unstored, maxText: maxText,
		values: make([][]column.Value, len(unstored)), texts: map[string]string{},
	}
	if f.Level == column.Spans {
		read.docs = column.DocsOf(s.part.SpanEnds, unstored)
	}
	if err := read.run(); err != nil {
		return nil, err
	}
	s.mostText = max(s.mostText, read.textBytes)
	w := column.Writer{SharesText: true}
	var buffer []column.Value
	for next, n := 0, 0; n < len(rows); n++ {
		buffer = stored.AppendValues(buffer[:0], rows[n])
		values := buffer
		if next < len(unstored) && unstored[next] == rows[n] {
			values = read.values[next]
			next++
		}
		for _, v := range values {
			w.Add(rows[n], v)
		}
	}
	values := w.Column(s.part.RowCount(f.Level))
	s.resolved = append(s.resolved, resolvedColumn{f.Name, slices.Clone(rows), values})
	return values, nil
}

// traceRead reads one field's values for some rows from their traces.
type traceRead struct {
	*segmentSource
	field   *field.Field
	rows    []uint32
	docs    []uint32         // The documents of rows.
	values  [][]column.Value // For each of rows. A trace that has been deleted leaves its own null.
	maxText int

	mu        sync.Mutex
	texts     map[string]string // One copy of each text, which does not point into a trace.
	textBytes int
}

// run fills in the values. It gives up its processor meanwhile, so that the traces are read in
// parallel and in short slices of time.
func (t *traceRead) run() (err error) {
	ids := make([]trace.ID, len(t.docs))
	for n, doc := range t.docs {
		ids[n] = t.part.Trace[doc]
	}
	const tracesPerGoroutine = 8
	w := t.reader.workspace
	w.Yield(func() {
		_, err = w.ScanTraces(t.ctx, t.reader.view.Snapshot, ids, len(ids)/tracesPerGoroutine, time.Time{}, func() workspace.Visitor { return t.visit })
	})
	return err
}

// visit reads the values of the rows of docs[n].
func (t *traceRead) visit(n int, loaded *workspace.Trace) (err error) {
	subject := &field.Subject{Trace: loaded.Trace}
	if strings.HasPrefix(t.field.Name, field.ScorePrefix) {
		subject.Scores, err = t.reader.workspace.Scores(t.reader.view.Snapshot, loaded)
		if err != nil {
			return err
		}
	}
	if t.field.Level == column.Traces {
		return t.keep(n, t.field.AppendValues(nil, subject, nil), n)
	}
	first, end := column.Range(t.part.SpanEnds, t.docs[n])
	spanOfRow, err := t.indexedSpans(loaded, int(end-first))
	at, _ := slices.BinarySearch(t.rows, first)
	for ; err == nil && at < len(t.rows) && int(t.rows[at]-first) < len(spanOfRow); at++ {
		err = t.keep(at, t.field.AppendValues(nil, subject, spanOfRow[t.rows[at]-first]), n)
	}
	return err
}

// indexedSpans returns the span of each of a document's count span rows. The store may have more
// spans, which came after the trace was indexed. The rows are then those that arrived first.
func (t *traceRead) indexedSpans(loaded *workspace.Trace, count int) ([]*trace.Span, error) {
	all := make([]*trace.Span, len(loaded.Spans))
	for n := range all {
		all[n] = &loaded.Spans[n]
	}
	if len(all) <= count {
		return all, nil
	}
	records, err := spans.ReadRecords(t.ctx, t.reader.view.Snapshot, t.reader.workspace.ID, loaded.ID, loaded.Head)
	if err != nil {
		return nil, err
	}
	late := make(map[trace.SpanID]bool, len(all))
	for _, span := range all {
		late[span.ID] = true
	}
	for n := 0; n < len(records) && len(late) > len(all)-count; n++ {
		if records[n].Log == nil {
			delete(late, records[n].ID)
		}
	}
	all = slices.DeleteFunc(all, func(span *trace.Span) bool { return late[span.ID] })
	return all[:min(len(all), count)], nil
}

// keep sets the values of rows[at], which belongs to docs[n].
func (t *traceRead) keep(at int, values []column.Value, n int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, v := range values {
		text, known := t.texts[v.Text]
		if !known {
			text = strings.Clone(v.Text)
			t.texts[text] = text
			t.textBytes += len(text)
		}
		values[i].Text = text
	}
	t.values[at] = values
	if t.textBytes > t.maxText && len(t.docs) > 1 { // One trace is in memory in any case.
		return &textOverflow{fitted: float64(n) / float64(len(t.docs))}
	}
	return nil
}
