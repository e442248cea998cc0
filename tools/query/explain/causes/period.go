package causes

import (
	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query/stats"
)

// A freely chosen period always fits a little better than a release that really is the cause.
// These are how much better, in log-likelihood, it must fit to clear the release, with one free
// end and with two. Chance does that about once in a hundred times.
const (
	onsetMargin  = 4.6
	periodMargin = 6.6
)

// period is the rows from first up to end. It begins and ends within the table only if it says so.
type period struct {
	first, end   uint
	begins, ends bool
}

func (p period) freeEnds() (count int) {
	for _, free := range []bool{p.begins, p.ends} {
		if free {
			count++
		}
	}
	return count
}

// boundary is a place between two rows, with the sample of the rows before it.
type boundary struct {
	row    uint
	before stats.Sample
}

// boundaries returns the places where a period of high outcomes among rows could begin and end,
// which is where the outcome crosses its mean. The first of rises and the last of falls are the
// table's own ends.
func (s *search) boundaries(rows *bitset.BitSet) (rises, falls []boundary) {
	mean := s.outcome.sample(rows, rows).Mean()
	rises = []boundary{{}}
	var before stats.Sample
	var previous uint
	wasHigh := false
	for row := range rows.EachSet() {
		value := s.outcome.at(row)
		high := value > mean
		switch {
		case high && !wasHigh && before.N > 0:
			rises = append(rises, boundary{row, before})
		case wasHigh && !high:
			falls = append(falls, boundary{previous + 1, before})
		}
		before.Add(value)
		previous, wasHigh = row, high
	}
	return rises, append(falls, boundary{s.table.size(), before})
}

// bestPeriod returns the period that best narrows the rows. penalties are by its number of free ends.
func (s *search) bestPeriod(rows *bitset.BitSet, penalties [3]float64) extension {
	rises, falls := s.boundaries(rows)
	evidence := func(rise, fall boundary) float64 {
		if fall.row <= rise.row {
			return 0
		}
		return s.evidence(fall.before.Minus(rise.before))
	}
	bestRise := func(fall boundary) boundary {
		return highest(rises, func(rise boundary) float64 { return evidence(rise, fall) })
	}
	bestFall := func(rise boundary) boundary {
		return highest(falls, func(fall boundary) float64 { return evidence(rise, fall) })
	}
	// Trying every pair would take quadratic time, so each end is fitted with the other fixed.
	start, end := rises[0], falls[len(falls)-1]
	onset, recovery := bestRise(end), bestFall(start)
	fallAfterOnset, riseBeforeRecovery := bestFall(onset), bestRise(recovery)
	var best extension
	for _, pair := range [][2]boundary{
		{onset, end}, {start, recovery},
		{bestRise(fallAfterOnset), fallAfterOnset}, {riseBeforeRecovery, bestFall(riseBeforeRecovery)},
	} {
		p := period{pair[0].row, pair[1].row, pair[0].row != start.row, pair[1].row != end.row}
		e := extension{term{period: p, penalty: penalties[p.freeEnds()]}, evidence(pair[0], pair[1])}
		if p.freeEnds() > 0 && e.evidence > 0 && (best.evidence == 0 || e.gain() > best.gain()) {
			best = e
		}
	}
	best.rows = s.table.NoRows().SetRange(best.period.first, best.period.end)
	return best
}

// highest returns the first of the boundaries with the highest score.
func highest(boundaries []boundary, score func(boundary) float64) boundary {
	best, bestScore := boundaries[0], score(boundaries[0])
	for _, b := range boundaries[1:] {
		if value := score(b); value > bestScore {
			best, bestScore = b, value
		}
	}
	return best
}
