package shift

import "slices"

// joinDrifts makes one change of a gradual one, which the search finds as a series of steps.
func (d *detector) joinDrifts(changes []*change) []*change {
	slices.SortStableFunc(changes, func(a, b *change) int { return a.onset() - b.onset() })
	var kept []*change
	for _, c := range changes {
		i := slices.IndexFunc(kept, func(earlier *change) bool { return d.continues(c, earlier) })
		switch {
		case i < 0:
			kept = append(kept, c)
		case kept[i].members[kept[i].to-1] <= c.latest:
			// The earlier change was found in the past of this one, so this one began sooner.
			from, _ := slices.BinarySearch(c.members, kept[i].onset())
			c.from, c.earliest = max(from, min(c.from, minBefore)), kept[i].earliest
			kept[i] = c
		}
	}
	return kept
}

// continues reports whether c begins within an earlier change, and not with a step of its own:
// one that is abrupt, large enough to matter, and most of the rise.
func (d *detector) continues(c, earlier *change) bool {
	_, end := earlier.bounds()
	_, between := splitAt(c.before(), earlier.onset(), c.onset())
	if c.earliest > end || len(between) == 0 || 2*len(d.within(earlier.segment, c.during())) < len(c.during()) {
		return false
	}
	near := max(minBefore, min(c.from, c.to-c.from)/5)
	justBefore, justAfter := c.members[max(0, c.from-near):c.from], c.members[c.from:min(c.to, c.from+near)]
	ceiling := c.ceiling(c.during())
	growth := func(from, to []int) float64 { return c.signed(c.mean(to, ceiling) - c.mean(from, ceiling)) }
	abrupt := c.latest-c.earliest < (c.members[c.to-1]-c.onset())/2
	return !abrupt || !c.worse(c.matters, justBefore, justAfter) || growth(justBefore, justAfter) < 0.6*growth(between, c.during())
}

// dropIntersections leaves out each change that is only the part of another that lies within an
// earlier problem: it began with that other, and has all of its conditions and more.
func dropIntersections(changes []*change) []*change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change) bool {
		return slices.ContainsFunc(changes, func(wider *change) bool {
			lacked := func(condition Condition) bool { return !slices.ContainsFunc(c.segment, condition.equal) }
			return len(wider.segment) < len(c.segment) && c.beganWith(wider) && !slices.ContainsFunc(wider.segment, lacked)
		})
	})
}

// dropHarmlessSteps leaves out each change that is large enough only because of later ones within it.
func (d *detector) dropHarmlessSteps(changes []*change) []*change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change) bool {
		own := c.during()
		for _, later := range changes {
			if from, to := later.bounds(); from > c.onset() {
				own = filter(own, func(row int) bool { return row < from || row >= to || !d.meets(later.segment, row) })
			}
		}
		return !c.worse(c.matters, c.before(), own)
	})
}
