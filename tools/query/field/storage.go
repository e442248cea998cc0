package field

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

// The limits on what is stored in columns. Whatever is past them is read from the traces.
const (
	maxKeyBytes       = 256
	maxListValues     = 32
	maxResourceValues = 128 // Each is repeated in the row of every span.
	maxArgumentValues = 32  // Of one tool call.
	maxArgumentBytes  = 64
	maxArgumentSteps  = 4
)

// These columns mark the spans of which a whole group of values was left out.
const (
	omittedResource  = internalPrefix + "omitted.resource"
	omittedArguments = internalPrefix + "omitted.arguments"
)

var unstored = column.Value{Kind: column.Unstored}

// isStorableKey reports whether a key is short, and is what Parse would read from a column's name.
func isStorableKey(key string) bool {
	return key != "" && len(key) <= maxKeyBytes && key == strings.TrimSpace(key)
}

// attributeStorage says where an attribute is found. Inputs, outputs and the like get no columns,
// which would hold much of each trace a second time.
func attributeStorage(key string) Storage {
	if !isStorableKey(key) || trace.IsPayloadKey(key) {
		return InTrace
	}
	return InColumn
}

// isStorablePath reports whether the argument at a path has a column: it is not deep, and no
// step of it is a number or has a character that paths give a meaning to.
func isStorablePath(path string) bool {
	steps := 0
	for step := range strings.SplitSeq(path, ".") {
		steps++
		if step == "" || step != strings.TrimSpace(step) || isIndex(step) || strings.ContainsAny(step, "[]#*") {
			return false
		}
	}
	return steps <= maxArgumentSteps && isStorableKey(path)
}

// Load returns the field's column in a segment that has the given number of rows at the field's
// level. stored returns the segment's column of a name at that level, or nil if it has none.
// A row is Unstored in the result if the trace must be read to learn its values. Load is not
// for a field that is InHeader.
func (f *Field) Load(rows int, stored func(name string) (*column.Column, error)) (*column.Column, error) {
	if f.Storage != InColumn {
		return &column.Column{Dictionary: []column.Value{{}, unstored}, Codes: slices.Repeat([]uint32{1}, rows)}, nil
	}
	values, err := stored(f.Name)
	if err != nil {
		return nil, err
	}
	if values == nil {
		values = &column.Column{Dictionary: []column.Value{{}}, Codes: make([]uint32, rows)}
	}
	if f.omitted == "" {
		return values, nil
	}
	omitted, err := stored(f.omitted)
	if err != nil || omitted == nil {
		return values, err
	}
	return markOmitted(values, omitted, rows), nil
}

// markOmitted returns a copy of a column in which each null row that has a mark is Unstored.
func markOmitted(values, marks *column.Column, rows int) *column.Column {
	marked := column.Writer{SharesText: true}
	var inRow []column.Value
	for row := range uint32(rows) {
		inRow = values.AppendValues(inRow[:0], row)
		if len(inRow) == 0 && len(marks.AppendValues(inRow, row)) > 0 {
			marked.Add(row, unstored)
		}
		for _, value := range inRow {
			marked.Add(row, value)
		}
	}
	return marked.Column(rows)
}
