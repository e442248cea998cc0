// Package render lays out JSON for a terminal. All that it returns has passed
// through Safe. It imports nothing of the project.
package render

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/tidwall/gjson"
)

const emptyCell = "-"

// Safe escapes, as \uXXXX, each character that could command a terminal, break a line or
// reorder text. That is also its escape in JSON.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// JSON returns a value as indented JSON.
func JSON(value gjson.Result) string {
	lines := strings.Split(strings.TrimSpace(value.Get("@pretty").Raw), "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n") + "\n"
}

// Cell formats a value on one line, for a table.
func Cell(value gjson.Result) string {
	var parts []string
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			parts = append(parts, Cell(item))
		}
	case value.IsObject():
		for name, member := range value.ForEach {
			parts = append(parts, Safe(name.Str)+"="+Cell(member))
		}
	case value.Type == gjson.Number:
		return value.Raw
	case value.String() != "":
		return Safe(value.String())
	}
	if len(parts) == 0 {
		return emptyCell
	}
	return strings.Join(parts, ", ")
}

// Table aligns rows of safe cells under their headings.
func Table(headings []string, rows [][]string) string {
	capitals := strings.Split(strings.ToUpper(strings.Join(headings, "\t")), "\t")
	return align(append([][]string{capitals}, rows...))
}

// align pads the cells of each column to one width.
func align(rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // A strings.Builder never fails.
	return text.String()
}
