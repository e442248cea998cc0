package spans

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const testEpoch = 1_800_000_000

// jsonAttrs encodes "key=value key=value" as OTLP attributes.
func jsonAttrs(pairs string) string {
	var attrs []string
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		attrs = append(attrs, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value))
	}
	return "[" + strings.Join(attrs, ",") + "]"
}

// logRequest returns the chunks of a request with one log record that has no trace id.
func logRequest(t *testing.T, second int, body, attrs string) []otlp.Chunk {
	t.Helper()
	chunks, rejected, err := otlp.Logs.Split(fmt.Appendf(nil, `{"resourceLogs":[{"resource":{"attributes":%s},"scopeLogs":[{"logRecords":[
		{"timeUnixNano":"%d000000000","body":{"stringValue":%q},"attributes":%s}]}]}]}`,
		jsonAttrs("neatlogs.pii.enabled=true"), testEpoch+second, body, jsonAttrs(attrs)), otlp.JSON)
	if err != nil || rejected.Count != 0 {
		t.Fatalf("rejected %+v, %v", rejected, err)
	}
	return chunks
}

// spanRequest returns the chunks of a trace with one span.
func spanRequest(name string, start, end int, attrs map[string]any) []otlp.Chunk {
	return otlp.Pack([]trace.Record{{
		TraceID: trace.ID{name[0]}, ID: trace.SpanID{1}, Name: name, Attrs: trace.AttrsOf(attrs),
		Start: wire.Time(testEpoch+start) * 1e9, End: wire.Time(testEpoch+end) * 1e9,
	}})
}

func (f *fixture) send(chunks []otlp.Chunk) {
	if rejected, err := f.Append(f.t.Context(), chunks, wire.Earliest); err != nil || rejected.Count != 0 {
		f.t.Errorf("rejected %+v, %v", rejected, err)
	}
}

func (f *fixture) read(use func(persistence.Reader) error) {
	if err := f.store.Read(f.t.Context(), f.project.Slot(), use); err != nil {
		f.t.Fatal(err)
	}
}

// contents describes each stored trace by its span names and log bodies, sorted.
func (f *fixture) contents() map[trace.ID]string {
	traces := map[trace.ID]string{}
	f.read(func(r persistence.Reader) error {
		return r.Scan(persistence.TraceHeaders.Key(f.project), func(key persistence.Key, value []byte) error {
			id := trace.ID(key.Suffix())
			header, err := decodeHeader(value)
			if err != nil {
				return err
			}
			records, err := ReadRecords(f.t.Context(), r, f.project, id, header)
			var texts []string
			for _, record := range records {
				if record.Log != nil {
					record.Name = record.Log.Body.Text()
				}
				texts = append(texts, record.Name)
			}
			slices.Sort(texts)
			traces[id] = strings.Join(slices.Compact(texts), " ")
			return err
		})
	})
	return traces
}

// expectEmptyAfterDeletion deletes every trace, and checks that nothing of them is left.
func (f *fixture) expectEmptyAfterDeletion() {
	if _, err := f.Delete(f.t.Context(), slices.Collect(maps.Keys(f.contents())), wire.Latest); err != nil {
		f.t.Fatal(err)
	}
	f.read(func(r persistence.Reader) error {
		for _, table := range []persistence.Table{persistence.Chunks, persistence.SessionIndex} {
			if found, err := persistence.Any(r, table.Key(f.project)); found || err != nil {
				f.t.Errorf("table %c is not empty: %v", table, err)
			}
		}
		bytes, err := StoredBytes(r, f.project)
		if bytes != 0 {
			f.t.Errorf("%d bytes are still counted", bytes)
		}
		return err
	})
}

func TestLogsJoinTheSameTracesInAnyOrder(t *testing.T) {
	session := map[string]any{"session.id": "s"}
	const prompt, codexPrompt = " event.name=claude_code.user_prompt", " event.name=codex.user_prompt"
	for name, c := range map[string]struct {
		requests [][]otlp.Chunk
		want     []string
	}{
		"by time": {[][]otlp.Chunk{
			spanRequest("A", 10, 20, session), spanRequest("B", 30, 40, session), spanRequest("C", 10, 40, map[string]any{"session.id": "other"}),
			logRequest(t, 1, "early", "session.id=s"), logRequest(t, 15, "first", "session.id=s"), logRequest(t, 25, "late", "session.id=s"),
			logRequest(t, 35, "second", "conversation.id=s"),
		}, []string{"A early first late", "B second", "C"}},
		"by the prompt id of spans": {[][]otlp.Chunk{
			spanRequest("A", 10, 40, map[string]any{"session.id": "s", "prompt.id": "1"}), spanRequest("B", 10, 40, map[string]any{"session.id": "s", "prompt.id": "2"}),
			logRequest(t, 15, "one", "session.id=s prompt.id=1"), logRequest(t, 90, "two", "prompt_id=2"), logRequest(t, 15, "three", "session.id=s prompt.id=3"),
		}, []string{"A one", "B two", "three"}},
		"by the prompt id of other logs": {[][]otlp.Chunk{
			spanRequest("A", 10, 20, session), spanRequest("B", 30, 40, session),
			logRequest(t, 9, "ask", "session.id=s prompt.id=1"+prompt), logRequest(t, 22, "answer", "session.id=s prompt.id=1"),
			logRequest(t, 29, "again", "session.id=s prompt.id=2"+prompt),
		}, []string{"A answer ask", "B again"}},
		"one trace for each prompt": {[][]otlp.Chunk{
			logRequest(t, 1, "startup", "conversation.id=s"), logRequest(t, 10, "ask", "conversation.id=s"+codexPrompt), logRequest(t, 15, "tool", "conversation.id=s"),
			logRequest(t, 20, "more", "conversation.id=s"+codexPrompt), logRequest(t, 25, "usage", "conversation.id=s"),
		}, []string{"ask startup tool", "more usage"}},
		"one prompt id in two sessions": {[][]otlp.Chunk{
			logRequest(t, 1, "mine", "session.id=s prompt.id=1"), logRequest(t, 2, "yours", "session.id=other prompt.id=1"),
		}, []string{"mine", "yours"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for seed := range uint64(60) {
				// Some requests are sent twice, and the log is opened again or written concurrently.
				requests := append(slices.Clone(c.requests), c.requests[seed%uint64(len(c.requests))])
				rand.New(rand.NewPCG(seed, 0)).Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
				var senders sync.WaitGroup
				for _, request := range requests {
					if seed%4 == 0 {
						senders.Go(func() { f.send(request) })
					} else {
						f.Log = Open(f.store, f.project, func() {})
						f.send(request)
					}
				}
				senders.Wait()
				if got := slices.Sorted(maps.Values(f.contents())); !slices.Equal(got, c.want) {
					t.Fatalf("seed %d: got %q, want %q", seed, got, c.want)
				}
				f.expectEmptyAfterDeletion()
			}
		})
	}
}

func TestAMoveLeavesItsOldCopyToBePurged(t *testing.T) {
	f := newFixture(t)
	f.send(logRequest(t, 15, "mail ann@example.com", "session.id=s"))
	first := slices.Collect(maps.Keys(f.contents()))[0]
	f.send(spanRequest("A", 10, 20, map[string]any{"session.id": "s"}))
	if got := f.contents(); len(got) != 1 || got[trace.ID{'A'}] != "A mail <EMAIL_ADDRESS>" {
		t.Errorf("stored %q", got)
	}
	f.read(func(r persistence.Reader) error {
		removals, err := ReadRemovals(r, f.project)
		if !removals.Covers(first, 1) {
			t.Error("no removal covers the trace that the record left")
		}
		return err
	})
}

func TestALogDoesNotReviveAnExpiredTrace(t *testing.T) {
	f := newFixture(t)
	f.send(spanRequest("A", 10, 20, map[string]any{"session.id": "s"}))
	if _, err := f.Append(t.Context(), logRequest(t, 15, "late", "session.id=s"), wire.Now()+1); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Values(f.contents())); !slices.Equal(got, []string{"A", "late"}) {
		t.Errorf("stored %q", got)
	}
}

func TestAttachedLogsObeyTheLimits(t *testing.T) {
	f := newFixture(t)
	f.send(logRequest(t, 15, "kept", "session.id=s"))
	full := spanRequest("A", 10, 20, map[string]any{"session.id": "s"})
	full[0].Size = MaxBytes
	f.send(full)
	f.Limit = func() int64 { return 1 }
	_, err := f.Append(t.Context(), logRequest(t, 16, "refused", "session.id=s"), wire.Earliest)
	if got := slices.Sorted(maps.Values(f.contents())); err == nil || fault.Public(err).Reason != fault.StorageFull || !slices.Equal(got, []string{"A", "kept"}) {
		t.Errorf("stored %q, %v", got, err)
	}
}
