package metrics

import (
	"testing"
	"time"

	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
)

func observed() (dispatch.Observer, *tools.Tool) {
	declared := catalog.All()
	return New(Config{Tools: declared}), declared[0]
}

func TestCountingACallAllocatesNothing(t *testing.T) {
	observer, tool := observed()
	if allocations := testing.AllocsPerRun(100, func() { observer.Called(tool, dispatch.Succeeded, time.Millisecond) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkCalled(b *testing.B) {
	observer, tool := observed()
	for b.Loop() {
		observer.Called(tool, dispatch.Succeeded, 20*time.Microsecond)
	}
}
