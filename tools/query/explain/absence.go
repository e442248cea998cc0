package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/explain/causes"
)

// maxSteps is the most tools or steps within which one field's absence is a candidate.
const maxSteps = 8

// addAbsence adds the feature of lacking a field. A run that fails often stops before it sets
// its attributes, so one that only selected rows and other failed ones lack is taken for an effect.
func (c *comparison) addAbsence(f *candidate, step *causes.Step, rows *bitset.BitSet) {
	mayBeEffect := isAttribute(f.source) && c.table.Selected.Union(c.failed).IsSuperSet(rows)
	if rows.Any() && !mayBeEffect {
		f.Features = append(f.Features, &causes.Feature{Operator: causes.Absent, Step: step, Rows: rows})
	}
}

// addAbsences gives a span's field a feature for each step that has it in only some of its spans.
// A step is a tool for an argument, and a span's name for an attribute. Nearly every trace has
// some span that lacks a field, so absence means nothing without a step.
func (c *comparison) addAbsences(f *candidate, spans spanContext) {
	stepField, steps := "span_name", spans.spanName
	if isArgument(f.source) {
		stepField, steps = "tool_name", spans.toolName
	}
	lacking := c.stepsThatSometimesLack(f, steps)
	if len(lacking) == 0 && c.problem != nil {
		// An argument that a tool always has only says that the tool ran.
		f.Features = slices.DeleteFunc(f.Features, func(feature *causes.Feature) bool { return feature.Operator == causes.Present })
	}
	for _, name := range lacking {
		step, absent := &causes.Step{Field: stepField, Value: name, Rows: c.table.NoRows()}, c.table.NoRows()
		for at, s := range c.segments {
			wanted := slices.Index(steps[at].Dictionary, name)
			if wanted < 0 {
				continue
			}
			counts := presentCodes(f.columns[at])
			for n, place := range s.places {
				for row, to := s.sources(column.Spans, n); row < to; row++ {
					if steps[at].Codes[row] != uint32(wanted) {
						continue
					}
					step.Rows.Set(uint(place))
					if !hasValue(f.columns[at], counts, row) {
						absent.Set(uint(place))
					}
				}
			}
		}
		c.addAbsence(f, step, absent)
	}
}

// stepsThatSometimesLack returns the steps of which some spans have a field and others do not,
// the most frequent first.
func (c *comparison) stepsThatSometimesLack(f *candidate, steps columns) []column.Value {
	type tally struct{ spans, present int }
	totals := map[column.Value]tally{}
	for at, s := range c.segments {
		tallies, counts := make([]tally, len(steps[at].Dictionary)), presentCodes(f.columns[at])
		stepCodes, read := steps[at].Codes, f.columns[at]
		for _, run := range s.spanRuns {
			for row := run.from; row < run.to; row++ {
				t := &tallies[stepCodes[row]]
				t.spans++
				if hasValue(read, counts, row) {
					t.present++
				}
			}
		}
		for code, t := range tallies {
			// A name that is unique in a large segment holds an id, and is no step.
			if name := steps[at].Dictionary[code]; isNameable(name) && (t.spans > 1 || len(tallies) <= maxValues) {
				totals[name] = tally{totals[name].spans + t.spans, totals[name].present + t.present}
			}
		}
	}
	maps.DeleteFunc(totals, func(_ column.Value, t tally) bool { return t.present == 0 || t.present == t.spans })
	names := slices.SortedFunc(maps.Keys(totals), func(a, b column.Value) int {
		return cmp.Or(totals[b].spans-totals[a].spans, cmp.Compare(a.Text, b.Text))
	})
	return names[:min(len(names), maxSteps)]
}

// presentCodes returns, for each code of a column, whether is_not_empty accepts its value.
func presentCodes(c *column.Column) []bool {
	counts := make([]bool, len(c.Dictionary))
	for code, value := range c.Dictionary {
		counts[code] = isPresent(value)
	}
	return counts
}
