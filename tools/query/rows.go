package query

import (
	"sync/atomic"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
)

// rowNumbers holds 0, 1, 2 and so on, for at least the largest segment that has been scanned.
var rowNumbers atomic.Pointer[[]uint32]

// firstRows returns the rows from zero up to count. They are shared, so that selecting a whole
// segment takes no work, and must not be changed.
func firstRows(count int) []uint32 {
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

// appendSpanRows appends the span rows of some documents, which are in order.
func appendSpanRows(rows []uint32, part *index.Part, docs []uint32) []uint32 {
	all := firstRows(part.RowCount(column.Spans))
	for len(docs) > 0 {
		run := 1 // The rows of adjacent documents are copied together.
		for run < len(docs) && docs[run] == docs[run-1]+1 {
			run++
		}
		from, _ := column.Range(part.SpanEnds, docs[0])
		rows, docs = append(rows, all[from:part.SpanEnds[docs[run-1]]]...), docs[run:]
	}
	return rows
}

// docsOf returns the documents of some span rows, which are in order, each once.
func docsOf(part *index.Part, rows []uint32) (docs []uint32) {
	spanDocs := part.SpanDocs()
	for _, row := range rows {
		if doc := spanDocs[row]; len(docs) == 0 || docs[len(docs)-1] != doc {
			docs = append(docs, doc)
		}
	}
	return docs
}

// isSubset reports whether every one of some rows is among others. Both are in order.
func isSubset(rows, others []uint32) bool {
	for _, other := range others {
		if len(rows) > 0 && rows[0] == other {
			rows = rows[1:]
		}
	}
	return len(rows) == 0
}
