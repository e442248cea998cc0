// Package causes finds what sets some rows of a table apart from the others, and why a figure
// differs between them. It does no I/O. It imports stats, column and protocol.
//
// Both questions become one search (search.go): for the few conditions that together best
// separate the rows with a high outcome from the rest. A period of time competes with them
// (period.go), and what the search finds must then pass stricter tests (find.go), because a wrong
// cause is worse than none.
package causes

import (
	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
)

// Table is the rows of a selection and of its baseline, in order of time. Every bit set in it
// has one bit a row. The package's functions do not change it.
type Table struct {
	// Starts has each row's start time, ascending.
	Starts []wire.Time
	// Selected has the rows of the selection. All the others are the baseline.
	Selected *bitset.BitSet
	// Fields are in order of preference: of two that explain equally well, the first is named.
	Fields []*Field
	// DifferentWindows says that the sides come from different windows of time, so that time
	// alone tells them apart.
	DifferentWindows bool
	// SameConditions says that the sides differ in nothing but their windows.
	SameConditions bool
	// DesignEffect is how many rows count as one independent observation, as the spans of one
	// trace may. Anything below 1 means 1.
	DesignEffect float64
	// OneSpanFeature allows only one of the causes to be of a field with AnySpan.
	OneSpanFeature bool
	// Strict is for causes that are shown without their alternatives to someone who did not ask.
	// Each needs more evidence, and must pass the tests in strict.go.
	Strict bool
}

// Field is the candidate causes that one field gives.
type Field struct {
	Name     string
	Features []*Feature
	// Unlisted is the number of further features that were looked at and left out. They count
	// toward the allowance for chance.
	Unlisted int
	// Given is for a field that the sides were chosen by. It is never a cause.
	Given bool
	// Release is for a field that names a release or a prompt, which is a cause only if the
	// problem began with it.
	Release bool
	// Setting is for a field that the team chooses for a call, such as its model or a parameter.
	Setting bool
	// Stratum is for a field by which a figure's rows are always grouped before they are compared.
	Stratum bool
	// AnySpan is for a span's field in a table of traces. A row has its feature if any span does.
	AnySpan bool
}

// The operators of a feature, as conditions spell them.
const (
	Equal   = "="
	In      = "in"
	AtLeast = ">="
	AtMost  = "<="
	Absent  = "is_empty"
	Present = "is_not_empty"
)

// Feature is a condition on one field, and the rows that meet it.
type Feature struct {
	Operator string
	// Values has one value for Equal, AtLeast and AtMost. For In it has several, in the order of
	// their first rows.
	Values []column.Value
	// Step, if it is set, limits the condition to the spans of one tool or step.
	Step *Step
	Rows *bitset.BitSet
}

// Step picks out the spans of one tool or step, by the value of a field.
type Step struct {
	Field string
	Value column.Value
	// Rows are those that have such a span.
	Rows *bitset.BitSet
}

// Cause is a feature that an explanation names.
type Cause struct {
	Field *Field
	*Feature
	// Alternatives are features of other fields that fit the rows about as well.
	Alternatives []Cause
}

// Finding is an explanation. It is the zero Finding if nothing is beyond chance.
type Finding struct {
	// Causes hold together, and are in order of strength.
	Causes []Cause
	// Began and Ended are the starts of the first and of the last row that show the problem.
	// Each is nil unless the problem began, or ended, within the table.
	Began, Ended *wire.Time
	// Rows are those that meet all the causes, in that period. It is nil if nothing was found.
	Rows *bitset.BitSet
	// Cleared has the latest value before Began of each release field, if it is shown to be innocent.
	Cleared []Cleared
}

// Shares returns the part of the selection, and the part of the baseline, that are among rows.
func (t *Table) Shares(rows *bitset.BitSet) (affected, baseline float64) {
	selected, both := t.Selected.Count(), rows.IntersectionCardinality(t.Selected)
	return float64(both) / float64(max(selected, 1)), float64(rows.Count()-both) / float64(max(t.size()-selected, 1))
}

// NoRows returns an empty set of the table's rows.
func (t *Table) NoRows() *bitset.BitSet { return bitset.New(t.size()) }

func (t *Table) size() uint { return uint(len(t.Starts)) }

func (t *Table) designEffect() float64 { return max(1, t.DesignEffect) }
