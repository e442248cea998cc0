package convert

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// isIndexedDataFrame reports whether an object's first member is a row of spans under its index.
func isIndexedDataFrame(object gjson.Result) bool {
	for _, row := range members(object) {
		return fieldsOf(row).has("context.trace_id")
	}
	return false
}

// dataFrameRows returns, as objects, the rows of a dataframe that pandas wrote as
// JSON with the orient "split", "columns" (its default) or "index".
func dataFrameRows(frame gjson.Result) (rows []gjson.Result) {
	var order []string
	cells := map[string][]string{}
	add := func(index, column string, cell gjson.Result) {
		if cells[index] == nil {
			order = append(order, index)
		}
		cells[index] = append(cells[index], quote(column)+":"+cell.Raw)
	}
	switch f := fieldsOf(frame); {
	case f.has("columns", "data"):
		columns := f["columns"].Array()
		for index, row := range f["data"].Array() {
			values := row.Array()
			for i := range min(len(values), len(columns)) {
				add(strconv.Itoa(index), columns[i].Str, values[i])
			}
		}
	case f.has("context.trace_id"):
		for column, values := range members(frame) {
			for index, cell := range members(values) {
				add(index, column, cell)
			}
		}
	default:
		return frame.Get("@values").Array()
	}
	for _, index := range order {
		rows = append(rows, gjson.Parse("{"+strings.Join(cells[index], ",")+"}"))
	}
	return rows
}
