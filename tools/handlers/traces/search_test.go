package traces_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestWordRules(t *testing.T) {
	for _, c := range []struct {
		text          string
		finds, misses []string
	}{
		{"Die STRASSE in Łódź, naïve", []string{"straße", "lodz", "NAIVE"}, []string{"stra"}},
		{"The retries kept failing", []string{"retry", "failed"}, []string{"kep"}},
		{"call handle_refund_request now", []string{"handleRefundRequest", "refund_request", "refund", "handlerefundrequest"}, []string{"handle_request"}},
		{"parseHTTPResponse for URLs", []string{"http", "parse_http_response", "url"}, nil},
		{"invoice INV-2041 of 2026-10-13", []string{"inv-2041", "2041", "2026-10-13"}, []string{"INV-2042", "2026-13-10", "20261013"}},
		{"GitHub Actions broke the user's build", []string{"github actions", "Git hub", "user's build", "user build"}, []string{"actions github"}},
		{"mail ann@example.com about pay.py", []string{"ann@example.com", "pay.py", "example"}, []string{"bob@example.com"}},
		{`{"order_id": 77, "note": "line one\nline two \u00e9t\u00e9"}`, []string{"order_id 77", "one line two ete"}, []string{"nline"}},
		{`{"messages":[{"content":"{\"city\": \"\\u6771\\u4eac\", \"text\": \"first\\nsecond part of it all\"}"}]}`, []string{"東京", "first second"}, []string{"u6771"}},
		{`Error: {"why":"no\tstock"} at C:`, []string{"no stock"}, []string{"tstock"}},
		{`C:\new\table`, []string{"new table"}, nil},
		{`{"cut": "this text was cut short by the sen`, []string{"cut short"}, nil},
		{"申请退款失败，ｶｰﾄﾞ拒否 API调用", []string{"退款", "申请退款", "カード", "api调用"}, []string{"退款申请", "失败拒否"}},
	} {
		p := New(t)
		p.Send(Trace(Span{Input: c.text}))
		for _, query := range slices.Concat(c.finds, c.misses) {
			got := p.Call("search_traces", Args{"query": query, "match": "phrase"})
			want := 0
			if slices.Contains(c.finds, query) {
				want = 1
			}
			if total, matched := got.Get("total").Int(), got.Get("results.0.matched_spans.#").Int(); int(total) != want || int(matched) != want {
				t.Errorf("%q in %q: %d traces and %d spans, want %d", query, c.text, total, matched, want)
			}
		}
	}
}

func TestAnIdentifierIsOneWordOfAQuery(t *testing.T) {
	p, wanted := New(t), Trace(Span{Input: "order-1182 is late"})
	p.Send(wanted, Trace(Span{Input: "order-1183 is late"}))
	if got := p.Found(Args{"query": "order-1182"}); !slices.Equal(got, []string{ID(wanted)}) {
		t.Errorf("got %v", got)
	}
	Has(t, p.Call("search_traces", Args{"query": "?!"}), Args{"total": 0})
	Has(t, p.Call("search_traces", Args{"query": "*"}), Args{"total": 2})
}

func TestSnippetsComeFromTheSpansThatSaidIt(t *testing.T) {
	p, reply := New(t), strings.Repeat("filler ", 50)+"the gateway refused the card "+strings.Repeat("filler ", 50)
	p.Send(Trace(Span{Name: "shop", Input: "a card", Children: []Span{
		{Name: "charge", At: 1, Output: reply},
		{Name: "chat", At: 2, Input: `{"messages":[{"role":"tool","content":"` + reply + `"}]}`},
	}}))
	got := p.Call("search_traces", Args{"query": "gateway card"}).Get("results.0.matched_spans")
	Has(t, got, Args{"0.span_name": "charge", "1.span_name": "shop"})
	if snippet := got.Get("0.snippet").Str; len(snippet) > 170 || !strings.Contains(snippet, "the gateway refused") {
		t.Errorf("snippet %q", snippet)
	}
}

func TestFilters(t *testing.T) {
	p, noon := New(t), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	small := TraceAt(noon, Span{Name: "Ünïcode", Takes: 1500 * time.Microsecond, Attrs: Args{"user.id": "Ann"}})
	large := TraceAt(noon.Add(time.Hour), Span{Name: "other", Takes: time.Second, Children: []Span{
		{Kind: trace.Tool, Name: "Pay", Error: "no"},
		{Kind: trace.LLM, Attrs: Args{"llm.model_name": "M1", "llm.token_count.prompt": 9, "llm.cost.total": 0.07}},
	}})
	p.Send(small, large)
	for want, filters := range map[string][]Args{
		ID(small): {{"workflow_name": "üNÏCODE"}, {"user_id": "ann"}, {"max_duration": 1.5}, {"has_error": false}, {"date_to": "2026-03-01 13:00"}},
		ID(large): {{"tool_name": "pay"}, {"model": "m1"}, {"min_cost": 0.07, "max_cost": 0.07}, {"min_tokens": 9}, {"date_from": "2026-03-01T14:00:00+01:00"}},
		"":        {{"user_id": "an"}, {"model": "m1", "user_id": "ann"}, {"min_tokens": 5, "max_tokens": 4}, {"min_cost": 1e300}},
	} {
		for _, filter := range filters {
			if got := strings.Join(p.Found(filter), ","); got != want {
				t.Errorf("%v: got %q, want %q", filter, got, want)
			}
		}
	}
	p.Fails(fault.InvalidArgument, "search_traces", Args{"date_from": "2026-03-02", "date_to": "2026-03-01"})
	if got := p.Neighbour().Found(nil); got != nil {
		t.Errorf("another project sees %v", got)
	}
}

func TestOldestFirstIsNewestFirstReversed(t *testing.T) {
	p, start := New(t), time.Now().Add(-time.Hour)
	for n := range 60 {
		p.Send(TraceAt(start.Add(time.Duration(n*37%60)*time.Second), Span{Input: "same"}))
	}
	want := p.Found(Args{"sort": "newest", "limit": 60})
	slices.Reverse(want)
	for _, query := range []string{"", "same"} {
		var got []string
		for offset := 0; offset < 60; offset += 7 {
			got = append(got, p.Found(Args{"query": query, "sort": "oldest", "limit": 7, "offset": offset})...)
		}
		if len(got) != 60 || !slices.Equal(got, want) {
			t.Errorf("query %q: got %v, want %v", query, got, want)
		}
	}
}

func TestPreviewsArePlainTextBesideTheInputAsSent(t *testing.T) {
	const input, output = `{"question":"Where is it?"}`, `{"answer":"In York."}`
	p := New(t)
	p.Send(Trace(Span{Input: input, Output: output, Attrs: Args{"user.id": "ann"}}))
	Has(t, p.Call("search_traces", nil).Get("results.0"), Args{
		"input_preview": "Where is it?", "output_preview": "In York.", "trace_input": input, "trace_output": output, "user_id": "ann", "version": nil,
	})
}

func TestSemanticModeWarnsThatItIgnoresMatch(t *testing.T) {
	p := New(t)
	Has(t, p.Call("search_traces", Args{"query": "late parcel", "mode": "semantic", "match": "phrase"}), Args{"warnings.#": 1})
	for _, arguments := range []Args{{"query": "late parcel", "mode": "semantic"}, {"query": "late parcel", "match": "phrase"}} {
		if warnings := p.Call("search_traces", arguments).Get("warnings"); warnings.Exists() {
			t.Errorf("%v: %s", arguments, warnings.Raw)
		}
	}
}

func TestALargePageEndsEarlyAndSaysWhereToGoOn(t *testing.T) {
	p, text := New(t), strings.Repeat(`"`, 10_000)
	for range 10 {
		p.Send(Trace(Span{Input: text, Output: text}))
	}
	got := p.Call("search_traces", Args{"preview_chars": 10_000})
	Has(t, got, Args{"total": 10, "results.#": 5, "next_offset": 5})
}
