package investigator

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
)

const (
	// A cause is in at least minShare of the failing traces, which is at least minGap
	// more than its share of the passing ones.
	minShare = 0.6
	minGap   = 0.35
	// maxCorrectedP bounds the probability that luck alone gives some feature so strong a
	// contrast. A split with no exception is allowed maxCorrectedPPerfectSplit.
	maxCorrectedP             = 0.005
	maxCorrectedPPerfectSplit = 0.05
	// A feature whose p-value is within confounderPRatio times the best one's cannot be told
	// from it, and is reported as a confounder.
	confounderPRatio = 20
	maxConfounders   = 3
	// A threshold counts only if the typical value above it is minRatio times that
	// below it. An input under minLargeInput bytes is never large.
	minRatio      = 1.5
	minLargeInput = 1000
)

// split is how a feature divides the sampled traces.
type split struct {
	feature
	failing, passing int
	// members has a byte for each trace, the failing first: 1 if it has the feature.
	members []byte
	// p is that of Fisher's exact test, and correctedP allows for all the features tried.
	p, correctedP float64
}

// contrast is the outcome of comparing failing with passing traces.
type contrast struct {
	// tried counts the features, and aspects lists theirs.
	tried   int
	aspects []aspect
	// cause is nil if no feature is significant. confounders are the features that explain the
	// failures about as well.
	cause       *split
	confounders []*split
}

// compare looks for what failing traces have and passing ones lack. Unless withSteps,
// it compares only what belongs to a trace as a whole.
func compare(failing, passing []*observation, step string, withSteps bool) (c contrast) {
	if len(passing) == 0 {
		return c
	}
	splits := tabulate(slices.Concat(failing, passing), len(failing), step)
	splits = slices.DeleteFunc(splits, func(s *split) bool { return !withSteps && s.step != "" })
	test := newFisher(len(failing), len(passing))
	margins, distinct := map[int]int{}, map[string]bool{}
	for _, s := range splits {
		c.aspects = append(c.aspects, s.aspect)
		if !distinct[string(s.members)] {
			distinct[string(s.members)] = true
			margins[s.failing+s.passing]++
		}
	}
	slices.Sort(c.aspects)
	c.tried, c.aspects = len(splits), slices.Compact(c.aspects)

	significant := slices.DeleteFunc(splits, func(s *split) bool {
		if !isLargeEffect(s.failing, len(failing), s.passing, len(passing)) {
			return true
		}
		s.p = test.tail(s.failing+s.passing, s.failing)
		s.correctedP = test.correctedP(margins, s.p)
		return s.correctedP > maxCorrectedPPerfectSplit || s.correctedP > maxCorrectedP && (s.failing < len(failing) || s.passing > 0)
	})
	elsewhere := func(s *split) int {
		if s.step == "" || s.step == step {
			return 0
		}
		return 1
	}
	slices.SortFunc(significant, func(a, b *split) int {
		return cmp.Or(cmp.Compare(a.p, b.p), elsewhere(a)-elsewhere(b), cmp.Compare(a.aspect, b.aspect),
			cmp.Compare(a.step, b.step), cmp.Compare(a.path, b.path), cmp.Compare(a.value, b.value))
	})
	for _, s := range significant {
		if c.cause == nil {
			c.cause = s
		} else if restates := s.path != "" && s.path == c.cause.path; !restates && s.p <= confounderPRatio*c.cause.p && len(c.confounders) < maxConfounders {
			c.confounders = append(c.confounders, s)
		}
	}
	return c
}

// isLargeEffect reports whether a feature is in most failing traces, and in far fewer passing
// ones.
func isLargeEffect(failing, ofFailing, passing, ofPassing int) bool {
	share := float64(failing) / float64(ofFailing)
	return share >= minShare && share-float64(passing)/float64(max(ofPassing, 1)) >= minGap
}

// tabulate gives the split of each feature that at least two traces have. The first
// failing of all are the failing traces.
func tabulate(all []*observation, failing int, step string) (splits []*split) {
	counts, measures := map[feature]int{}, map[feature][]float64{}
	for _, o := range all {
		for f := range o.features {
			counts[f]++
		}
		for f, value := range o.measures {
			measures[f] = append(measures[f], value)
		}
	}
	add := func(f feature, has func(*observation) bool) {
		s := &split{feature: f, members: make([]byte, len(all))}
		for n, o := range all {
			if !has(o) {
				continue
			}
			s.members[n] = 1
			if n < failing {
				s.failing++
			} else {
				s.passing++
			}
		}
		splits = append(splits, s)
	}
	maps.DeleteFunc(counts, func(_ feature, count int) bool { return count < 2 })
	for f := range counts {
		if f.path != "" && counts[f] == counts[feature{aspect: earlierStep, step: f.step}] {
			continue // Every call has it, so it says no more than that the step ran.
		}
		add(f, func(o *observation) bool { return o.features[f] })
		if f.aspect == argumentPresent && f.step == step {
			add(feature{argumentMissing, step, f.path, ""}, func(o *observation) bool { return o.step == step && !o.features[f] })
		}
	}
	for f, values := range measures {
		if least, ok := threshold(values, failing); ok && (f.aspect != inputLarge || least >= minLargeInput) {
			add(feature{f.aspect, f.step, f.path, strconv.FormatFloat(least, 'f', -1, 64)}, func(o *observation) bool { return o.measures[f] >= least })
		}
	}
	return splits
}

// threshold returns the least of the top largest values, and whether those stand well above the
// rest. It does not look at which traces failed, so the test of its split stays exact.
func threshold(values []float64, top int) (least float64, ok bool) {
	slices.Sort(values)
	cut := len(values) - top
	if cut <= 0 {
		return 0, false
	}
	return values[cut], values[cut] > 0 && values[cut+top/2] >= minRatio*values[cut/2]
}

// fisherTest is Fisher's one-sided exact test, for samples of fixed sizes.
type fisherTest struct {
	failing, passing int
	logFactorials    []float64
}

func newFisher(failing, passing int) fisherTest {
	logs := make([]float64, failing+passing+1)
	for n := range logs {
		logs[n], _ = math.Lgamma(float64(n + 1))
	}
	return fisherTest{failing, passing, logs}
}

func (f fisherTest) logChoose(n, wk int) float64 {
	return f.logFactorials[n] - f.logFactorials[wk] - f.logFactorials[n-wk]
}

// tails yields, for a feature that margin traces have, the probability that luck puts
// at least k of them among the failing, for each k from the greatest down.
func (f fisherTest) tails(margin int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		sum := 0.0
		for wk := min(margin, f.failing); wk >= max(0, margin-f.passing); wk-- {
			sum += math.Exp(f.logChoose(f.failing, wk) + f.logChoose(f.passing, margin-wk) - f.logChoose(f.failing+f.passing, margin))
			if !yield(wk, sum) {
				return
			}
		}
	}
}

// tail returns the p-value of a feature that margin traces have, failing of them among the
// failing.
func (f fisherTest) tail(margin, failing int) float64 {
	for wk, p := range f.tails(margin) {
		if wk == failing {
			return p
		}
	}
	return 1
}

// correctedP corrects p for multiple comparisons: it bounds the probability that luck gives any
// feature a tail of at most p. margins counts the features by how many traces have them. This is
// Bonferroni's bound for discrete tests: a feature too rare or too common to reach p costs
// nothing.
func (f fisherTest) correctedP(margins map[int]int, p float64) (bound float64) {
	for margin, features := range margins {
		reached := 0.0
		for _, tail := range f.tails(margin) {
			if tail > p*(1+1e-9) {
				break
			}
			reached = tail
		}
		bound += float64(features) * reached
	}
	return min(bound, 1)
}
