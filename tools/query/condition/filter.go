package condition

import (
	"math"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/field"
)

// Source is the columns of one segment.
type Source interface {
	// Column returns a field's column at the field's own level. It must be right for at least the
	// given rows of that level, with no Unstored value among them.
	Column(f *field.Field, rows []uint32) (*column.Column, error)
	// SpanEnds says that the span rows of document d are from SpanEnds[d-1] up to SpanEnds[d].
	SpanEnds() []uint32
}

// Filter returns those of the rows for which the condition holds. The rows are of the given
// level, in ascending order, and are not modified. Cheap comparisons run first, so that a field
// that needs the traces is read only for the rows that are left.
func (c *Condition) Filter(source Source, level column.Level, rows []uint32) ([]uint32, error) {
	switch {
	case c == nil || len(rows) == 0:
		return rows, nil
	case level == column.Spans && !c.readsSpans:
		docs, err := c.Filter(source, column.Traces, column.DocsOf(source.SpanEnds(), rows))
		return spansWithin(source.SpanEnds(), docs, rows), err
	case c.comparison == nil && !c.all:
		return c.filterAny(source, level, rows)
	case level == column.Traces && c.readsSpans:
		return c.filterTracesBySpans(source, rows)
	case c.comparison != nil:
		return c.comparison.filter(source, rows)
	}
	return filterAll(c.children, source, level, rows)
}

func filterAll(conditions []*Condition, source Source, level column.Level, rows []uint32) (_ []uint32, err error) {
	for _, c := range conditions {
		rows, err = c.Filter(source, level, rows)
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// filterAny filters by an OR group. Each child tests only the rows that no earlier one kept.
func (c *Condition) filterAny(source Source, level column.Level, rows []uint32) ([]uint32, error) {
	left := rows
	for _, child := range c.children {
		kept, err := child.Filter(source, level, left)
		if err != nil {
			return nil, err
		}
		left = without(left, kept)
	}
	return without(rows, left), nil
}

// filterTracesBySpans keeps the documents that have a span for which a comparison or an AND
// group holds.
func (c *Condition) filterTracesBySpans(source Source, docs []uint32) ([]uint32, error) {
	parts := c.children
	if c.comparison != nil {
		parts = []*Condition{c}
	}
	firstOfSpans := slices.IndexFunc(parts, func(part *Condition) bool { return part.readsSpans })
	docs, err := filterAll(parts[:firstOfSpans], source, column.Traces, docs)
	if err != nil {
		return nil, err
	}
	ends := source.SpanEnds()
	spans, err := filterAll(parts[firstOfSpans:], source, column.Spans, column.AppendSpanRows(nil, ends, docs))
	return column.DocsOf(ends, spans), err
}

// filter returns the rows, of the field's own level, for which the comparison holds.
func (c *comparison) filter(source Source, rows []uint32) ([]uint32, error) {
	passed := make([]uint8, len(rows))
	for _, f := range c.compared {
		values, err := source.Column(f, rows)
		if err != nil {
			return nil, err
		}
		if values.Numbers != nil {
			c.markNumbers(values.Numbers, rows, passed)
		} else {
			c.markCodes(values, rows, passed)
		}
	}
	kept, count, negated := make([]uint32, len(rows)), 0, bit(c.negated)
	for n, row := range rows { // Without a branch, which the processor could not predict.
		kept[count] = row
		count += int(passed[n] ^ negated)
	}
	return kept[:count], nil
}

// markNumbers sets passed[n] to 1 if the number of rows[n] passes the test.
func (c *comparison) markNumbers(numbers []float64, rows []uint32, passed []uint8) {
	passes := c.number
	if passes == nil || c.text != nil {
		passes = func(number float64) bool { return c.passes(column.OfNumber(number)) }
	}
	for n, row := range rows {
		if number := numbers[row]; !math.IsNaN(number) {
			passed[n] |= bit(passes(number))
		}
	}
}

// markCodes sets passed[n] to 1 if any value of rows[n] passes the test. It tests each entry of
// the dictionary at most once, and only if one of the rows has it.
func (c *comparison) markCodes(values *column.Column, rows []uint32, passed []uint8) {
	const tested = 2 // Set beside the result, which is the lowest bit.
	results := make([]uint8, len(values.Dictionary))
	if values.Ends == nil {
		for n, row := range rows {
			code := values.Codes[row]
			if results[code] == 0 {
				results[code] = tested | bit(c.passes(values.Dictionary[code]))
			}
			passed[n] |= results[code] & 1
		}
		return
	}
	for n, row := range rows {
		for _, code := range values.RowCodes(row) {
			if results[code] == 0 {
				results[code] = tested | bit(c.passes(values.Dictionary[code]))
			}
			passed[n] |= results[code] & 1
		}
	}
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}
