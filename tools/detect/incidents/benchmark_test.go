package incidents_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/signature"
	. "github.com/callboard/callboard/tools/toolstest"
)

// BenchmarkLoad reads the incidents of 200,000 traces, a tenth of which fail with 5,000 signatures.
func BenchmarkLoad(b *testing.B) {
	p := New(b)
	// No worker runs meanwhile, since these rows have no spans.
	p.Reopen(func() {
		for range 20 {
			if err := p.Index.Replace(b.Context(), nil, []*index.PendingSegment{segmentOf(10_000)}, nil); err != nil {
				b.Fatal(err)
			}
		}
		b.Run("cached", func(b *testing.B) { benchmarkLoad(b, p, false) })
		b.Run("after a commit", func(b *testing.B) { benchmarkLoad(b, p, true) })
	})
}

func segmentOf(traces int) *index.PendingSegment {
	var builder index.Builder
	for n := range traces {
		row := index.Row{Trace: trace.NewID(), Workflow: "shop", Start: wire.Now(), Updated: wire.Now()}
		if n%10 == 0 {
			tenant := strings.Map(func(digit rune) rune { return 'g' + digit - '0' }, fmt.Sprint(n))
			failure := signature.Signature{Workflow: "shop", Step: fmt.Sprint("step", row.Trace[0]%5), Template: "there is no account for " + tenant}
			row.Aggregates = []index.Aggregate{{Dimension: index.Incidents, Name: signature.Stored{Signature: failure}.Name()}}
		}
		builder.End(&row, nil)
	}
	return builder.Finish("")
}

func benchmarkLoad(b *testing.B, p *Project, commit bool) {
	for b.Loop() {
		if commit {
			if err := p.Index.Replace(b.Context(), nil, nil, nil); err != nil {
				b.Fatal(err)
			}
		}
		view, err := p.Index.View(b.Context(), wire.Earliest)
		if err != nil {
			b.Fatal(err)
		}
		set, err := incidents.Load(b.Context(), p.Workspace, view)
		if err != nil || len(set.All()) != 5 {
			b.Fatal(set, err)
		}
		view.Close()
	}
}
