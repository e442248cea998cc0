package condition

import "github.com/callboard/callboard/persistence/index/column"

// The functions of this file take and return row numbers in ascending order. ends is a
// Source's SpanEnds.

// spansOf returns all the span rows of the documents.
func spansOf(ends, docs []uint32) []uint32 {
	count := uint32(0)
	for _, doc := range docs {
		from, to := column.Range(ends, doc)
		count += to - from
	}
	spans := make([]uint32, 0, count)
	for _, doc := range docs {
		for row, to := column.Range(ends, doc); row < to; row++ {
			spans = append(spans, row)
		}
	}
	return spans
}

// docsOf returns the documents that have any of the span rows.
func docsOf(ends, spans []uint32) []uint32 {
	docs := make([]uint32, 0, min(len(ends), len(spans)))
	doc, end := uint32(0), uint32(0) // The last document found, and where its rows end.
	for _, row := range spans {
		if row < end {
			continue
		}
		for ends[doc] <= row {
			doc++
		}
		docs, end = append(docs, doc), ends[doc]
	}
	return docs
}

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
