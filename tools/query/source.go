package query

import (
	"context"
	"errors"
	"slices"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
)

// segmentSource gives the columns of one part, for as long as one query visits it. It implements
// condition.Source.
type segmentSource struct {
	ctx    context.Context
	reader *Reader
	part   *index.Part
	// resolved has the last columns for which traces were read, so that a field that is used twice
	// is read once.
	resolved []resolvedColumn
	// mostText is the most bytes of text that one field has taken since filter last cleared it.
	mostText int
}

// needsColumns reports whether a condition, which may be nil, reads more than segments' headers.
func needsColumns(where *condition.Condition) bool {
	return slices.ContainsFunc(where.Fields(), func(f *field.Field) bool { return !inHeader(f) })
}

// hasColumns reports whether the part has stored columns, to a caller that needs them. The
// answer is incomplete if they are missing or out of date.
func (s *segmentSource) hasColumns() bool {
	if s.part.Outdated() {
		s.reader.incomplete.Store(true)
	}
	return s.part.HasColumns()
}

// stored returns a field's column without reading a trace.
func (s *segmentSource) stored(f *field.Field) (*column.Column, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if dimension, ok := findingDimensions[f.Name]; ok {
		return s.findings(dimension, false)
	}
	if build := headerColumns[f.Name]; build != nil {
		return s.part.CachedColumn(f.Name, func() (*column.Column, error) { return build(s) })
	}
	if !s.hasColumns() {
		return new(column.Writer).Column(s.part.RowCount(f.Level)), nil
	}
	return s.part.CachedColumn(f.Name, func() (*column.Column, error) {
		return f.Load(s.part.RowCount(f.Level), func(name string) (*column.Column, error) {
			return s.reader.view.ReadColumn(s.part, f.Level, name)
		})
	})
}

// Column returns the column that a condition tests, with no Unstored value in the given rows.
func (s *segmentSource) Column(f *field.Field, rows []uint32) (*column.Column, error) {
	if dimension, ok := findingDimensions[f.Name]; ok {
		return s.findings(dimension, true)
	}
	c, err := s.stored(f)
	if err != nil || c.UnstoredCode() == 0 {
		return c, err
	}
	return s.resolve(f, c, rows, maxConditionText)
}

// SpanEnds returns where each document's span rows end.
func (s *segmentSource) SpanEnds() []uint32 {
	if !s.hasColumns() {
		return make([]uint32, len(s.part.Trace))
	}
	return s.part.SpanEnds
}

// filter returns the rows for which a condition, which may be nil, holds. If the text that it
// has to read from their traces would take too much memory, it tests fewer rows at a time.
func (s *segmentSource) filter(where *condition.Condition, level column.Level, rows []uint32) ([]uint32, error) {
	var kept []uint32
	for step := len(rows); len(rows) > 0; step = min(step, len(rows)) {
		s.mostText = 0
		passed, err := where.Filter(s, level, rows[:step])
		if overflow, ok := errors.AsType[*textOverflow](err); ok && step > 1 {
			step = max(1, int(float64(step)*overflow.fitted/2))
			continue
		}
		if err != nil || kept == nil && step == len(rows) {
			return passed, err
		}
		kept, rows = append(kept, passed...), rows[step:]
		if s.mostText < maxConditionText/4 {
			step *= 2
		}
	}
	return kept, nil
}
