package workload

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

var end = wire.At(time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC))

func TestATraceDependsOnItsSeedAndNumberAlone(t *testing.T) {
	used, fresh := NewGenerator(1, end), NewGenerator(1, end)
	ids := map[trace.ID]bool{}
	for n := range 100 {
		for _, made := range []Trace{used.Conversation(n), used.Small(n), NewGenerator(2, end).Conversation(n)} {
			ids[made.Summary().ID] = true
		}
	}
	if len(ids) != 300 {
		t.Errorf("300 traces have %d ids", len(ids))
	}
	if !reflect.DeepEqual(used.Conversation(7), fresh.Conversation(7)) {
		t.Error("a conversation depends on those made before it")
	}
}

func TestNewWordsKeepComing(t *testing.T) {
	g, seen := NewGenerator(1, end), map[string]bool{}
	var half int
	for n := range 400 {
		if n == 200 {
			half = len(seen)
		}
		if seen[UniqueWord(n)] {
			t.Fatalf("%s stands in an earlier conversation", UniqueWord(n))
		}
		for word := range strings.FieldsSeq(g.Conversation(n).Text()) {
			seen[word] = true
		}
		if !seen[UniqueWord(n)] {
			t.Fatalf("conversation %d lacks its reference", n)
		}
	}
	if len(seen) < half*3/2 {
		t.Errorf("twice the text took the vocabulary only from %d to %d words", half, len(seen))
	}
}

func TestASpoolHoldsEverySpanInFullRequests(t *testing.T) {
	want := map[trace.ID]int{}
	spool, err := NewSpool(t.Context(), t.TempDir(), First(60, NewGenerator(1, end).Conversation), func(made Trace) {
		want[made[0].TraceID] = len(made)
	})
	if err != nil {
		t.Fatal(err)
	}
	defer spool.Close()
	got := map[trace.ID]int{}
	for n, request := range spool.Requests {
		if n < len(spool.Requests)-1 && request.Spans != RequestSpans {
			t.Errorf("request %d has %d spans", n, request.Spans)
		}
		body, err := spool.Read(request, nil)
		if err != nil {
			t.Fatal(err)
		}
		chunks, _, err := otlp.Traces.Split(body, otlp.Protobuf)
		for i := 0; i < len(chunks) && err == nil; i++ {
			var spans []trace.Record
			if spans, err = otlp.Unpack(chunks[i].Data, nil); err == nil {
				got[spans[0].TraceID] += len(spans)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("spans by trace are %v, not %v", got, want)
	}
}

func TestACorpusIsReadUpToTheLineThatIsWrong(t *testing.T) {
	const good = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef",` +
		`"name":"ask","attributes":[{"key":"input.value","value":{"stringValue":"Where is order_7?"}}]}]}]}]}`
	path := filepath.Join(t.TempDir(), "corpus.jsonl")
	if err := os.WriteFile(path, []byte(good+"\n\n{\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var texts []string
	_, err := NewSpool(t.Context(), t.TempDir(), Corpus(path), func(read Trace) { texts = append(texts, read.Text()) })
	if !slices.Equal(texts, []string{"where is order 7"}) || err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("read %q, and then: %v", texts, err)
	}
}
