package causes

import (
	"cmp"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query/stats"
)

const (
	// significance bounds the chance that any one of a search's features passes by luck.
	significance = 0.05
	// maxTerms is the most features and periods in one explanation.
	maxTerms = 4
	// maxAlternativeValues is the most values that an In feature lists, unless they are a run.
	maxAlternativeValues = 5
	// startingPoints is how many of the best single terms the search starts from.
	startingPoints = 4
	// tie is the difference below which two scores are equal, so that the earlier field wins.
	tie = 1e-6
)

// term is one part of an explanation: a feature, or else a period.
type term struct {
	field   *candidate
	feature *Feature
	period  period
	rows    *bitset.BitSet
	// penalty is the evidence that the term must add to be worth having.
	penalty float64
}

func (t term) isPeriod() bool { return t.feature == nil }

// namesStratum reports whether the term is one value of a stratum that a whole row has, such as its workflow.
func (t term) namesStratum() bool {
	return !t.isPeriod() && t.field.Stratum && !t.field.AnySpan && t.feature.Operator == Equal
}

// explanation is terms that hold together. Its score is their evidence less their penalties.
type explanation struct {
	terms []term
	score float64
}

// without returns all the terms but one.
func without(terms []term, i int) []term { return slices.Delete(slices.Clone(terms), i, i+1) }

// search looks for the explanation with the best penalized likelihood among the rows of a scope.
type search struct {
	table      *Table
	outcome    outcome
	scope      *bitset.BitSet
	total      stats.Sample
	candidates []*candidate
	// tests is the number of features that could pass by luck.
	tests int
	// timed says whether a period may be a term.
	timed bool
	// cleared are the fields that were found to coincide with the problem and not to cause it.
	cleared map[*candidate]bool
	// extended caches extensions by the hash of the terms' rows.
	extended map[uint64][]extension
	// samples caches the outcome's samples that have been summed.
	samples map[sampleKey]stats.Sample
}

// extension is a term to add, and the evidence of the whole explanation with it.
type extension struct {
	term
	evidence float64
}

func (e extension) gain() float64 { return e.evidence - e.penalty }

func newSearch(t *Table, o outcome, scope *bitset.BitSet, timed bool) *search {
	s := &search{table: t, scope: scope, timed: timed, cleared: map[*candidate]bool{}, samples: map[sampleKey]stats.Sample{}}
	s.candidates, s.tests = candidatesIn(t, scope)
	s.setOutcome(o)
	return s
}

// setOutcome sets how evidence is weighed. A later outcome must have the same number for each row.
func (s *search) setOutcome(o outcome) {
	s.outcome, s.total, s.extended = o, o.sample(s.scope, s.scope), map[uint64][]extension{}
}

// sampleKey identifies the rows that have a feature, among those with a hash. A nil feature means all of them.
type sampleKey struct {
	feature *Feature
	rows    uint64
}

// sample sums up the outcome of some rows, whose hashRows is key.rows. A search asks for the same
// ones many times.
func (s *search) sample(key sampleKey, rows *bitset.BitSet) stats.Sample {
	sample, cached := s.samples[key]
	if !cached {
		among := rows
		if key.feature != nil {
			among = key.feature.Rows
		}
		sample = s.outcome.sample(among, rows)
		s.samples[key] = sample
	}
	return sample
}

// featurePenalty is Bonferroni's correction, as a log-likelihood ratio.
func (s *search) featurePenalty() float64 { return -math.Log(s.level()) }

// level returns the p-value that one feature must reach.
func (s *search) level() float64 {
	if s.table.Strict {
		return strictSignificance / float64(s.tests)
	}
	return significance / float64(s.tests)
}

// evidence returns the log-likelihood ratio for some rows having a higher outcome than the rest of the scope.
func (s *search) evidence(in stats.Sample) float64 {
	out := s.total.Minus(in)
	if in.N == 0 || out.N == 0 || in.Sum*out.N <= out.Sum*in.N {
		return 0
	}
	return s.outcome.evidence(in, out) / s.table.designEffect()
}

// rowsOf returns the rows of the scope that meet all the terms.
func (s *search) rowsOf(terms []term) *bitset.BitSet {
	rows := s.scope.Clone()
	for _, t := range terms {
		rows.InPlaceIntersection(t.rows)
	}
	return rows
}

func (s *search) evidenceOf(terms []term) float64 {
	rows := s.rowsOf(terms)
	return s.evidence(s.sample(sampleKey{nil, hashRows(rows, rows)}, rows))
}

func (s *search) explanationOf(terms []term) explanation {
	e := explanation{terms, s.evidenceOf(terms)}
	// Saying in which workflow a release did harm is free. Otherwise a step that the release
	// added there would be the shorter explanation.
	hasRelease := slices.ContainsFunc(terms, func(t term) bool { return !t.isPeriod() && t.field.Release })
	for _, t := range terms {
		if !hasRelease || !t.namesStratum() {
			e.score -= t.penalty
		}
	}
	return e
}

// best returns the terms of the best explanation, or none if no explanation outweighs its
// penalties. It climbs from several starts, since two features may matter only together.
func (s *search) best() []term {
	var best explanation
	singles := s.extensions(nil)
	starts := singles[:min(len(singles), startingPoints)]
	if at := slices.IndexFunc(singles, extension.namesStratum); at >= 0 {
		starts = slices.Concat(singles[at:at+1], starts)
	}
	for _, start := range starts {
		if e := s.climb(s.explanationOf([]term{start.term})); e.score > best.score+tie {
			best = e
		}
	}
	return best.terms
}

// climb adds, removes or replaces one term at a time, for as long as that raises the score.
func (s *search) climb(current explanation) explanation {
	for {
		best := current
		consider := func(terms []term) {
			if e := s.explanationOf(terms); len(terms) > 0 && e.score > best.score+tie {
				best = e
			}
		}
		considerExtending := func(terms []term) {
			if more := s.extensions(terms); len(more) > 0 {
				consider(append(slices.Clone(terms), more[0].term))
			}
		}
		if len(current.terms) < maxTerms {
			considerExtending(current.terms)
		}
		for i := range current.terms {
			consider(without(current.terms, i))
			considerExtending(without(current.terms, i))
		}
		if best.score == current.score {
			return current
		}
		current = best
	}
}

// extensions returns the best term of each field, and the best period, that could join the terms.
// The best of them is first.
func (s *search) extensions(terms []term) []extension {
	rows := s.rowsOf(terms)
	key := hashRows(rows, s.scope)
	all, cached := s.extended[key]
	if !cached {
		for _, c := range s.candidates {
			if !c.redundant {
				all = append(all, s.bestFeature(c, rows, key))
			}
		}
		if s.timed {
			penalty := s.featurePenalty() + onsetMargin
			all = append(all, s.bestPeriod(rows, [3]float64{0, penalty, 2 * penalty}))
		}
		slices.SortStableFunc(all, func(a, b extension) int { return cmp.Compare(math.Round(b.gain()/tie), math.Round(a.gain()/tie)) })
		s.extended[key] = all
	}
	return slices.DeleteFunc(slices.Clone(all), func(e extension) bool {
		return e.evidence == 0 || s.cleared[e.field] || slices.ContainsFunc(terms, func(t term) bool { return s.conflict(t, e.term) })
	})
}

// conflict reports whether two terms cannot be in one explanation.
func (s *search) conflict(a, b term) bool {
	if a.isPeriod() || b.isPeriod() {
		return a.isPeriod() && b.isPeriod()
	}
	// A problem begins with one change. A second would only stand for the workflows that have it.
	if a.field.Release && b.field.Release && (a.field.successive || b.field.successive) {
		return true
	}
	return a.field == b.field || s.table.OneSpanFeature && a.field.AnySpan && b.field.AnySpan
}

// bestFeature returns the feature of one field that best narrows the rows, whose hashRows is
// hash. It may join the values with the highest outcomes, each of which then pays its own penalty.
func (s *search) bestFeature(c *candidate, rows *bitset.BitSet, hash uint64) (best extension) {
	consider := func(feature *Feature, in stats.Sample, penalty float64) {
		e := extension{term{field: c, feature: feature, rows: feature.Rows, penalty: penalty}, s.evidence(in)}
		if best.feature == nil || e.gain() > best.gain()+tie {
			best = e
		}
	}
	penalty := s.featurePenalty()
	var values []*Feature
	evidence := map[*Feature]float64{}
	for _, feature := range c.features {
		in := s.sample(sampleKey{feature, hash}, rows)
		consider(feature, in, penalty)
		if evidence[feature] = s.evidence(in); feature.Operator == Equal && evidence[feature] > 0 {
			values = append(values, feature)
		}
	}
	slices.SortStableFunc(values, func(a, b *Feature) int { return cmp.Compare(evidence[b], evidence[a]) })
	for count := 2; count <= min(len(values), maxAlternativeValues); count++ {
		union := anyOf(values[:count])
		consider(union, s.outcome.sample(union.Rows, rows), float64(count)*penalty)
	}
	return best
}
