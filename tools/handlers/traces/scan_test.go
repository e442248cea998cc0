package traces_test

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	. "github.com/callboard/callboard/tools/toolstest"
)

// vocabulary has words that are their own stems, so the scan needs no word rules.
var vocabulary = strings.Fields("red fox dog cat sun elk owl yak")

// referenceTrace is a trace as the scan knows it: its spans' texts, by span.
type referenceTrace struct {
	records  []trace.Record
	workflow string
}

func (p *referenceTrace) passages() (all [][]string) {
	texts := []string{ID(p.records), p.workflow}
	for _, record := range p.records {
		texts = append(texts, record.Name, record.Attrs.Text("input.value"))
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		all = append(all, strings.Fields(text))
	}
	return all
}

func count(passages [][]string, phrase []string) (n float64) {
	for _, passage := range passages {
		for at := range passage {
			if slices.Equal(passage[at:min(at+len(phrase), len(passage))], phrase) {
				n++
			}
		}
	}
	return n
}

// scan is BM25 written the obvious way.
func scan(traces []*referenceTrace, query []string, match, workflow string) map[string]float64 {
	clauses := [][]string{query}
	if match != "phrase" {
		clauses = slices.Collect(slices.Chunk(slices.Compact(slices.Sorted(slices.Values(query))), 1))
	}
	length := func(p *referenceTrace) float64 { return float64(len(slices.Concat(p.passages()...))) }
	average := 0.0
	for _, p := range traces {
		average += length(p) / float64(len(traces))
	}
	scores := map[string]float64{}
	for _, p := range traces {
		score, matched := 0.0, 0
		for _, clause := range clauses {
			having := 0.0
			for _, other := range traces {
				having += min(1, count(other.passages(), clause))
			}
			if n := count(p.passages(), clause); n > 0 {
				idf := math.Log(1 + (float64(len(traces))-having+0.5)/(having+0.5))
				score += idf * n * 2.2 / (n + 1.2*(0.25+0.75*length(p)/average))
				matched++
			}
		}
		if matched > 0 && (match == "any" || matched == len(clauses)) && cmp.Or(workflow, p.workflow) == p.workflow {
			scores[ID(p.records)] = score
		}
	}
	return scores
}

func TestSearchEqualsAPlainScan(t *testing.T) {
	someWords := rapid.SliceOfN(rapid.SampledFrom(vocabulary), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		p := New(t)
		var traces []*referenceTrace
		span := func() Span { return Span{Input: strings.Join(someWords.Draw(t, "text"), " ")} }
		pick := func() *referenceTrace {
			if len(traces) == 0 {
				t.Skip("no traces yet")
			}
			return traces[rapid.IntRange(0, len(traces)-1).Draw(t, "trace")]
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				for range rapid.IntRange(1, 4).Draw(t, "traces") {
					root := span()
					root.Name, root.Children = rapid.SampledFrom([]string{"north", "south"}).Draw(t, "workflow"), []Span{span()}
					traces = append(traces, &referenceTrace{Trace(root), root.Name})
					p.Send(traces[len(traces)-1].records)
				}
			},
			"late span": func(*rapid.T) {
				to, late := pick(), Trace(span())[0]
				late.TraceID, late.Parent = to.records[0].TraceID, to.records[0].ID
				to.records = append(to.records, late)
				p.Send([]trace.Record{late})
			},
			"replace a span": func(*rapid.T) {
				in := pick()
				in.records[1].Attrs = Trace(span())[0].Attrs
				p.Send(in.records[1:2])
			},
			"delete": func(t *rapid.T) {
				gone := pick()
				if _, err := p.Spans.Delete(context.Background(), []trace.ID{gone.records[0].TraceID}, wire.Latest); err != nil {
					t.Fatal(err)
				}
				traces = slices.DeleteFunc(traces, func(p *referenceTrace) bool { return p == gone })
			},
			"reopen": func(*rapid.T) { p.Reopen() },
			"search": func(t *rapid.T) {
				query := rapid.SliceOfN(rapid.SampledFrom(vocabulary), 1, 3).Draw(t, "query")
				match := rapid.SampledFrom([]string{"any", "all", "phrase"}).Draw(t, "match")
				workflow := rapid.SampledFrom([]string{"", "north"}).Draw(t, "workflow")
				want := scan(traces, query, match, workflow)
				got := p.Call("search_traces", Args{"query": strings.Join(query, " "), "match": match, "workflow_name": workflow, "limit": 100})
				Has(t, got, Args{"total": len(want), "results.#": min(len(want), 100)})
				previous := math.Inf(1)
				for _, result := range got.Get("results").Array() {
					score := result.Get("score").Num
					if expected := want[result.Get("trace_id").Str]; math.Abs(score-expected) > 1e-4 || score > previous {
						t.Fatalf("score %v after %v, want %v", score, previous, expected)
					}
					previous = score
				}
			},
		})
	})
}

func TestPagesHoldEveryResultOnceInOrder(t *testing.T) {
	p, start := New(t), time.Now().Add(-time.Hour)
	var want []string
	for n := range 150 {
		sent := TraceAt(start, Span{Input: "same", Takes: time.Duration(1000-n) * time.Second})
		want = append(want, ID(sent))
		if p.Send(sent); n%20 == 0 {
			p.Found(nil) // Makes a segment.
		}
	}
	for _, sort := range []string{"duration", "relevance", "newest"} {
		var got []string
		for offset := 0; offset < 160; offset += 7 {
			got = append(got, p.Found(Args{"query": "same", "sort": sort, "limit": 7, "offset": offset})...)
		}
		if sort != "duration" {
			slices.Sort(want) // All tie, so ids decide.
		}
		if !slices.Equal(got, want) {
			t.Errorf("by %s: got %v, want %v", sort, got, want)
		}
	}
}
