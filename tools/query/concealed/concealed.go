// Package concealed finds, in the index, the trace text that stored records keep only as a digest
// (see fixes.Conceal). Once no live trace has a text, it cannot be found. The package imports
// field, detect/shift, persistence and protocol.
package concealed

import (
	"strings"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/field"
)

// Text returns the value of a field that a stored text stands for. If no trace in the view has
// that value, it returns the digest itself, for which fixes.IsConcealed holds.
func Text(view *index.View, fieldName, stored string) (string, error) {
	if !fixes.IsConcealed(stored) {
		return stored, nil
	}
	f, err := field.Parse(fieldName)
	if err != nil {
		return stored, err
	}
	for n := range view.Parts {
		text, err := findInPart(view, &view.Parts[n], f, stored)
		if text != "" || err != nil {
			return text, err
		}
	}
	return stored, nil
}

// Conditions returns a copy of stored conditions with their texts revealed, and reports whether
// all were found. A text that was not stays a digest, which selects no trace.
func Conditions(view *index.View, stored []fixes.Condition) (revealed []fixes.Condition, found bool, err error) {
	found = true
	for _, c := range stored {
		revealed = append(revealed, c.MapTexts(func(text string) string {
			if err == nil {
				text, err = Text(view, c.Field, text)
			}
			found = found && !fixes.IsConcealed(text)
			return text
		}))
	}
	return revealed, found, err
}

// findInPart returns the text with a digest among a field's values in a part's live traces, or "".
func findInPart(view *index.View, part *index.Part, f *field.Field, digest string) (string, error) {
	if f.Name == "workflow_name" {
		return findWorkflow(part, digest), nil
	}
	if !part.HasColumns() {
		return "", nil
	}
	values, err := view.ReadColumn(part, f.Level, f.Name)
	if values == nil {
		return "", err
	}
	for code, value := range values.Dictionary {
		if value.Kind == column.Text && fixes.Digest(value.Text) == digest && isLive(part, f.Level, values, uint32(code)) {
			return value.Text, nil
		}
	}
	return "", nil
}

func findWorkflow(part *index.Part, digest string) string {
	tried := make([]bool, len(part.Names))
	for doc, ordinal := range part.Workflow {
		if tried[ordinal] || !part.Has(uint32(doc)) {
			continue
		}
		tried[ordinal] = true
		if fixes.Digest(part.Names[ordinal]) == digest {
			return part.Names[ordinal]
		}
	}
	return ""
}

// isLive reports whether a live trace has the value with a code.
func isLive(part *index.Part, level column.Level, values *column.Column, code uint32) bool {
	for row := range uint32(part.RowCount(level)) {
		doc := row
		if level == column.Spans {
			doc = part.SpanDocs()[row]
		}
		for _, other := range values.RowCodes(row) {
			if other == code && part.Has(doc) {
				return true
			}
		}
	}
	return false
}

// question returns the evaluation question that a stored text stands for, or else that text.
func question(view *index.View, stored string) (text string, err error) {
	text = stored
	for n := 0; n < len(view.Parts) && fixes.IsConcealed(text) && err == nil; n++ {
		if !view.Parts[n].HasColumns() {
			continue
		}
		err = view.EachColumn(&view.Parts[n], func(_ column.Level, name string, _ int) {
			if key, isScore := strings.CutPrefix(name, field.ScorePrefix); isScore && fixes.Digest(key) == stored {
				text = key
			}
		})
	}
	return text, err
}
