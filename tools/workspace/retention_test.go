package workspace_test

import (
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestRemovingRetentionKeepsOnlyWhatHadNotExpired(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		p.Edit(func(record *directory.Project) { record.Retention = new(directory.Duration(10 * time.Minute)) })
		expired, resent, young := Trace(Span{}), Trace(Span{Children: []Span{{}}}), Trace(Span{})
		p.Send(expired, resent)
		time.Sleep(6 * time.Minute)
		p.Send(young)
		time.Sleep(6 * time.Minute)
		p.Edit(func(record *directory.Project) { record.Retention = nil })

		Has(t, p.Call("search_traces", nil), Args{"results.#.trace_id": []string{ID(young)}})
		p.Fails(fault.NotFound, "get_trace_context", Args{"trace_id": ID(expired)})
		if needed, err := p.NeedsWork(t.Context(), p.Record()); !needed {
			t.Errorf("a stopped project would not be started for the sweep: %v", err)
		}
		p.Send(resent[:1])
		Has(t, p.Call("get_trace_context", Args{"trace_id": ID(resent)}), Args{"span_count": 1})

		time.Sleep(2 * time.Hour)
		Has(t, p.Call("search_traces", nil), Args{"total": 2})
		err := p.Read(t.Context(), func(r persistence.Reader) error {
			head, err := spans.ReadHeader(r, p.ID, expired[0].TraceID)
			if head.Exists() {
				t.Error("the expired trace was not swept")
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
