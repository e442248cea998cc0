package condition

import "github.com/callboard/callboard/persistence/index/column"

// The functions of this file take and return row numbers in ascending order. ends is a
// Source's SpanEnds.

// spansWithin returns those of the span rows that belong to the documents.
func spansWithin(ends, docs, spans []uint32) []uint32 {
	kept, next := make([]uint32, 0, len(spans)), 0
	for _, doc := range docs {
		from, to := column.Range(ends, doc)
		for ; next < len(spans) && spans[next] < to; next++ {
			if spans[next] >= from {
				kept = append(kept, spans[next])
			}
		}
	}
	return kept
}

// without returns the rows that are not in a subset of them.
func without(rows, subset []uint32) []uint32 {
	rest := make([]uint32, 0, len(rows)-len(subset))
	for _, row := range rows {
		if len(subset) > 0 && subset[0] == row {
			subset = subset[1:]
		} else {
			rest = append(rest, row)
		}
	}
	return rest
}
