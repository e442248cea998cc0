// Package condition parses the conditions of queries and detections, and evaluates them. A
// condition is a tree of comparisons joined by AND and OR. Filter evaluates one on the columns of
// an index segment, and an Evaluator on an assembled trace. Both test values with the same code.
// The package does no I/O. It imports the tool framework, field, regexset,
// persistence/index/column and protocol.
package condition

import (
	"cmp"
	"iter"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/detect/regexset"
	"github.com/callboard/callboard/tools/query/field"
)

// Condition is a comparison, or a group of conditions. It is immutable and safe for concurrent
// use. A nil Condition always holds.
//
// It is evaluated for one span at a time, with the fields of that span's trace. It holds for a
// trace if it holds for any of its spans.
type Condition struct {
	comparison *comparison // Nil for a group.

	children []*Condition // The cheapest first.
	all      bool         // They are joined by AND, and not by OR.

	readsSpans bool
	effort     effort
}

// effort ranks conditions by the work that Filter needs for them.
type effort uint8

const (
	readsTraceColumn effort = iota
	readsSpanColumn
	mayReadTraces
	readsTraces
)

func leaf(c *comparison) *Condition {
	made := &Condition{comparison: c, readsSpans: c.field.Level == column.Spans}
	switch {
	case slices.ContainsFunc(c.compared, func(f *field.Field) bool { return f.Storage == field.InTrace }):
		made.effort = readsTraces
	case c.field.Name == field.ArgumentPrefix+c.field.Key || c.pattern != nil:
		made.effort = mayReadTraces
	case made.readsSpans:
		made.effort = readsSpanColumn
	}
	return made
}

// And returns the condition that all of the given ones hold, on the same span. It skips nil ones.
func And(conditions ...*Condition) *Condition { return join(conditions, true) }

// Or returns the condition that any of the given ones holds. It skips nil ones.
func Or(conditions ...*Condition) *Condition { return join(conditions, false) }

func join(conditions []*Condition, all bool) *Condition {
	group := &Condition{all: all}
	for _, c := range conditions {
		if c == nil {
			continue
		}
		if c.comparison == nil && c.all == all {
			group.children = append(group.children, c.children...)
		} else {
			group.children = append(group.children, c)
		}
		group.readsSpans, group.effort = group.readsSpans || c.readsSpans, max(group.effort, c.effort)
	}
	switch len(group.children) {
	case 0:
		return nil
	case 1:
		return group.children[0]
	}
	slices.SortStableFunc(group.children, func(a, b *Condition) int { return cmp.Compare(a.effort, b.effort) })
	return group
}

// Matching returns the condition that a field's text matches a pattern.
func Matching(f *field.Field, pattern *regexset.Pattern) *Condition {
	c := &comparison{field: f, compared: []*field.Field{f}}
	c.search(pattern)
	return leaf(c)
}

// comparisons iterates over the leaves of the tree.
func (c *Condition) comparisons(yield func(*comparison) bool) { c.walk(yield) }

func (c *Condition) walk(yield func(*comparison) bool) bool {
	switch {
	case c == nil:
		return true
	case c.comparison != nil:
		return yield(c.comparison)
	}
	return !slices.ContainsFunc(c.children, func(child *Condition) bool { return !child.walk(yield) })
}

// Fields returns the fields that the condition names, each once.
func (c *Condition) Fields() (fields []*field.Field) {
	for leaf := range c.comparisons {
		if !slices.ContainsFunc(fields, func(f *field.Field) bool { return f.Name == leaf.field.Name }) {
			fields = append(fields, leaf.field)
		}
	}
	return fields
}

// Listed returns the values that the condition tests a field for with =, in or their negations.
func (c *Condition) Listed(name string) (values []string) {
	for leaf := range c.comparisons {
		if leaf.field.Name == name {
			values = append(values, leaf.listed...)
		}
	}
	return values
}

// Patterns iterates over the patterns that the condition searches for, each with its field.
func (c *Condition) Patterns() iter.Seq2[*field.Field, *regexset.Pattern] {
	return func(yield func(*field.Field, *regexset.Pattern) bool) {
		c.walk(func(leaf *comparison) bool { return leaf.pattern == nil || yield(leaf.field, leaf.pattern) })
	}
}

// Size returns how many comparisons the condition was parsed from, and how many values their
// lists have in all. It is for estimating memory.
func (c *Condition) Size() (comparisons, values int) {
	for leaf := range c.comparisons {
		if leaf.operator != nil {
			comparisons++
		}
		values += len(leaf.listed)
	}
	return comparisons, values
}
