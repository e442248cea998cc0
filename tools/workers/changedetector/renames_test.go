package changedetector

import (
	"slices"
	"testing"
)

func TestARenamedStepIsNotMissingButAReplacedOneIs(t *testing.T) {
	const rows = 4 * minValues
	ranIn := func(name string, from, to int) *step {
		s := &step{name: name, calls: make([]float64, rows)}
		for n := from; n < to; n++ {
			s.calls[n] = 1
		}
		return s
	}
	for _, test := range []struct {
		later   *step
		missing bool
	}{
		{ranIn("execute_tool get_account_v2", rows/2, rows), false},
		{ranIn("execute_tool fetchAccounts", rows/2, rows), false},
		{ranIn("execute_tool get_weather", rows/2, rows), true},
		{ranIn("execute_tool close_account", 0, rows), true}, // It always ran beside the other.
	} {
		earlier := ranIn("execute_tool get_account", 0, rows/2)
		absences := earlier.absences(make([]float64, rows), earlier.newNames(map[string]*step{earlier.name: earlier, test.later.name: test.later}))
		if got := slices.Contains(absences, 1); got != test.missing {
			t.Errorf("followed by %s: missing is %v", test.later.name, got)
		}
	}
}
