package aggregate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/callboard/callboard/tools/query/measure"
)

// findQuantiles returns the exact quantiles of each of count slots in turn, or NaN for a slot with no
// numbers. Each worker has its chunks, and the slot of each of its groups.
//
// It is a radix selection. One pass counts each slot's numbers into narrow buckets. A second
// collects the few buckets that hold a wanted rank, and only those are sorted.
func findQuantiles(inParallel parallelFunc, chunks [][]chunk[float64], slots [][]uint32, count int, quantiles []float64) ([]float64, error) {
	h := newHistogram(chunks, count)
	cells := make([][]uint32, len(chunks)) // Each worker's count in each cell, and then its cursor.
	err := inParallel(len(chunks), func(worker int) {
		cells[worker] = make([]uint32, (count+1)*h.buckets)
		for _, c := range chunks[worker] {
			h.count(cells[worker], c, slots[worker])
		}
	})
	if err != nil {
		return nil, err
	}
	ranks, bounds := h.locate(cells, count, quantiles)
	collected := make([]float64, bounds[len(bounds)-1])
	err = inParallel(len(chunks), func(worker int) {
		for _, c := range chunks[worker] {
			h.collect(collected, cells[worker], c, slots[worker])
		}
	})
	if err != nil {
		return nil, err
	}
	err = inParallel(len(chunks), func(worker int) {
		wanted := len(bounds) - 1
		for n := wanted * worker / len(chunks); n < wanted*(worker+1)/len(chunks); n++ {
			slices.Sort(collected[bounds[n]:bounds[n+1]])
		}
	})
	values := make([]float64, len(ranks))
	for n, r := range ranks {
		values[n] = math.NaN()
		if r.below >= 0 {
			values[n] = measure.Interpolate(collected[r.below], collected[r.below+r.step], r.fraction)
		}
	}
	return values, err
}

// A histogram maps numbers to buckets in a way that keeps their order. A cell is one bucket of one
// slot. Buckets divide a range of floating-point bit patterns evenly, so their width follows the
// size of the numbers, and the first and the last also take all that is outside the range.
type histogram struct {
	buckets int
	low     int64
	shift   uint8
}

// newHistogram fits buckets to a sample of the numbers. A poor fit only costs time.
func newHistogram(chunks [][]chunk[float64], slots int) histogram {
	const samplesPerChunk, maxCells = 16, 1 << 20
	var sample []int64
	total := 0
	for _, c := range slices.Concat(chunks...) {
		total += len(c.values)
		// An odd stride is less likely to meet the same span of every trace.
		for n := 0; n < len(c.values); n += len(c.values)/samplesPerChunk/2*2 + 1 {
			if at := slices.IndexFunc(c.values[n:min(n+samplesPerChunk, len(c.values))], func(v float64) bool { return v > 0 }); at >= 0 {
				sample = append(sample, int64(math.Float64bits(c.values[n+at])))
			}
		}
	}
	// More buckets leave fewer numbers to sort, and fewer keep the counts in the processor's cache.
	h := histogram{buckets: max(min(int(2*math.Sqrt(float64(total/(slots+1)))), maxCells/(slots+1)), 1)}
	if len(sample) > 0 {
		slices.Sort(sample)
		h.low = sample[len(sample)/50]
		h.shift = uint8(bits.Len64(uint64(sample[len(sample)-1]-h.low) / uint64(h.buckets)))
	}
	return h
}

// cell returns the index of the cell for a number in a slot.
func (h histogram) cell(slot uint32, number float64) int {
	// The bucket is clamped with masks, since the compiler would branch for min and max here.
	pattern := int64(math.Float64bits(number))
	offset := pattern - h.low
	bucket := int(offset &^ ((pattern | offset) >> 63) >> (h.shift & 63))
	excess := bucket - (h.buckets - 1)
	return int(slot)*h.buckets + bucket - excess&^(excess>>63)
}

func (h histogram) count(counts []uint32, c chunk[float64], slots []uint32) {
	for n, number := range c.values {
		if number == number {
			counts[h.cell(slots[groupAt(c.groups, n)], number)]++
		}
	}
}

// unwanted is the cursor of a cell that holds no wanted rank.
const unwanted = math.MaxUint32

// collect copies the numbers of the wanted cells to their cursors.
func (h histogram) collect(collected []float64, cursors []uint32, c chunk[float64], slots []uint32) {
	for n, number := range c.values {
		if cursor := &cursors[h.cell(slots[groupAt(c.groups, n)], number)]; *cursor != unwanted && number == number {
			collected[*cursor] = number
			*cursor++
		}
	}
}

// A rank locates a quantile a fraction of the way from the collected number at below to the one at
// below+step. In a slot with no numbers, below is negative.
type rank struct {
	below, step int
	fraction    float64
}

// locate finds the cells that hold the quantiles, and replaces the workers' counts with cursors. It
// returns each slot's ranks, and the bounds of the wanted cells among the collected numbers.
func (h histogram) locate(cells [][]uint32, slots int, quantiles []float64) (ranks []rank, bounds []int) {
	ranks, bounds = make([]rank, slots*len(quantiles)), make([]int, 1)
	sizes, inSlot := make([]int, h.buckets), make([]int, len(quantiles))
	collected := 0
	for slot := range slots {
		clear(sizes)
		total := 0
		for _, counts := range cells {
			for bucket, count := range counts[slot*h.buckets:][:h.buckets] {
				sizes[bucket] += int(count)
				total += int(count)
			}
		}
		own := ranks[slot*len(quantiles):][:len(quantiles)]
		for n, quantile := range quantiles {
			below, above, fraction := measure.Rank(quantile, max(total, 1))
			inSlot[n], own[n] = below, rank{-1, above - below, fraction}
		}
		passed := 0
		for bucket, size := range sizes {
			wanted := false
			for n, below := range inSlot {
				if below >= passed && below < passed+size {
					own[n].below = collected + below - passed
				}
				wanted = wanted || below+own[n].step >= passed && below < passed+size
			}
			passed += size
			for _, counts := range cells {
				cell := &counts[slot*h.buckets+bucket]
				if wanted {
					*cell, collected = uint32(collected), collected+int(*cell)
				} else {
					*cell = unwanted
				}
			}
			if wanted && size > 0 {
				bounds = append(bounds, collected)
			}
		}
	}
	for _, counts := range cells {
		for cell := slots * h.buckets; cell < len(counts); cell++ {
			counts[cell] = unwanted
		}
	}
	return ranks, bounds
}
