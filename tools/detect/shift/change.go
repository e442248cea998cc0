package shift

import "slices"

const (
	// minBefore is the fewest rows that make a past to compare with.
	minBefore = 12
	// minShown is the fewest rows that must show a change.
	minShown = 10
	// clearEvidence is enough for a question that is asked once, of a change that is already
	// established. It stands for a p-value of about 0.0003.
	clearEvidence = 6
	// endEvidence is enough to say that a change ended, at a time that was searched for.
	endEvidence = 9
)

// change is a period in which one figure is worse, in one segment, than it was before.
type change struct {
	*figure
	segment []Condition
	// members are the rows that are compared: members[:from] are the past, members[from:to] the period.
	members  []int
	from, to int
	// borrowedPast says that the past has rows from outside the segment.
	borrowedPast bool
	// cut tells the rows that show the change from the others.
	cut      uint8
	evidence float64
	// p is the corrected p-value, of this segment or of the wider one in which the change was found.
	p float64
	// earliest and latest are the rows of the table between which the onset is likely to lie.
	earliest, latest int
}

func (c *change) before() []int { return c.members[:c.from] }
func (c *change) during() []int { return c.members[c.from:c.to] }
func (c *change) after() []int  { return c.members[c.to:] }
func (c *change) onset() int    { return c.members[c.from] }
func (c *change) ended() bool   { return c.to < len(c.members) }

// shows reports whether a row's value is on the worse side of the cut.
func (c *change) shows(row int) bool { return c.levels[row] > c.cut }

// rise returns how much larger a share of after than of before is on the worse side of the cut.
func (c *change) rise(before, after []int) float64 {
	return c.count(after, c.cut).share() - c.count(before, c.cut).share()
}

// beganWith reports whether two changes may have the same onset.
func (c *change) beganWith(other *change) bool {
	return c.earliest <= other.latest && other.earliest <= c.latest
}

// bounds returns the period as rows of the table: its first, and the first after it.
func (c *change) bounds() (from, to int) {
	if c.ended() {
		return c.onset(), c.members[c.to]
	}
	return c.onset(), len(c.values)
}

// locate fits a change to a segment's rows, starting from a period given in rows of the table.
// It improves the cut, the onset and the end in turn, by maximum likelihood. It returns nil if
// the rows are too few.
func locate(f *figure, segment []Condition, members []int, from, to int) *change {
	c := &change{figure: f, segment: segment, members: members}
	c.from, _ = slices.BinarySearch(members, from)
	c.to, _ = slices.BinarySearch(members, to)
	sums := make([]tally, len(members)+1)
	for range 3 {
		previous := *c
		c.cut, c.evidence = f.bestCut(c.before(), c.during())
		if c.evidence == 0 {
			return nil
		}
		for i, row := range members {
			sums[i+1] = sums[i]
			sums[i+1].add(c.shows(row))
		}
		if !c.fitOnset(sums) {
			return nil
		}
		c.fitEnd(sums)
		if c.from == previous.from && c.to == previous.to {
			break
		}
	}
	if !c.fitOnset(sums) {
		return nil
	}
	return c
}

// fitOnset sets the likeliest onset for the end, and the range of onsets that are nearly as
// likely. sums has the tally of each prefix of the members. It reports whether there is an onset.
func (c *change) fitOnset(sums []tally) bool {
	at := func(i int) float64 { return evidence(sums[i], sums[c.to].minus(sums[i])) }
	c.evidence = 0
	for i := minBefore; i < c.to && sums[c.to].high-sums[i].high >= minShown; i++ {
		// The likelihood peaks where a run of high rows begins.
		if c.shows(c.members[i]) && (i == minBefore || !c.shows(c.members[i-1])) {
			if e := at(i); e > c.evidence {
				c.from, c.evidence = i, e
			}
		}
	}
	if c.evidence == 0 {
		return false
	}
	first, last := c.from, c.from
	for first > 1 && at(first-1) > c.evidence-clearEvidence {
		first--
	}
	for last+1 < c.to && at(last+1) > c.evidence-clearEvidence {
		last++
	}
	c.earliest, c.latest = c.members[first-1], c.members[last]
	return true
}

// fitEnd sets the likeliest end for the onset. The change lasts unless the rows after that end
// are clearly better, and about as good as those before the onset.
func (c *change) fitEnd(sums []tally) {
	n := len(c.members)
	end, best := n, float64(endEvidence)
	for i := c.from + minShown; i < n; i++ {
		if c.shows(c.members[i-1]) && !c.shows(c.members[i]) {
			if e := evidence(sums[n].minus(sums[i]), sums[i].minus(sums[c.from])); e > best {
				end, best = i, e
			}
		}
	}
	before, during, after := sums[c.from].share(), sums[end].minus(sums[c.from]).share(), sums[n].minus(sums[end]).share()
	c.to = n
	if n-end >= minShown/2 && after-before < (during-before)/3 && !c.clearlyWorse(c.before(), c.members[end:]) {
		c.to = end
	}
}

// clearlyWorse reports whether after is worse than before, both beyond chance and enough to matter.
func (f *figure) clearlyWorse(before, after []int) bool {
	_, e := f.bestCut(before, after)
	return e >= clearEvidence && f.worse(f.matters, before, after)
}
