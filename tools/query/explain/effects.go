package explain

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/explain/causes"
)

// dropEffects removes each feature of a span's field that, in most of the selected traces that
// have it, first appears after the trace's failure. A fallback tool is one such.
func (c *comparison) dropEffects(f *candidate, spans spanContext) {
	failed, anyEarly := c.table.NoRows(), c.table.NoRows()
	// early has, by value, the failed traces that have it up to their failure.
	early := map[column.Value]*bitset.BitSet{}
	for _, feature := range f.Features {
		if feature.Operator == causes.Equal {
			early[feature.Values[0]] = c.table.NoRows()
		}
	}
	inInput := c.problem != nil && c.problem.InInput && !f.Setting && !f.Release
	for at, failures := range spans.failures() {
		for _, trace := range failures {
			// The first span encloses the others, so its failure says nothing of their order.
			last := trace.failedSpan
			if inInput {
				last = trace.firstSpan
			} else if last == trace.firstSpan {
				continue
			}
			failed.Set(trace.place)
			for _, code := range codesIn(f.columns[at], trace.firstSpan, last+1) {
				if code == 0 {
					continue
				}
				anyEarly.Set(trace.place)
				if rows := early[f.columns[at].Dictionary[code]]; rows != nil {
					rows.Set(trace.place)
				}
			}
		}
	}
	repeats := c.problem != nil && c.problem.Repeats && !f.Setting
	f.Features = slices.DeleteFunc(f.Features, func(feature *causes.Feature) bool {
		before := anyEarly
		if feature.Operator == causes.Equal {
			before = early[feature.Values[0]]
		} else if (repeats || inInput) && feature.Operator != causes.Present {
			return true // The more calls there are, the further their numbers range.
		}
		late := feature.Rows.Intersection(failed).DifferenceCardinality(before)
		return 2*late > feature.Rows.IntersectionCardinality(c.table.Selected)
	})
}

// failure locates the span at which a selected trace went wrong.
type failure struct {
	place uint // The trace's row in the table.
	// These are span rows of the trace's segment. They are equal if no such span was found.
	firstSpan, failedSpan uint32
}

// findFailures returns, for each segment, the failure of each selected trace.
func (c *comparison) findFailures(spans spanContext) [][]failure {
	failures := make([][]failure, len(c.segments))
	for at, s := range c.segments {
		find := c.failureFinder(spans, at)
		for n, place := range s.places {
			if c.table.Selected.Test(uint(place)) {
				from, to := s.sources(column.Spans, n)
				failures[at] = append(failures[at], failure{uint(place), from, find(from, to)})
			}
		}
	}
	return failures
}

// failureFinder returns a function that finds, in one segment, the span at which a trace went
// wrong. That is its last failed span, of the problem's step if there is one, or else a span of that
// step. The function takes the range of the trace's spans, and returns the first if it finds none.
func (c *comparison) failureFinder(spans spanContext, at int) func(from, to uint32) uint32 {
	failed := hasText(spans.status[at], "ERROR")
	inStep := func(uint32) bool { return true }
	if spans.step != nil {
		inStep = hasText(spans.step[at], c.problem.Step.Name)
	}
	return func(from, to uint32) uint32 {
		lastFailed, ofStep := from, from
		for row := from; row < to; row++ {
			if !inStep(row) {
				continue
			}
			if failed(row) {
				lastFailed = row
			}
			if spans.step != nil && (ofStep == from || !c.problem.Repeats) {
				ofStep = row
			}
		}
		if lastFailed > from {
			return lastFailed
		}
		return ofStep
	}
}

// hasText returns a test of whether a row of a column with one value a row has a text.
func hasText(c *column.Column, text string) func(row uint32) bool {
	code := slices.Index(c.Dictionary, column.OfText(text))
	return func(row uint32) bool { return code >= 0 && c.Codes[row] == uint32(code) }
}

// dropSymptoms removes the features of a span's field that became more or less common with a
// change, unless the field is a setting or describes the whole trace. An extra step, or a later
// page of results, is how the change shows and not why it came.
func (c *comparison) dropSymptoms(f *candidate) {
	if f.Setting || f.Release || isAttribute(f.source) && f.onEveryRoot {
		return
	}
	if f.source.Key == "" {
		f.Features = slices.DeleteFunc(f.Features, c.table.Shifted)
	} else if slices.ContainsFunc(f.Features, c.table.Shifted) {
		f.Features = nil
	}
}

// dropBorrowedFeatures removes what a trace's attribute only takes from some span below the root.
// Its absence may mean that the span was never reached. A value is kept only if it marks the same
// traces as on the spans, so not if it is an effect there, or merely comes first among several.
func dropBorrowedFeatures(f *candidate, all []*candidate) {
	if !isAttribute(f.source) || f.source.Level != column.Traces {
		return
	}
	at := slices.IndexFunc(all, func(other *candidate) bool { return other != f && sameFact(f.source, other.source) })
	if at >= 0 && all[at].onEveryRoot {
		return
	}
	f.Features = slices.DeleteFunc(f.Features, func(feature *causes.Feature) bool {
		if feature.Operator == causes.Absent {
			return true
		}
		return at >= 0 && all[at].AnySpan && feature.Operator == causes.Equal && !slices.ContainsFunc(all[at].Features, func(onSpans *causes.Feature) bool {
			return slices.Equal(onSpans.Values, feature.Values) && onSpans.Rows.Equal(feature.Rows)
		})
	})
}
