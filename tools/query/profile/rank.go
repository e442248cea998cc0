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
		isAlias := p.isAtWrongLevel(byName) || slices.ContainsFunc(ranked, p.repeats) || slices.ContainsFunc(profiles, p.copies)
		if p.Covered > 0 && !isAlias {
			ranked = append(ranked, p)
		}
	}
	return ranked
}

// usefulness scores a field by its origin, its values and the share of traces that have it. The
// fourth root keeps a key of a tenth of the traces near the top, but not one of a thousandth.
func (p *Profile) usefulness() float64 {
	from := originOf(p.Field)
	if from == builtIn { // A rare one, such as error_type, is no less useful for that.
		return origins[from].weight * p.builtInValueWeight()
	}
	share := float64(p.coveredTraces) / float64(max(p.traces, 1))
	return origins[from].weight * p.keyedValueWeight() * math.Pow(share, 0.25)
}

// fewValues is the most values that make groups which a reader can take in.
const fewValues = 100

// mainMeasures are the numeric fields that most questions are about.
var mainMeasures = []string{"latency_ms", "cost_usd", "total_tokens", "trace_latency_ms", "trace_cost_usd", "trace_tokens"}

// builtInValueWeight is 1 for a field that divides the rows into a few named groups, and less for others.
func (p *Profile) builtInValueWeight() float64 {
	isText := p.Field.Type == field.Text
	switch {
	case slices.Contains(mainMeasures, p.Field.Name):
		return 0.55
	case !isText && len(p.counts) == 1:
		return 0.1
	case p.Field.Type == field.Number:
		return 0.3
	case !isText:
		return 0.7
	case len(p.counts) == 1:
		return 0.5
	case len(p.counts) > fewValues:
		return 0.6
	}
	return 1
}

// keyedValueWeight is 1 for a key whose values divide the rows into a few groups, and least for ids
// and long text.
func (p *Profile) keyedValueWeight() float64 {
	switch {
	case p.Unstored*2 > p.coveredTraces, p.Type() != field.Number.String() && p.isUnique():
		return 0.05
	case len(p.counts) == 1 && p.coveredTraces == p.traces:
		return 0.25
	case len(p.counts) == 1 || len(p.counts) > fewValues:
		return 0.6
	}
	return 1
}

// leastEvidence is how many values it takes to tell that a field is an id, or a copy of another.
const leastEvidence = 10

// isUnique reports whether the field is an id, of which nearly every trace has its own.
func (p *Profile) isUnique() bool {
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

// copies reports whether an attribute has the text of a built-in field in the same rows, as an
// application's own key for the user has that of user_id.
func (p *Profile) copies(other *Profile) bool {
	if p.Field.Key == "" || other.Field.Key != "" || other.Field.Type != field.Text || p.Field.Level != other.Field.Level || p.Covered != other.Covered {
		return false
	}
	shared := 0
	for value, count := range p.counts {
		if other.counts[value] == count {
			shared++
		}
	}
	return shared >= leastEvidence && (p.overflowed || shared == len(p.counts))
}
