package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	indent        = "  "
	maxTableWidth = 120
)

// Outline shows any JSON as indented fields, with a table for each list of records
// that fits in one, and for columns with their rows. It leaves nothing out.
func Outline(value gjson.Result) string { return strings.Join(outline(value), "\n") + "\n" }

func outline(value gjson.Result) []string {
	switch {
	case isFlat(value):
		return []string{Cell(value)}
	case value.IsObject():
		return outlineFields(value)
	case value.IsArray():
		return outlineItems(value.Array())
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", indent).Replace(value.Str), "\n")
	for i, line := range lines {
		lines[i] = "| " + Safe(line) // The bar keeps a user's lines from passing for fields.
	}
	return lines
}

// isFlat reports whether a value reads well as a Cell.
func isFlat(value gjson.Result) bool {
	switch {
	case value.IsObject():
		return len(value.Map()) == 0
	case value.IsArray():
		return !slices.ContainsFunc(value.Array(), func(item gjson.Result) bool { return item.Type == gjson.JSON || !isFlat(item) })
	}
	return !strings.Contains(value.Str, "\n")
}

func outlineFields(object gjson.Result) (lines []string) {
	width := 0
	for name := range object.ForEach {
		width = max(width, utf8.RuneCountInString(Safe(name.Str)))
	}
	hasGrid := isGrid(object)
	for name, member := range object.ForEach {
		label := Safe(name.Str) + ":"
		switch {
		case hasGrid && name.Str == "columns": // They head the rows.
		case hasGrid && name.Str == "rows":
			lines = append(append(lines, label), hangingIndent(indent, grid(object))...)
		case isFlat(member):
			lines = append(lines, fmt.Sprintf("%-*s %s", width+1, label, Cell(member)))
		default:
			lines = append(append(lines, label), hangingIndent(indent, outline(member))...)
		}
	}
	return lines
}

func outlineItems(items []gjson.Result) (lines []string) {
	if table, fits := tabulate(items); fits {
		return table
	}
	for _, item := range items {
		lines = append(lines, hangingIndent("- ", outline(item))...)
	}
	return lines
}

// tabulate formats records as a table, if they have the same flat fields and fit in
// maxTableWidth.
func tabulate(records []gjson.Result) (lines []string, fits bool) {
	var headings []string
	var rows [][]string
	for _, record := range records {
		var names, row []string
		for name, member := range record.ForEach {
			if !record.IsObject() || !isFlat(member) {
				return nil, false
			}
			names, row = append(names, Safe(name.Str)), append(row, Cell(member))
		}
		if len(names) == 0 || rows != nil && !slices.Equal(names, headings) {
			return nil, false
		}
		headings, rows = names, append(rows, row)
	}
	lines = strings.Split(strings.TrimSuffix(Table(headings, rows), "\n"), "\n")
	return lines, !slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > maxTableWidth })
}

// hangingIndent indents lines, the first behind a marker as wide as the indent.
func hangingIndent(marker string, lines []string) []string {
	for i := range lines {
		lines[i], marker = marker+lines[i], indent
	}
	return lines
}
