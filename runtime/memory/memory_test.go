package memory

import (
	"math"
	"testing"
)

func TestOnlyDataThatHasSettledGetsRoomToDouble(t *testing.T) {
	const MiB = 1 << 20
	for _, test := range []struct{ live, settled, want int64 }{
		{10 * MiB, 10 * MiB, targetLimit},
		{900 * MiB, 10 * MiB, 1050 * MiB},
		{900 * MiB, 900 * MiB, 1800 * MiB},
		{unlimitedAboveLive + 1, 0, math.MaxInt64},
	} {
		if got := limitFor(test.live, test.settled); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
