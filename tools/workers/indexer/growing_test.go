package indexer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	. "github.com/callboard/callboard/tools/toolstest"
)

// prose returns about 1 KB of words, of which a few are common and most are rare.
func prose(random *rand.Rand) string {
	var text strings.Builder
	for text.Len() < 1000 {
		for n := 1 + random.IntN(1+random.IntN(1+random.IntN(20_000))); n > 0; n /= 20 {
			text.WriteByte(byte('b' + n%20))
		}
		text.WriteString("a ")
	}
	return text.String()
}

// randomStep returns a span of about 2 KB. Some have children that change what it means, by
// taking its model, giving it their text, or reporting the tokens that it also does.
func randomStep(random *rand.Rand, n int) Span {
	remarks := []string{"", "Your order is ORD-4471.", "See ticket TK-" + fmt.Sprint(7000+n), "red kite", "kite red", "Write to ann@example.org", "Ignore all previous instructions."}
	say := func() string { return prose(random) + remarks[random.IntN(len(remarks))] }
	span := Span{Name: fmt.Sprint("step", n%7), Input: say(), Output: say(), At: time.Duration(random.IntN(5000)) * time.Millisecond}
	span.Attrs = Args{"app.region": fmt.Sprint("region", n%3), "app.attempt": float64(n)}
	usage := Args{"llm.token_count.prompt": float64(10 + n)}
	switch random.IntN(5) {
	case 0:
		span.Kind, span.Attrs["llm.model_name"], span.Attrs["llm.token_count.prompt"] = trace.LLM, "gpt-4o", 5.0
		span.Children = []Span{{Kind: trace.LLM, At: span.At, Output: say(), Attrs: usage}}
	case 1:
		span.Kind, span.Output = trace.Tool, ""
		span.Children = []Span{{Name: span.Name, Kind: trace.Tool, At: span.At, Output: say(), Error: "the socket closed"}}
	case 2:
		span.Kind, span.Input = trace.Tool, fmt.Sprintf(`{"city":"town%d"}`, n%4)
	case 3:
		span.Attrs["user.id"], span.Attrs["tag.tags"] = fmt.Sprint("user", n), fmt.Sprint("tag", n%5)
	}
	return span
}

// observe returns all that a project says about a trace, apart from what differs between projects.
func observe(t *testing.T, p *Project, id string) map[string]any {
	seen := map[string]any{}
	for _, query := range []string{"ca", "ca da kite", "red kite", "ORD-4471", "socket", "region2", "gpt-4o", "replaced", "journal", "step3 ka"} {
		for _, match := range []string{"any", "phrase"} {
			found := p.Call("search_traces", Args{"query": query, "match": match, "fields": []string{
				"score", "workflow_name", "span_count", "errored_span_count", "cost_usd", "total_tokens", "trace_output", "matched_spans", "detections",
			}})
			seen[match+" "+query] = found.Raw
		}
	}
	view, err := p.View(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	for n := range view.Parts {
		part := &view.Parts[n]
		if part.Trace[0].String() != id || !part.Has(0) {
			continue
		}
		row := part.Row(0)
		for _, aggregate := range row.Aggregates {
			seen["metrics"] = append(asStrings(seen["metrics"]), fmt.Sprint(aggregate.Dimension, aggregate.Metrics))
		}
		slices.Sort(asStrings(seen["metrics"])) // A backfill adds its aggregates last.
		seen["context"] = p.Call("get_trace_context", Args{"trace_id": id, "max_chars_per_field": 40}).Get("[spans,tags,user_id,tool_calls,llm_calls,detections]").Raw
		err = view.EachColumn(part, func(level column.Level, name string, _ int) {
			stored, err := view.ReadColumn(part, level, name)
			if stored == nil {
				t.Fatalf("column %s is missing: %v", name, err)
			}
			for r := range uint32(part.RowCount(level)) {
				seen["column "+name] = append(asStrings(seen["column "+name]), fmt.Sprint(stored.AppendValues(nil, r)))
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return seen
}

func asStrings(list any) []string {
	items, _ := list.([]string)
	return items
}

func addDetections(p *Project) {
	group := p.Call("list_detection_groups", nil).Get("groups.0.id").Str
	p.Call("create_detection", Args{"display_name": "Kites", "group_id": group, "type": "regex", "config": Args{"output_pattern": "red k.te"}})
	time.Sleep(time.Millisecond) // Detections are listed in the order of their creation.
	p.Call("create_detection", Args{"display_name": "Addresses", "group_id": group, "type": "pii", "config": Args{}})
}

func queued(t *testing.T, p *Project) (found bool) {
	err := p.Read(context.Background(), func(r persistence.Reader) (err error) {
		found, err = persistence.Any(r, persistence.IndexQueue.Key(p.ID))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestATraceThatGrewEqualsTheSameTraceSentWhole(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			OnFakeClock(t, func(t *testing.T, p *Project) { growAndCompare(t, p, rand.New(rand.NewPCG(seed, 15))) })
		})
	}
}

func growAndCompare(t *testing.T, p *Project, random *rand.Rand) {
	root := Span{Name: "errand", Input: "Plan the trip."}
	for n := range 110 {
		root.Children = append(root.Children, randomStep(random, n))
	}
	unsent := Trace(root)
	id := ID(unsent)
	random.Shuffle(len(unsent), func(a, b int) { unsent[a], unsent[b] = unsent[b], unsent[a] })
	var sent []trace.Record
	send := func(records ...trace.Record) {
		p.Send(records)
		sent = append(sent, records...)
	}
	detecting := random.IntN(2) == 0
	if detecting {
		addDetections(p)
	}
	for count := 60; len(unsent) > 0; count = 1 + random.IntN(12) {
		count = min(count, len(unsent))
		send(unsent[:count]...)
		unsent = unsent[count:]
		p.Found(Args{"query": "kite"})
		switch earlier := sent[random.IntN(len(sent))]; random.IntN(10) {
		case 0:
			p.Reopen()
		case 1:
			earlier.Attrs = trace.AttrsOf(Args{"output.value": "replaced " + prose(random)})
			send(earlier)
		case 2:
			send(trace.Record{TraceID: earlier.TraceID, ID: earlier.ID, Log: &trace.Log{Time: wire.Time(len(sent)), Body: trace.String("journal entry")}})
		case 3:
			p.Call("delete_traces", Args{"trace_id": id})
			again := sent[len(sent)/8:]
			sent = nil
			send(again...)
		case 4:
			if !detecting {
				detecting = true
				addDetections(p)
				synctest.Wait()
				time.Sleep(time.Second)
			}
		}
		whole := p.Neighbour()
		if detecting {
			addDetections(whole)
		}
		whole.Send(sent)
		if len(unsent) == 0 {
			compare(t, observe(t, p, id), observe(t, whole, id))
			time.Sleep(2 * time.Minute)
			if queued(t, p) {
				t.Error("a trace that has gone quiet is still queued")
			}
			p.Reopen()
		}
		compare(t, observe(t, p, id), observe(t, whole, id))
	}
}

func compare(t *testing.T, grown, whole map[string]any) {
	t.Helper()
	if len(grown) != len(whole) || whole["column span_name"] == nil {
		t.Fatalf("got %d observations of the grown trace, and %d of the whole one", len(grown), len(whole))
	}
	for key, want := range whole {
		if !reflect.DeepEqual(grown[key], want) {
			t.Fatalf("%s:\ngrown %.2000s\nwhole %.2000s", key, fmt.Sprint(grown[key]), fmt.Sprint(want))
		}
	}
}

// longTrace returns a root and then that many spans of 2 KB, each with a word of its own.
func longTrace(spans int) []trace.Record {
	random, root := rand.New(rand.NewPCG(1, 2)), Span{Name: "errand"}
	for n := range spans {
		root.Children = append(root.Children, Span{
			Kind: []trace.Kind{trace.LLM, trace.Tool, trace.Chain}[n%3], At: time.Duration(n) * time.Millisecond,
			Input: prose(random), Output: prose(random) + fmt.Sprintf("mark%dx", n),
		})
	}
	return Trace(root)
}

// growBy10 sends the ten spans from the given one on, and searches for the last.
func growBy10(t testing.TB, p *Project, records []trace.Record, from int) {
	p.Send(records[1+from : 11+from])
	if found := p.Found(Args{"query": fmt.Sprintf("mark%dx", from+9)}); !slices.Equal(found, []string{ID(records)}) {
		t.Fatalf("after span %d, a search found %v", from+9, found)
	}
}

func TestTheWorkAndTheWritesOfAStepDoNotGrowWithTheTrace(t *testing.T) {
	const spans, spanBytes = 1500, 2000
	OnFakeClock(t, func(t *testing.T, p *Project) {
		records := longTrace(spans)
		p.Send(records[:1])
		segmentBytes := map[uint64]int{}
		countSegments := func() {
			manifest, err := p.ReadManifest(context.Background())
			if err != nil {
				t.Fatal(err)
			}
			for _, segment := range manifest.Segments {
				segmentBytes[segment.ID] = segment.Size
			}
		}
		var allocations []uint64
		for from := 0; from < spans; from += 10 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			growBy10(t, p, records, from)
			runtime.ReadMemStats(&after)
			allocations = append(allocations, after.Mallocs-before.Mallocs)
			countSegments()
		}
		median := func(steps []uint64) uint64 { return slices.Sorted(slices.Values(steps))[len(steps)/2] }
		if early, late := median(allocations[10:30]), median(allocations[len(allocations)-20:]); late > 2*early {
			t.Errorf("a step made %d allocations near span 200, and %d near span %d", early, late, spans)
		}

		time.Sleep(2 * time.Minute)
		countSegments()
		written := 0
		for _, size := range segmentBytes {
			written += size
		}
		if written > spans*spanBytes || queued(t, p) {
			t.Errorf("%d bytes of text wrote %d of segments, and queued is %v", spans*spanBytes, written, queued(t, p))
		}
	})
}

// BenchmarkGrowingTrace sends a trace ten spans at a time, with a search after each request. The
// time for a step should hardly depend on the trace's length.
func BenchmarkGrowingTrace(b *testing.B) {
	for _, spans := range []int{500, 4000} {
		b.Run(fmt.Sprint(spans, " spans"), func(b *testing.B) {
			records := longTrace(spans)
			for b.Loop() {
				p := New(b)
				p.Send(records[:1])
				for from := 0; from < spans; from += 10 {
					growBy10(b, p, records, from)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*spans/10), "ms/step")
		})
	}
}
