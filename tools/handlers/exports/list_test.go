package exports

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/toolstest"
)

func ask(t testing.TB, p *toolstest.Project, step *Step, request any) []byte {
	t.Helper()
	body, _ := wire.Marshal(request)
	answer, err := step.Run(t.Context(), tools.Call{Principal: tools.Principal{Project: p.Record()}, Workspace: p.Workspace}, body)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestEachTraceIsListedOnceWhileTheProjectChanges(t *testing.T) {
	defer func(size int) { listingTraces = size }(listingTraces)
	listingTraces = 4
	p := toolstest.New(t)
	var sent [][]trace.Record
	var want []trace.ID
	for n := range 30 {
		records := toolstest.Trace(toolstest.Span{Name: []string{"wanted", "other", "wanted"}[n%3], Children: []toolstest.Span{{Name: "step"}}})
		p.Send(records[:1])
		if sent = append(sent, records); n%3 != 1 {
			want = append(want, records[0].TraceID)
		}
	}
	request := export.ListRequest{Format: export.OTLP, Where: wire.Raw(`[{"field": "workflow_name", "operator": "=", "value": "wanted"}]`)}
	var got []trace.ID
	for examined, step := 0, 0; step == 0 || request.Cursor != ""; step++ {
		var listing export.Listing
		if err := wire.Unmarshal(ask(t, p, List, request), &listing); err != nil {
			t.Fatal(err)
		}
		got, request.Cursor, examined = append(got, listing.Traces...), listing.Next, examined+listing.Examined
		if listing.Examined > listingTraces || examined+listing.Remaining != len(sent) {
			t.Fatalf("listing %d examined %d and left %d", step, listing.Examined, listing.Remaining)
		}
		// Late spans move a listed trace and an unlisted one to another segment, and a new trace arrives.
		late := sent[len(sent)-1-step][1]
		late.Start = late.Start.Add(-time.Hour)
		p.Send(sent[step][1:], []trace.Record{late}, toolstest.Trace(toolstest.Span{Name: "wanted"}))
		if err := p.AwaitIndex(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed\n%v, want\n%v", got, want)
	}
}

func TestAPageEndsWhenItIsFullAndSkipsATraceThatIsGone(t *testing.T) {
	p := toolstest.New(t)
	ids := []trace.ID{trace.NewID()}
	for range 5 {
		records := toolstest.Trace(toolstest.Span{Name: "long", Attrs: toolstest.Args{"note": strings.Repeat(".", 12<<20)}})
		p.Send(records)
		ids = append(ids, records[0].TraceID)
	}
	page, err := export.ParsePage(ask(t, p, Read, export.PageRequest{Format: export.OTLP, Traces: ids}))
	if err != nil || page.Covered != 4 || page.Written != 3 {
		t.Errorf("covered %d and wrote %d: %v", page.Covered, page.Written, err)
	}
}
