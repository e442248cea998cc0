package aggregate

import (
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query"
)

// maxExpansion is the most group memberships that list values may add to the rows of a segment.
const maxExpansion = 1 << 22

// rowSet is the rows of a batch that are aggregated. A row with a list value is in it once for
// each of its groups.
type rowSet struct {
	batch *query.Batch
	rows  []uint32
	// whole means that rows is every row of the segment once, so a column can be used as it is.
	whole bool
	docs  []uint32 // The trace of each span row, made on first use.
}

// indexes returns where each row is in a column of the given level, and whether that is the whole
// column in order.
func (s *rowSet) indexes(level column.Level) (indexes []uint32, whole bool) {
	if level == s.batch.Level {
		return s.rows, s.whole
	}
	if s.docs == nil {
		s.docs = pick(nil, s.batch.SpanDocs(), s.rows, s.whole)
	}
	return s.docs, false
}

// pick returns the values at the indexes: values itself if that is all of them, and otherwise a
// copy, which reuses *scratch unless scratch is nil.
func pick[T any](scratch *[]T, values []T, indexes []uint32, whole bool) []T {
	if whole {
		return values
	}
	if scratch == nil {
		scratch = new([]T)
	}
	*scratch = resize(*scratch, len(indexes))
	gather(*scratch, values, indexes)
	return *scratch
}

// readDimensions returns the codes of each Group for the rows of a set. It repeats the rows that
// have list values.
func (w *worker) readDimensions(set *rowSet) ([]dimension, error) {
	dimensions := make([]dimension, len(w.query.GroupBy))
	for n, group := range w.query.GroupBy {
		c, level, err := group.column(set.batch)
		if err != nil {
			return nil, err
		}
		indexes, whole := set.indexes(level)
		if c.Numbers != nil {
			c, whole = dictionaryOf(c.Numbers, indexes), true
		}
		dimensions[n] = dimension{dictionary: c.Dictionary, hashes: c.Hashes()}
		if c.Ends == nil {
			dimensions[n].codes = pick(&w.codes[n], c.Codes, indexes, whole)
			continue
		}
		var positions []uint32
		if dimensions[n].codes, positions, err = expand(c, indexes); err != nil {
			return nil, err
		}
		*set = rowSet{batch: set.batch, rows: pick(nil, set.rows, positions, false)}
		if len(set.rows) > len(set.batch.Rows)+maxExpansion {
			return nil, errTooManyElements
		}
		for earlier := range dimensions[:n] {
			dimensions[earlier].codes = pick(nil, dimensions[earlier].codes, positions, false)
		}
	}
	return dimensions, nil
}

var errTooManyElements = fault.Invalid("The lists in these fields put each row in too many groups. Group by fewer fields that have lists, or narrow the query with where.")

// column returns the column of the group's values in a batch, and its level.
func (g Group) column(b *query.Batch) (*column.Column, column.Level, error) {
	if g.Field == nil {
		return g.Period.column(b.Part.Start), column.Traces, nil
	}
	c, err := b.Column(g.Field)
	return c, g.Field.Level, err
}

// expand returns the distinct codes of each of some rows of a list column, with null for a row
// that has none. Beside each code it gives the position in rows that it came from.
func expand(c *column.Column, rows []uint32) (codes, positions []uint32, err error) {
	codes, positions = make([]uint32, 0, len(rows)), make([]uint32, 0, len(rows))
	lastSeen := make([]int, len(c.Dictionary)) // One more than the position.
	for position, row := range rows {
		before := len(codes)
		for _, code := range c.RowCodes(row) {
			if code != 0 && lastSeen[code] != position+1 {
				lastSeen[code] = position + 1
				codes, positions = append(codes, code), append(positions, uint32(position))
			}
		}
		if len(codes) == before {
			codes, positions = append(codes, 0), append(positions, uint32(position))
		}
		if len(codes) > len(rows)+maxExpansion {
			return nil, nil, errTooManyElements
		}
	}
	return codes, positions, nil
}

// dictionaryOf returns a dictionary column that has a row for the number at each of the indexes.
func dictionaryOf(numbers []float64, indexes []uint32) *column.Column {
	c := &column.Column{Dictionary: make([]column.Value, 1), Codes: make([]uint32, len(indexes))}
	codes := map[float64]uint32{}
	for n, at := range indexes {
		value := column.OfNumber(numbers[at])
		if value.Kind == column.Null {
			continue
		}
		code, known := codes[value.Number]
		if !known {
			code = uint32(len(c.Dictionary))
			codes[value.Number], c.Dictionary = code, append(c.Dictionary, value)
		}
		c.Codes[n] = code
	}
	return c
}

// column returns the number of the bucket of each time.
func (p Period) column(times []int64) *column.Column {
	first, last := p.Bucket(slices.Min(times)), p.Bucket(slices.Max(times))
	if last-first > int64(len(times)) {
		c := &column.Column{Numbers: make([]float64, len(times))}
		for row, nanos := range times {
			c.Numbers[row] = float64(p.Bucket(nanos))
		}
		return c
	}
	c := &column.Column{Dictionary: make([]column.Value, 1), Codes: make([]uint32, len(times))}
	for bucket := first; bucket <= last; bucket++ {
		c.Dictionary = append(c.Dictionary, column.OfNumber(float64(bucket)))
	}
	for row, nanos := range times {
		c.Codes[row] = uint32(p.Bucket(nanos)-first) + 1
	}
	return c
}
