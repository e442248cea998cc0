package stats

import (
	"math"
	"testing"
)

func of(values ...float64) (s Sample) {
	for _, value := range values {
		s.Add(value)
	}
	return s
}

func ones(count, size float64) Sample { return Sample{size, count, count} }

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-9*math.Abs(want)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestFisherSumsTheHypergeometricTail(t *testing.T) {
	near(t, "4 of 4 against 0 of 4", Fisher(ones(4, 4), ones(0, 4)), 1.0/70)
	near(t, "3 of 4 against 1 of 4", Fisher(ones(3, 4), ones(1, 4)), 17.0/70)
	near(t, "the lower rate", Fisher(ones(1, 4), ones(3, 4)), 1)
	near(t, "no rows", Fisher(ones(0, 0), ones(3, 4)), 1)
}

func TestTTestFollowsStudentsDistribution(t *testing.T) {
	// Here t is 1 with 2 degrees of freedom, whose tail is 1/2 - t / (2·sqrt(2 + t²)).
	shift := math.Sqrt(2.0 / 3)
	near(t, "t = 1", TTest(of(shift-1, shift, shift+1), of(-1, 0, 1)), 0.5-0.5/math.Sqrt(3))
	near(t, "constant samples", TTest(of(2, 2, 2), of(1, 1, 1)), 1.0/20)
	near(t, "a single value", TTest(of(100), of(1, 2, 3)), 1)
}

func TestAWeightedQuantileInterpolatesAndSkipsZeroWeights(t *testing.T) {
	sorted := []float64{1, 10, 20, 25, 40}
	for q, want := range map[float64]float64{0: 10, 0.25: 15, 0.5: 20, 0.75: 30, 1: 40} {
		near(t, "the quantile", WeightedQuantile(sorted, []float64{0, 3, 3, 0, 3}, q), want)
	}
	if median := WeightedQuantile(sorted, []float64{1, 1, 1, 9, 1}, 0.5); median < 20 || median > 25 {
		t.Errorf("a heavy value leaves the median at %v", median)
	}
	if none := WeightedQuantile(sorted, make([]float64, 5), 0.5); !math.IsNaN(none) {
		t.Errorf("no weight gives %v", none)
	}
}
