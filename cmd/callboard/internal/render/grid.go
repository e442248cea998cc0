package render

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// isGrid reports whether an object has a list of column names, and rows that are lists of cells.
func isGrid(object gjson.Result) bool {
	return object.Get("columns.0").Type == gjson.String && object.Get("rows").IsArray()
}

// grid formats an object's columns and rows as a table. The headings keep their case, since they
// are names to give again in a query.
func grid(object gjson.Result) []string {
	var rows [][]string
	for _, row := range append([]gjson.Result{object.Get("columns")}, object.Get("rows").Array()...) {
		var cells []string
		for _, cell := range row.Array() {
			cells = append(cells, gridCell(cell))
		}
		rows = append(rows, cells)
	}
	return strings.Split(strings.TrimSuffix(align(rows), "\n"), "\n")
}

// gridCell is Cell, but quotes text that would look like null, since that is a group of its own.
func gridCell(cell gjson.Result) string {
	if text := strings.TrimSpace(cell.Str); cell.Type == gjson.String && (text == "" || text == emptyCell) {
		return strconv.Quote(cell.Str)
	}
	return Cell(cell)
}
