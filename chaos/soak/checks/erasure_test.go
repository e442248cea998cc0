package checks

import (
	"testing"
	"time"
)

func TestDeletedTextMustLeaveTheDiskInTime(t *testing.T) {
	const s = time.Second
	var frequent []Interval
	for at := time.Duration(0); at < time.Hour; at += 4 * s {
		frequent = append(frequent, Interval{at, at + s})
	}
	deletion, file := Deletion{Method: "by user id", At: 10 * s, SeenIn: "store/1.log"}, []string{"cluster/1.blk"}
	for name, c := range map[string]struct {
		scan     Scan
		timeline Timeline
		broken   bool
	}{
		"gone":                         {Scan{time.Hour, nil}, Timeline{}, false},
		"not due yet":                  {Scan{69 * s, file}, Timeline{}, false},
		"overdue":                      {Scan{71 * s, file}, Timeline{}, true},
		"with slack":                   {Scan{71 * s, file}, Timeline{Slack: 2}, false},
		"the machine stalled":          {Scan{71 * s, file}, Timeline{Outages: []Interval{{20 * s, 25 * s}}}, false},
		"a node is still down":         {Scan{time.Hour, file}, Timeline{NodeFaults: []Interval{{5 * s, Forever}}}, false},
		"soon after a node returned":   {Scan{109 * s, file}, Timeline{NodeFaults: []Interval{{49 * s, 50 * s}}}, false},
		"long after a node returned":   {Scan{111 * s, file}, Timeline{NodeFaults: []Interval{{49 * s, 50 * s}}}, true},
		"a fault before the deletion":  {Scan{71 * s, file}, Timeline{NodeFaults: []Interval{{s, 9 * s}}}, true},
		"a fault after the scan":       {Scan{71 * s, file}, Timeline{NodeFaults: []Interval{{72 * s, Forever}}}, true},
		"frequent faults, for a while": {Scan{300 * s, file}, Timeline{NodeFaults: frequent}, false},
		"frequent faults, for long":    {Scan{500 * s, file}, Timeline{NodeFaults: frequent}, true},
	} {
		if err := Erasure(deletion, c.scan, c.timeline); (err != nil) != c.broken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTextThatWasNeverSeenOnDiskProvesNoErasure(t *testing.T) {
	if Erasure(Deletion{Method: "by trace id"}, Scan{}, Timeline{}) == nil {
		t.Error("the check passed")
	}
}
