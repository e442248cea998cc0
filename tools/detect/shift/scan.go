package shift

import (
	"cmp"
	"slices"
)

const (
	// The scan counts rows in at most maxBlocks blocks of time, of at least minBlockRows rows, and
	// in scanLevels ranges of values.
	maxBlocks    = 192
	minBlockRows = 12
	scanLevels   = 8
)

// candidate is a segment and a period in which a figure may have changed. from and to are rows of
// the table, and to is not in the period.
type candidate struct {
	segment  []Condition
	from, to int
	evidence float64
}

// block has the number of a segment's rows at each of the scan's levels, in one block of time.
type block [scanLevels]int32

// scan returns the likeliest lasting change and the likeliest episode of the whole and of each
// segment, if their evidence reaches floor, the strongest first. It works on counts by block, so
// it reads each row once for each factor, and its periods are approximate.
func (d *detector) scan(f *figure, rows []int, floor float64) []candidate {
	edges := blockEdges(len(rows))
	blocks := len(edges) - 1
	step := uint8(len(f.cuts)/scanLevels + 1)
	levels := make([]uint8, len(rows))
	for i, row := range rows {
		levels[i] = f.levels[row] / step
	}
	var found []candidate
	sums := make([]tally, blocks+1)
	search := func(counts []block, segment func() []Condition) {
		for _, p := range bestPeriods(counts, sums) {
			if p.evidence >= floor {
				found = append(found, candidate{segment(), rows[edges[p.from]], rows[edges[p.to]-1] + 1, p.evidence})
			}
		}
	}

	counts := make([]block, blocks)
	for b := range blocks {
		for _, level := range levels[edges[b]:edges[b+1]] {
			counts[b][level]++
		}
	}
	search(counts, func() []Condition { return nil })
	for _, by := range d.factors {
		if !by.scanned() {
			continue
		}
		counts = slices.Grow(counts[:0], blocks*len(by.Values))[:blocks*len(by.Values)]
		clear(counts)
		for b := range blocks {
			countBlock(counts[b:], blocks, by.Codes, rows[edges[b]:edges[b+1]], levels[edges[b]:edges[b+1]])
		}
		for code := range by.Values {
			if by.names(code) {
				search(counts[code*blocks:][:blocks], func() []Condition { return []Condition{{by.index, []uint32{uint32(code)}}} })
			}
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.evidence, a.evidence) })
	return found
}

// countBlock adds each row's level to the block of the row's code, which is counts[code*stride].
func countBlock(counts []block, stride int, codes []uint32, rows []int, levels []uint8) {
	levels = levels[:len(rows)]
	for i, row := range rows {
		counts[int(codes[row])*stride][levels[i]%scanLevels]++
	}
}

// blockEdges divides n rows into blocks. The latest blocks are the smallest, so that a change
// that has just begun is not diluted.
func blockEdges(n int) []int {
	edges := []int{n}
	largest := max(minBlockRows, n/maxBlocks)
	for edge := n; edge > 0; {
		edge = max(0, edge-min(largest, max(minBlockRows, (n-edge)/4)))
		edges = append(edges, edge)
	}
	slices.Reverse(edges)
	return edges
}

// period is a range of blocks, and the evidence that it is worse than the blocks before it.
type period struct {
	from, to int
	evidence float64
}

// bestPeriods returns the likeliest period that lasts to the end, and the likeliest that does
// not, over all cuts. sums is scratch space, one longer than counts.
func bestPeriods(counts []block, sums []tally) [2]period {
	var total block
	sums[0] = tally{}
	for b := range counts {
		var rows int32
		for level, n := range &counts[b] {
			rows += n
			total[level] += n
		}
		sums[b+1] = tally{rows: sums[b].rows + float64(rows)}
	}
	var lasting, episode period
	end := len(counts)
	for level := scanLevels - 1; level > 0; level-- {
		if total[level] == 0 {
			continue
		}
		var high int32
		for b := range counts {
			high += counts[b][level]
			sums[b+1].high += float64(high)
		}
		all := sums[end]
		if all.high < minShown || all.high == all.rows {
			continue
		}
		// The episode is the run of blocks with the most high rows above the average (CUSUM).
		var split, lowest, from, to int
		var bestChi, lowestSum, bestRise float64
		share := all.share()
		for b := 1; b <= end; b++ {
			sum := sums[b].high - share*sums[b].rows
			if lowest > 0 && sum-lowestSum > bestRise {
				from, to, bestRise = lowest, b, sum-lowestSum
			}
			if sums[b].rows < minBefore {
				continue
			}
			if lowest == 0 || sum < lowestSum {
				lowest, lowestSum = b, sum
			}
			if after := all.minus(sums[b]); sum < 0 && after.high >= minShown {
				if chi := chiSquare(sums[b], after); chi > bestChi {
					split, bestChi = b, chi
				}
			}
		}
		if bestChi > 2*clearEvidence {
			lasting.improve(sums, split, end)
		}
		if to < end && chiSquare(sums[from], sums[to].minus(sums[from])) > 2*clearEvidence {
			episode.improve(sums, from, to)
		}
	}
	return [2]period{lasting, episode}
}

// improve replaces the period by another if that has more evidence.
func (p *period) improve(sums []tally, from, to int) {
	if e := evidence(sums[from], sums[to].minus(sums[from])); e > p.evidence {
		*p = period{from, to, e}
	}
}
