package index

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
)

// addUncached adds a passage as Builder.Text does, without the cache.
func addUncached(b *Builder, passage string) {
	b.tokenize(passage)
	b.position++
}

// encoded closes the open document, and returns all that would be stored of the segment.
func encoded(b *Builder) [][]byte {
	b.End(&Row{Trace: trace.ID{2}}, nil)
	pending := b.Finish("")
	return append(pending.blocks, pending.header)
}

func TestARepeatedPassageGivesTheSameSegmentAsTokenizingIt(t *testing.T) {
	steps := []string{"spill", "end", "label", "", "...", "Be brief. Be kind.", "chargeCard order-1182", "東京都 card"}
	rapid.Check(t, func(t *rapid.T) {
		var cached, uncached Builder
		for n, step := range rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(steps), rapid.String())).Draw(t, "steps") {
			switch step {
			case "spill":
				cached.spill()
			case "end":
				cached.End(&Row{Trace: trace.ID{1, byte(n)}}, nil)
				uncached.End(&Row{Trace: trace.ID{1, byte(n)}}, nil)
			case "label":
				cached.Label(analysis.Label("tag", "x"))
				uncached.Label(analysis.Label("tag", "x"))
			default:
				cached.Text(step)
				addUncached(&uncached, step)
			}
		}
		if got, want := encoded(&cached), encoded(&uncached); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestARepeatedPassageThatOverflowsTheInverterGivesTheSameSegment(t *testing.T) {
	passage := strings.Repeat("a b c ", runHits/8) // The third copy does not fit.
	var cached, uncached Builder
	for range 4 {
		cached.Text(passage)
		addUncached(&uncached, passage)
		if held := len(cached.open.hits); held > runHits {
			t.Fatalf("the inverter holds %d hits, over its limit of %d", held, runHits)
		}
	}
	if !reflect.DeepEqual(encoded(&cached), encoded(&uncached)) {
		t.Error("the segments differ")
	}
}

func TestAnInverterKeepsNoPassageOfItsLastSegment(t *testing.T) {
	var b Builder
	b.Text("Be brief.")
	used := b.open
	b.spill()
	if used.passages != (passageCache{}) {
		t.Error("the cache still has an entry")
	}
}
