package traces_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestALongTraceIsReadWholePageByPage(t *testing.T) {
	p, root := New(t), Span{}
	for n := range 700 {
		root.Children = append(root.Children, Span{Name: fmt.Sprint(n), At: time.Duration(n + 1), Output: strings.Repeat(`"x`, n)})
	}
	sent := Trace(root)
	for batch := range slices.Chunk(sent, 100) {
		p.Send(batch)
	}
	read := 0
	for more := true; more; {
		page := p.Call("get_trace_context", Args{"trace_id": ID(sent), "offset": read})
		if size := wire.QuotedSize([]byte(page.Raw)); size > 60_100 {
			t.Fatalf("a page of %d bytes", size)
		}
		for _, span := range page.Get("spans").Array() {
			Has(t, span, Args{"span_id": sent[read].ID, "output_value": sent[read].Attrs.Text("output.value")})
			read++
		}
		more = page.Get("next_offset").Raw != "null"
	}
	if read != len(sent) {
		t.Errorf("read %d of %d spans", read, len(sent))
	}
}

func TestAHugeSpanIsReadWholePieceByPiece(t *testing.T) {
	p, input, output := New(t), strings.Repeat("é\"\x01😀 ", 9000), strings.Repeat("out ", 3000)
	sent := Trace(Span{Input: input, Output: output})
	p.Send(sent)
	for _, maxBytes := range []int{1, 20_000} {
		var in, out strings.Builder
		for offset := 0; ; {
			page := p.Call("get_trace_context", Args{"trace_id": ID(sent), "span_id": sent[0].ID, "char_offset": offset, "max_bytes": maxBytes})
			Has(t, page, Args{"span_payload_complete": false, "spans.0.input_chars": 45_000})
			in.WriteString(page.Get("spans.0.input_value").Str)
			out.WriteString(page.Get("spans.0.output_value").Str)
			if offset = int(page.Get("spans.0.next_char_offset").Int()); offset == 0 {
				break
			}
		}
		if in.String() != input || out.String() != output {
			t.Errorf("with max_bytes %d the text changed", maxBytes)
		}
	}
}

func TestSelectiveContext(t *testing.T) {
	p := New(t)
	sent := Trace(Span{Name: "root", Children: []Span{
		{Name: "fine", Kind: trace.LLM, At: 1},
		{Name: "parent", At: 2, Children: []Span{{Name: "Pay", Kind: trace.Tool, At: 3, Error: "no", Input: "12345", Attrs: Args{"n": 7}}}},
	}})
	p.Send(sent)
	context := func(arguments, want Args) {
		t.Helper()
		arguments["trace_id"] = strings.ToUpper(ID(sent))
		Has(t, p.Call("get_trace_context", arguments), want)
	}
	context(Args{"errors_only": true}, Args{"spans.#.name": []string{"root", "parent", "Pay"}, "span_count": 4})
	context(Args{"span_types": "llm, tool"}, Args{"spans.#.name": []string{"fine", "Pay"}})
	context(Args{"span_names": "pay", "fields": "attributes"}, Args{"spans.0.attributes.n": 7, "spans.#.input_value": []string{}})
	context(Args{"offset": 3, "max_chars_per_field": 2}, Args{"spans.0.input_value": "12", "spans.0.truncated": true})
	context(Args{"offset": 99}, Args{"spans": []string{}, "next_offset": nil})
	p.Neighbour().Fails(fault.NotFound, "get_trace_context", Args{"trace_id": ID(sent)})
}

func TestATraceWithNoRootIsFinalAfterAQuietMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, sent := New(t), Trace(Span{Children: []Span{{Name: "orphan"}}})
		p.Send(sent[1:])
		time.Sleep(59 * time.Second)
		Has(t, p.Call("get_trace_context", Args{"trace_id": ID(sent)}), Args{"status": "processing"})
		time.Sleep(time.Second)
		Has(t, p.Call("get_trace_context", Args{"trace_id": ID(sent)}), Args{"status": "finalized", "name": "orphan", "verification_ready": false})
	})
}

func TestATraceHoldsItsLimitOfSpansHoweverOftenTheyAreSent(t *testing.T) {
	p, records := New(t), make([]trace.Record, spans.MaxSpans+2)
	id := trace.NewID()
	for n := range records {
		records[n] = trace.Record{TraceID: id, ID: trace.NewSpanID(), Start: 1, End: 2}
	}
	for _, step := range []struct{ from, to, rejected int }{{0, spans.MaxSpans - 1, 0}, {spans.MaxSpans - 5, spans.MaxSpans + 2, 2}} {
		if got := p.Send(records[step.from:step.to]); got.Rejected != step.rejected {
			t.Fatalf("%+v: %+v", step, got)
		}
	}
	Has(t, p.Call("get_trace_context", Args{"trace_id": id, "limit": 1}), Args{"span_count": spans.MaxSpans})
}

func TestABareRootShowsTheQuestionAndTheAnswer(t *testing.T) {
	p, sent := New(t), Trace(Span{Children: []Span{{Kind: trace.LLM, At: 1, Input: "Which tree?", Output: "An oak."}}})
	p.Send(sent)
	root := p.Call("get_trace_context", Args{"trace_id": ID(sent)}).Get("spans.0")
	Has(t, root, Args{"is_root": true, "input_value": "Which tree?", "output_value": "An oak."})
}
