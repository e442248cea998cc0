package index

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
)

// columnSource is a part whose columns are being merged.
type columnSource struct {
	columnReader
	directory *columnDirectory
	// newRow has each row's number in the merged segment, or column.Dropped, for each level.
	newRow [2][]uint32
}

// mergeColumns writes the columns of the sources' live documents, and sets their span rows in
// rows. It holds one decoded column at a time. It returns nil if a source has no columns,
// since the merged segment must then be rebuilt from its traces too.
func mergeColumns(ctx context.Context, view *View, merging []*mergeSource, rows *rowWriter) (*columnBlockWriter, error) {
	if slices.ContainsFunc(merging, func(s *mergeSource) bool { return !s.HasColumns() }) {
		return nil, nil
	}
	sources := make([]*columnSource, len(merging))
	for n, from := range merging {
		s := &columnSource{columnReader: columnReader{view: view, part: &from.Part}}
		directory, err := s.readDirectory()
		if err != nil {
			return nil, err
		}
		s.directory, sources[n] = directory, s
		s.renumber(rows)
	}
	w := new(columnBlockWriter)
	for _, level := range []column.Level{column.Traces, column.Spans} {
		if err := mergeLevel(ctx, w, sources, level, rows.RowCount(level)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// renumber appends the span rows of the part's live documents to rows, and fills newRow.
func (s *columnSource) renumber(rows *rowWriter) {
	for level := range s.newRow {
		s.newRow[level] = slices.Repeat([]uint32{column.Dropped}, s.part.RowCount(column.Level(level)))
	}
	next := uint32(rows.RowCount(column.Spans))
	for _, doc := range s.part.appendLive(nil) {
		s.newRow[column.Traces][doc] = uint32(len(rows.SpanEnds))
		for row, end := column.Range(s.part.SpanEnds, doc); row < end; row++ {
			s.newRow[column.Spans][row] = next
			next++
		}
		rows.SpanEnds = append(rows.SpanEnds, next)
	}
}

// mergeLevel writes the columns of one level, which has so many rows after the merge.
func mergeLevel(ctx context.Context, w *columnBlockWriter, sources []*columnSource, level column.Level, rows int) error {
	kept, leftOut := chooseColumns(sources, level)
	overflowed := make([]bool, rows)
	for _, name := range append(leftOut, overflowColumn) {
		values, _, err := mergeColumn(ctx, sources, level, name)
		if err != nil {
			return err
		}
		for _, row := range values.Rows() {
			overflowed[row] = true
		}
	}
	var overflow column.Writer
	for row, marked := range overflowed {
		if marked {
			overflow.Add(uint32(row), column.OfBool(true))
		}
	}
	w.add(level, overflowColumn, &overflow, false)
	for _, name := range kept {
		values, partial, err := mergeColumn(ctx, sources, level, name)
		if err != nil {
			return err
		}
		w.add(level, name, values, partial)
	}
	return nil
}

// chooseColumns returns the names of the columns to keep and of those to leave out, both in
// order. If there are too many keyed columns, it keeps those with the most values.
func chooseColumns(sources []*columnSource, level column.Level) (kept, leftOut []string) {
	counts := map[string]int{}
	for _, s := range sources {
		for _, entry := range s.directory[level] {
			if isKeyed(entry.name) {
				counts[entry.name] += int(entry.values)
			} else if entry.name != overflowColumn {
				kept = append(kept, entry.name)
			}
		}
	}
	keyed := slices.Collect(maps.Keys(counts))
	if len(keyed) > maxKeyedColumns {
		slices.SortFunc(keyed, func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		keyed, leftOut = keyed[:maxKeyedColumns], keyed[maxKeyedColumns:]
	}
	kept = append(kept, keyed...)
	slices.Sort(kept)
	slices.Sort(leftOut)
	return slices.Compact(kept), leftOut
}

// mergeColumn joins the live values of one column, and reports whether some may be missing.
func mergeColumn(ctx context.Context, sources []*columnSource, level column.Level, name string) (merged *column.Writer, partial bool, err error) {
	total := 0
	for _, s := range sources {
		if entry := s.directory.find(level, name); entry != nil {
			total += int(entry.values)
		}
	}
	merged = new(column.Writer)
	merged.Reserve(total)
	for _, s := range sources {
		values, err := s.read(level, s.directory.find(level, name))
		if err != nil {
			return nil, false, err
		}
		merged.AddAll(values, s.newRow[level])
		partial = partial || s.directory.mayLack(level, name)
	}
	return merged, partial, ctx.Err()
}
