package investigator

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestFishersTestGivesTheTeaTastersOdds(t *testing.T) {
	for right, want := range map[int]float64{4: 1.0 / 70, 3: 17.0 / 70, 0: 1} {
		if got := newFisher(4, 4).tail(4, right); math.Abs(got-want) > 1e-12 {
			t.Errorf("%d cups right: %v, want %v", right, got, want)
		}
	}
}

func TestLuckIsRarelyTakenForACause(t *testing.T) {
	const trials = 400
	random := rand.New(rand.NewPCG(1, 2))
	sample := func(size int) (all []*observation) {
		for range size {
			o := &observation{features: map[feature]bool{}}
			for n := range 8 {
				o.add(feature{aspect: tag, path: strconv.Itoa(n), value: strconv.Itoa(random.IntN(2 + n/2))})
			}
			all = append(all, o)
		}
		return all
	}
	for _, size := range [][2]int{{3, 12}, {5, 30}, {12, 60}} {
		named := 0
		for range trials {
			if compare(sample(size[0]), sample(size[1]), "step", true).cause != nil {
				named++
			}
		}
		if t.Logf("%v: a cause in %d of %d", size, named, trials); named > trials*maxCorrectedPPerfectSplit {
			t.Error("too many")
		}
	}
}
