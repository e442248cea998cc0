package index

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
)

func TestASegmentIsTheSameWhereverItsBuilderSpills(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var whole, spilled Builder
		for n, step := range rapid.SliceOf(rapid.SampledFrom([]string{"spill", "end", "label", "a b a", "chargeCard b", "card"})).Draw(t, "steps") {
			for _, b := range []*Builder{&whole, &spilled} {
				switch step {
				case "spill":
					if b == &spilled {
						b.spill()
					}
				case "end":
					b.End(&Row{Trace: trace.ID{1, byte(n)}}, nil)
				case "label":
					b.Label(analysis.Label("tag", "x"))
				default:
					b.Text(step)
				}
			}
		}
		if got, want := encoded(&spilled), encoded(&whole); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestABuilderDoesNotAllocateByTheWord(t *testing.T) {
	text := manyWords("w", 5000)
	allocations := testing.AllocsPerRun(5, func() {
		var b Builder
		b.Text(text)
		b.End(&Row{Trace: trace.ID{1}}, nil)
		b.Finish("")
	})
	if allocations > 500 {
		t.Errorf("%v allocations for 5,000 distinct words", allocations)
	}
}
