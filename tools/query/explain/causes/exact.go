package causes

import "math"

// exactSignificance bounds the chance that some feature has just the selected rows by luck.
const exactSignificance = 0.02

// exactMatch returns the feature that all the selected rows have and no other does, if that is
// beyond chance. It finds a cause in fewer rows than the search needs, because only a feature with
// as many rows as the selection could match it by luck (Tarone's correction).
func (s *search) exactMatch() []term {
	selected := s.table.Selected.Intersection(s.scope)
	size, first := selected.Count(), firstRow(selected)
	last, _ := selected.PreviousSet(s.table.size() - 1)
	consecutive := s.scope.OnesBetween(first, last+1) == size
	var match []term
	tests := 0
	for _, c := range s.candidates {
		for _, feature := range c.features {
			isThreshold := feature.Operator == AtLeast || feature.Operator == AtMost
			if !isThreshold && feature.Rows.IntersectionCardinality(s.scope) != size {
				continue
			}
			tests++
			t := term{field: c, feature: feature, rows: feature.Rows}
			// A threshold on a counter, or a list of values, fits any consecutive rows.
			followsTime := consecutive && (isThreshold || feature.Operator == In)
			if match == nil && !followsTime && !s.predatesRows(t) && feature.Rows.Intersection(s.scope).Equal(selected) {
				match = []term{t}
			}
		}
	}
	if math.Log(float64(tests))-logChoose(s.scope.Count(), size) > math.Log(exactSignificance) {
		return nil
	}
	return match
}

// logChoose returns the logarithm of the number of ways to choose k of n.
func logChoose(n, k uint) float64 {
	logFactorial := func(n uint) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
