package aggregate

import (
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence/index/column"
)

// countDistinct returns the number of distinct values, other than null, in each of count slots.
// Each worker has its chunks, and the slot of each of its groups. The pairs of a slot and a value
// are divided into shares by their hash, so that the set of those seen stays small.
func countDistinct(inParallel parallelFunc, chunks [][]chunk[uint64], slots [][]uint32, count int) ([]int, error) {
	const valuesPerShare = 1 << 20
	total := 0
	for _, c := range slices.Concat(chunks...) {
		total += len(c.values)
	}
	shares, null := allKeys.split(max(len(chunks), total/valuesPerShare)), column.Value{}.Hash()
	var mu sync.Mutex
	counts := make([]int, count)
	err := inParallel(len(shares), func(n int) {
		seen, found := newTable(), make([]int, count)
		for worker, own := range chunks {
			for _, c := range own {
				for at, hash := range c.values {
					slot := slots[worker][groupAt(c.groups, at)]
					pair := combine(uint64(slot), hash)
					if int(slot) < count && shares[n].contains(pair) && hash != null && seen.find(pair) == 0 {
						seen.add(pair)
						found[slot]++
					}
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for slot, distinct := range found {
			counts[slot] += distinct
		}
	})
	return counts, err
}
