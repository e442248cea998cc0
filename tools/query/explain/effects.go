package explain

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/explain/causes"
)

// dropEffects removes each feature of a span's field that, in most of the selected traces that
// have it, first appears after the trace's last failure. A fallback tool is one such.
func (c *comparison) dropEffects(f *candidate, statuses columns) {
	failed, anyEarly := c.table.NoRows(), c.table.NoRows()
	// early has, by value, the failed traces that have it up to their last failure.
	early := map[column.Value]*bitset.BitSet{}
	for _, feature := range f.Features {
		if feature.Operator == causes.Equal {
			early[feature.Values[0]] = c.table.NoRows()
		}
	}
	for at, s := range c.segments {
		errorCode := slices.Index(statuses[at].Dictionary, column.OfText("ERROR"))
		if errorCode < 0 {
			continue
		}
		for n, place := range s.places {
			if !c.table.Selected.Test(uint(place)) {
				continue
			}
			from, to := s.sources(column.Spans, n)
			for to > from && statuses[at].Codes[to-1] != uint32(errorCode) {
				to--
			}
			// The first span encloses the others, so its failure says nothing of their order.
			if to <= from+1 {
				continue
			}
			failed.Set(uint(place))
			for _, code := range codesIn(f.columns[at], from, to) {
				if code == 0 {
					continue
				}
				anyEarly.Set(uint(place))
				if rows := early[f.columns[at].Dictionary[code]]; rows != nil {
					rows.Set(uint(place))
				}
			}
		}
	}
	f.Features = slices.DeleteFunc(f.Features, func(feature *causes.Feature) bool {
		before := anyEarly
		if feature.Operator == causes.Equal {
			before = early[feature.Values[0]]
		}
		late := feature.Rows.Intersection(failed).DifferenceCardinality(before)
		return 2*late > feature.Rows.IntersectionCardinality(c.table.Selected)
	})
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
