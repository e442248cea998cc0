package column

import "sync/atomic"

// rowNumbers holds 0, 1, 2 and so on, for at least the largest segment that has been scanned.
var rowNumbers atomic.Pointer[[]uint32]

// FirstRows returns the rows from zero up to count. They are shared, so that selecting a whole
// segment takes no work, and must not be changed.
func FirstRows(count int) []uint32 {
	rows := rowNumbers.Load()
	if rows == nil || len(*rows) < count {
		rows = new(make([]uint32, count+count/2))
		for row := range *rows {
			(*rows)[row] = uint32(row)
		}
		rowNumbers.Store(rows)
	}
	return (*rows)[:count:count]
}

// AppendSpanRows appends the span rows of some documents, which are in order. ends says
// where the span rows of each document end.
func AppendSpanRows(rows, ends, docs []uint32) []uint32 {
	if len(docs) == 0 {
		return rows
	}
	all := FirstRows(int(ends[len(ends)-1]))
	for len(docs) > 0 {
		run := 1 // The rows of adjacent documents are copied together.
		for run < len(docs) && docs[run] == docs[run-1]+1 {
			run++
		}
		from, _ := Range(ends, docs[0])
		rows, docs = append(rows, all[from:ends[docs[run-1]]]...), docs[run:]
	}
	return rows
}

// DocsOf returns the documents that have any of some span rows, which are in order. ends is as for
// AppendSpanRows.
func DocsOf(ends, spans []uint32) []uint32 {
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
