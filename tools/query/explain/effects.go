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
		isEffect := 2*late > feature.Rows.IntersectionCardinality(c.table.Selected)
		if isEffect {
			f.effects = append(f.effects, feature)
		}
		return isEffect
	})
}

// dropEffectsOfTraceAttribute removes what a trace's attribute only takes from a later span: the
// values that are effects there, and its absence, which may mean that the span was never reached.
func dropEffectsOfTraceAttribute(f *candidate, all []*candidate) {
	if !isAttribute(f.source) || f.source.Level != column.Traces {
		return
	}
	at := slices.IndexFunc(all, func(other *candidate) bool { return other != f && sameFact(f.source, other.source) })
	f.Features = slices.DeleteFunc(f.Features, func(feature *causes.Feature) bool {
		if feature.Operator == causes.Absent {
			return at < 0 || !all[at].onEveryRoot
		}
		return at >= 0 && slices.ContainsFunc(all[at].effects, func(effect *causes.Feature) bool {
			return effect.Operator == feature.Operator && (effect.Operator != causes.Equal || effect.Values[0] == feature.Values[0])
		})
	})
}
