package rules

import (
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/detect/regexset"
)

// The limits on all of a project's rules together. At maxWidth the worst text takes
// about as long as Go's regexp takes to run 500 ordinary patterns over it.
const (
	maxWidth  = 8 << 10
	maxWeight = 64 << 20
	// freeWidthPerRule is what each rule has in a field before it draws on maxWidth, so that a
	// project has room for all its detections to look for a UUID or a key.
	freeWidthPerRule = 64

	// About what a compiled comparison keeps, and a listed value beyond its text.
	comparisonWeight = 400
	valueWeight      = 24
)

// cost is the memory and matching work that a rule needs, as the Weight and Width of
// regexset.Pattern measure them.
type cost struct {
	weight int
	widths map[string]int // By field, since a text meets only its own field's patterns.
}

func (c *cost) addPattern(field string, pattern *regexset.Pattern) {
	if c.widths == nil {
		c.widths = map[string]int{}
	}
	c.weight += pattern.Weight
	c.widths[field] += pattern.Width
}

// sharedWidth returns how much of a field's maxWidth the rule takes.
func (c *cost) sharedWidth(field string) int { return max(c.widths[field]-freeWidthPerRule, 0) }

// CheckLimits returns an error if the rule, together with the project's others, would exceed the
// limits on pattern width and compiled size.
func (r *Rule) CheckLimits(others ...*Rule) error {
	for field := range r.cost.widths {
		width, taken := r.cost.sharedWidth(field), 0
		for _, other := range others {
			taken += other.cost.sharedWidth(field)
		}
		if width+taken > maxWidth {
			return fault.Invalid("A project's patterns for %.80s may have a width of %d in all, beyond %d for each rule. This rule takes %d, and the others %d. "+
				"Width is the steps that may run at once, so avoid long counted repeats such as .{500}, and put a list of words first in its pattern.",
				field, maxWidth, freeWidthPerRule, width, taken)
		}
	}
	taken := 0
	for _, other := range others {
		taken += other.cost.weight
	}
	if r.cost.weight+taken > maxWeight {
		return fault.Invalid("A project's rules may take %d KiB once compiled. This rule takes %d, and the others %d. Shorten it, or delete a detection.",
			maxWeight>>10, r.cost.weight>>10, taken>>10)
	}
	return nil
}
