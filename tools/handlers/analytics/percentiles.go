package analytics

import (
	"math"
	"slices"
	"sync"
)

// A histogram finds exact percentiles in two passes over values that are not
// negative. The first counts them into narrow buckets. The second collects the few
// buckets that hold a wanted rank, and only those are sorted.
type histogram struct {
	counts    [buckets]uint32
	wanted    [buckets]bool
	collected []int64
}

// A value's bucket is its floating-point exponent and the next nine bits, which
// keeps the order and is within 0.2% of the value whatever its size.
const buckets = 64 << 9

func bucketOf(value int64) uint16 {
	return uint16(math.Float64bits(float64(value|1))>>43-1023<<9) % buckets
}

var histograms = sync.Pool{New: func() any { return new(histogram) }}

func (h *histogram) release() {
	*h = histogram{collected: h.collected[:0]}
	histograms.Put(h)
}

func (h *histogram) count(values []int64, docs []uint32) {
	for _, doc := range docs {
		h.counts[bucketOf(values[doc])]++
	}
}

func (h *histogram) collect(values []int64, docs []uint32) {
	for _, doc := range docs {
		if value := values[doc]; h.wanted[bucketOf(value)] {
			h.collected = append(h.collected, value)
		}
	}
}

// percentiles returns exact percentiles, interpolated linearly between ranks. There have been
// total values, at least one, and replay goes through them again.
func (h *histogram) percentiles(total int, percents []int, replay func(func(values []int64, docs []uint32)) error) ([]float64, error) {
	var ranks []int
	for _, percent := range percents {
		below := percent * (total - 1) / 100
		ranks = append(ranks, below, min(below+1, total-1))
	}
	indexes := h.markRanks(total, ranks)
	if err := replay(h.collect); err != nil {
		return nil, err
	}
	slices.Sort(h.collected)
	values := make([]float64, len(percents))
	for n, percent := range percents {
		below, above := h.collected[indexes[2*n]], h.collected[indexes[2*n+1]]
		values[n] = math.Round(float64(below) + float64(above-below)*float64(percent*(total-1)%100)/100)
	}
	return values, nil
}

// markRanks marks the buckets that hold the ranks, and returns each rank's index among
// the values of those buckets alone.
func (h *histogram) markRanks(total int, ranks []int) []int {
	indexes := make([]int, len(ranks))
	for bucket, passed, kept := 0, 0, 0; passed < total; bucket++ {
		count := int(h.counts[bucket])
		if count == 0 {
			continue
		}
		for n, rank := range ranks {
			if rank >= passed && rank < passed+count {
				indexes[n], h.wanted[bucket] = kept+rank-passed, true
			}
		}
		passed += count
		if h.wanted[bucket] {
			kept += count
		}
	}
	return indexes
}
