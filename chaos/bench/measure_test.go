package bench

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSubjectsTakeTurnsAndAreJudgedByTheirMedians(t *testing.T) {
	values := map[string][]float64{Callboard: {9000, 1, 6000}, "quick": {2000, 9999, 1500}, "slow": {10, 30, 20}}
	var order []string
	measure := Measure{Name: "call", Goal: Goal{Unit: "a second", Ratio: 3}, Subjects: []string{Callboard, "quick", "slow"}}
	measure.Take = func(_ context.Context, subject string) (Sample, error) {
		round := len(order) / 3
		order = append(order, subject)
		return Sample{Value: values[subject][round]}, nil
	}
	result, err := measure.Run(t.Context(), 3, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.Fields("callboard quick slow quick slow callboard slow callboard quick"); !slices.Equal(order, want) {
		t.Errorf("order %v, want %v", order, want)
	}
	table := Report{Results: []Result{result}}.Markdown()
	if want := "| call (a second) | callboard | 6,000 | 1.0 to 9,000 |  |  |  |  | 3.0x | 3.0x: met |"; !strings.Contains(table, want) {
		t.Errorf("no row %s in\n%s", want, table)
	}
}

func TestCallboardIsComparedWithItsBestPeer(t *testing.T) {
	for name, c := range map[string]struct {
		goal      Goal
		values    []float64 // Callboard's is the first.
		advantage float64
		met       bool
	}{
		"speed":              {Goal{Ratio: 3}, []float64{50, 10, 20}, 2.5, false},
		"memory":             {Goal{Ratio: 5, LowerIsBetter: true}, []float64{2, 30, 10}, 5, true},
		"too small to tell":  {Goal{Ratio: 5, LowerIsBetter: true}, []float64{0, 30, 10}, 0, false},
		"at the ceiling":     {Goal{Ceiling: 500, LowerIsBetter: true}, []float64{500}, 0, true},
		"beyond the ceiling": {Goal{Ceiling: 500, LowerIsBetter: true}, []float64{501}, 0, false},
	} {
		var subjects []SubjectResult
		for _, value := range c.values {
			subjects = append(subjects, SubjectResult{Subject: "peer", Rounds: []Sample{{Value: value}}})
		}
		subjects[0].Subject = Callboard
		if got := newResult(name, c.goal, subjects); got.Advantage != c.advantage || got.Met != c.met {
			t.Errorf("%s: lead %v and met %v, want %v and %v", name, got.Advantage, got.Met, c.advantage, c.met)
		}
	}
}

func TestTheMedianOfAnEvenCountLiesBetweenTheMiddleTwo(t *testing.T) {
	got := medianSample([]Sample{{Value: 8, P99: 1}, {Value: 1, P99: 3}, {Value: 2, P99: 5}, {Value: 4, P99: 99}})
	if want := (Sample{Value: 3, P99: 4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var times []time.Duration
	for i := range time.Duration(200) {
		times = append(times, i+1)
	}
	got := []time.Duration{Percentile(times, 50), Percentile(times, 99), Percentile(times[:3], 50), Percentile(times[:1], 99)}
	if want := []time.Duration{100, 198, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLoadTimesEachOperationAndStopsAtTheFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steady := func() error { time.Sleep(250 * time.Millisecond); return nil }
		timed, err := runClosedLoops(t.Context(), []Operation{steady}, time.Second)
		if want := slices.Repeat([]time.Duration{250 * time.Millisecond}, 4); err != nil || !slices.Equal(timed[0], want) {
			t.Errorf("got %v and %v, want %v", timed, err, want)
		}

		wrong, start := errors.New("a wrong reply"), time.Now()
		_, err = runClosedLoops(t.Context(), []Operation{steady, func() error { return wrong }}, time.Hour)
		if !errors.Is(err, wrong) || time.Since(start) > time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
