package profile

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
)

// origin says who chose a field, which is the first guide to how useful it is.
type origin int

const (
	application origin = iota // A score, or an attribute that the application sets.
	builtIn
	toolArgument
	library // An attribute that an instrumentation library writes by itself.
)

// origins gives each origin's weight in the ranking, and the most fields of it that are profiled.
var origins = [...]struct {
	weight float64
	most   int
}{application: {3, 100}, builtIn: {2, math.MaxInt}, toolArgument: {0.9, 20}, library: {0.6, 40}}

func originOf(f *field.Field) origin {
	switch {
	case f.Key == "":
		return builtIn
	case strings.HasPrefix(f.Name, field.ArgumentPrefix):
		return toolArgument
	case strings.HasPrefix(f.Name, field.ScorePrefix) || trace.IsCustomKey(f.Key):
		return application
	}
	return library
}

// Candidates picks a bounded number of fields to profile, from a list with the most common first.
// It leaves out those that only the traces hold, and the trace's id.
func Candidates(fields []*field.Field) (picked []*field.Field) {
	var taken [len(origins)]int
	for _, f := range fields {
		if from := originOf(f); f.Storage != field.InTrace && f.Name != "trace_id" && taken[from] < origins[from].most {
			taken[from]++
			picked = append(picked, f)
		}
	}
	return picked
}

// Rank returns the profiles with the most useful first. It leaves out those with no values, and
// those that state the same fact as another.
func Rank(profiles []*Profile) (ranked []*Profile) {
	byName, scores := map[string]*Profile{}, map[*Profile]float64{}
	for _, p := range profiles {
		byName[p.Field.Name], scores[p] = p, p.usefulness()
	}
	sorted := slices.SortedFunc(slices.Values(profiles), func(a, b *Profile) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.Field.Level, b.Field.Level), strings.Compare(a.Field.Name, b.Field.Name))
	})
	for _, p := range sorted {
		if p.Covered > 0 && !p.isAtWrongLevel(byName) && !slices.ContainsFunc(ranked, p.repeats) {
			ranked = append(ranked, p)
		}
	}
	return ranked
}

// usefulness scores a field by its origin, the share of traces that have it, and its values. The
// fourth root keeps a field of a tenth of the traces in the running, but not one of a thousandth.
func (p *Profile) usefulness() float64 {
	share := float64(p.coveredTraces) / float64(max(p.traces, 1))
	return origins[originOf(p.Field)].weight * math.Pow(share, 0.25) * p.valueWeight()
}

// valueWeight is 1 for a field whose values divide the rows into a few groups, and less for others.
func (p *Profile) valueWeight() float64 {
	const fewValues = 100
	isNumber, isFixed := p.Type() == field.Number.String(), p.Field.Key == ""
	switch {
	case p.Unstored*2 > p.coveredTraces: // Long text.
		return 0.05
	case isNumber && isFixed && len(p.counts) == 1:
		return 0.2
	case isNumber && isFixed:
		return 0.48
	case len(p.counts) == 1 && (isFixed || p.coveredTraces < p.traces):
		return 0.5
	case len(p.counts) == 1:
		return 0.25
	case !isNumber && !isFixed && p.isUnique():
		return 0.05
	case len(p.counts) > fewValues:
		return 0.6
	}
	return 1
}

// isUnique reports whether the field is an id, of which nearly every trace has its own.
func (p *Profile) isUnique() bool {
	const leastEvidence = 10
	counted := 0
	for _, count := range p.counts {
		counted += count
	}
	rowsPerValue, rowsPerTrace := float64(counted)/float64(len(p.counts)), 1.0
	if !p.varies {
		rowsPerTrace = float64(p.Covered) / float64(p.coveredTraces)
	}
	return len(p.counts) >= leastEvidence && rowsPerValue < 1.1*rowsPerTrace
}

// isAtWrongLevel reports whether an attribute is better described at its other level. One that
// differs between the spans of a trace belongs to spans, and one that a trace has from its first
// span on belongs to traces.
func (p *Profile) isAtWrongLevel(byName map[string]*Profile) bool {
	ofSpans, ofTraces := byName[field.AttributePrefix+p.Field.Key], byName[field.TraceAttributePrefix+p.Field.Key]
	switch {
	case ofSpans == nil || ofTraces == nil:
		return false
	case p == ofTraces:
		return ofSpans.varies
	}
	return p == ofSpans && !p.varies && (!p.startsLate || originOf(p.Field) == library)
}

// repeats reports whether a library's attribute has only values that a more useful field has, as
// gen_ai.request.model has those of model.
func (p *Profile) repeats(better *Profile) bool {
	if originOf(p.Field) != library || p.kinds[column.Bool] || p.overflowed || len(p.counts) == 0 {
		return false
	}
	for value := range p.counts {
		if better.counts[value] == 0 {
			return false
		}
	}
	return true
}
