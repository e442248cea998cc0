package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func inTurn(count int, work func(int)) error {
	for n := range count {
		work(n)
	}
	return nil
}

func TestQuantilesEqualThoseOfASort(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"latencies":  func(r *rand.Rand) float64 { return math.Exp(3 * r.NormFloat64()) },
		"both signs": func(r *rand.Rand) float64 { return 100 * r.NormFloat64() },
		"ties":       func(r *rand.Rand) float64 { return float64(r.IntN(3)) },
		"some null":  func(r *rand.Rand) float64 { return math.Sqrt(r.NormFloat64()) },
	} {
		for _, groups := range []int{1, 7, 3000} {
			random, quantiles := rand.New(rand.NewPCG(1, 2)), []float64{0.95, 0, 0.5, 0.999, 1}
			// Each group is its own slot, and the last is not asked for.
			slots, byGroup := make([]uint32, groups+1), make([][]float64, groups+1)
			for group := range slots {
				slots[group] = uint32(group)
			}
			chunks := make([][]chunk[float64], 2)
			for n := range 5 {
				var c chunk[float64]
				for range 2000 {
					group, number := random.IntN(groups+1), draw(random)
					c.groups, c.values = append(c.groups, uint32(group)), append(c.values, number)
					if !math.IsNaN(number) {
						byGroup[group] = append(byGroup[group], number)
					}
				}
				chunks[n%2] = append(chunks[n%2], c)
			}
			found, err := findQuantiles(inTurn, chunks, [][]uint32{slots, slots}, groups, quantiles)
			if err != nil || len(found) != groups*len(quantiles) {
				t.Fatalf("found %d quantiles (%v)", len(found), err)
			}
			for n, got := range found {
				numbers, want := slices.Sorted(slices.Values(byGroup[n/len(quantiles)])), math.NaN()
				if last := len(numbers) - 1; last >= 0 {
					rank, fraction := math.Modf(quantiles[n%len(quantiles)] * float64(last))
					want = numbers[int(rank)]*(1-fraction) + numbers[min(int(rank)+1, last)]*fraction
				}
				if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-9*(1+math.Abs(want)) {
					t.Fatalf("%s in %d groups: quantile %d is %v, want %v", name, groups, n, got, want)
				}
			}
		}
	}
}
