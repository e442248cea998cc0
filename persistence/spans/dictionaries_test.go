package spans

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans/dictionary"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func randomText(random *rand.Rand, size int) string {
	text := make([]byte, size)
	for n := range text {
		text[n] = byte('0' + random.IntN(75))
	}
	return string(text)
}

// spanWith returns a span of the nth trace, with an attribute for each text.
func spanWith(n int, texts ...string) trace.Record {
	span := trace.Record{Name: "chat completion", Source: &trace.Source{Scope: "instrumentation"}}
	binary.BigEndian.PutUint64(span.TraceID[:], uint64(n)+1)
	for at, text := range texts {
		span.Attrs = append(span.Attrs, trace.Attr{Key: fmt.Sprint("messages.", at), Value: trace.String(text)})
	}
	return span
}

func (f *fixture) appendSpans(spans ...trace.Record) error {
	_, err := f.Append(f.t.Context(), otlp.Pack(spans), wire.Earliest)
	return err
}

// readTrace returns a trace's header, and the protobuf of its spans one by one.
func (f *fixture) readTrace(id trace.ID) (header Header, encoded []byte, err error) {
	err = f.store.Read(f.t.Context(), f.project.Slot(), func(r persistence.Reader) error {
		if header, err = ReadHeader(r, f.project, id); err != nil {
			return err
		}
		records, err := ReadRecords(f.t.Context(), r, f.project, id, header)
		encoded = encodeEach(records...)
		return err
	})
	return header, encoded, err
}

func encodeEach(spans ...trace.Record) (encoded []byte) {
	for n := range spans {
		encoded = append(encoded, otlp.Encode(spans[n:n+1])...)
	}
	return encoded
}

// purge does what the retention worker does for chunks and dictionaries.
func (f *fixture) purge() {
	ctx := f.t.Context()
	var removals Removals
	f.must(f.store.Read(ctx, f.project.Slot(), func(r persistence.Reader) (err error) {
		removals, err = ReadRemovals(r, f.project)
		return err
	}))
	f.must(f.SweepDictionaries(ctx, removals.Ranges))
	f.must(f.store.PurgeRanges(ctx, removals.Ranges...))
	f.must(f.FinishRemovals(ctx, removals.Times...))
}

// dictionaryText returns the decompressed entries of all dictionaries, in both copies.
func (f *fixture) dictionaryText() (text []byte) {
	f.must(f.store.Read(f.t.Context(), f.project.Slot(), func(r persistence.Reader) (err error) {
		for _, table := range DictionaryTables {
			err = errors.Join(err, r.Scan(table.Key(f.project), func(key persistence.Key, data []byte) error {
				if key.Suffix()[8] != rowRecord {
					return nil
				}
				entries, err := dictionary.Entries{}.Add(dictionary.Row{Data: data})
				text = append(text, bytes.Join(entries, nil)...)
				return err
			}))
		}
		return err
	}))
	return text
}

// sharingModel is what a store of traces that share texts should hold.
type sharingModel struct {
	*fixture
	random *rand.Rand
	dir    string
	texts  []string // Short ones are whole entries, and long ones are cut into parts.
	live   map[trace.ID][]trace.Record
}

func (m *sharingModel) open() {
	store, err := persistence.Open(m.dir, persistence.Options{})
	m.must(err)
	m.Log = Open(store, m.project, func() {})
	dictionaryCache = newEntriesCache()
}

// appendSome sends spans of a few traces, which are new, live or expired.
func (m *sharingModel) appendSome(cutoff wire.Time) {
	var spans []trace.Record
	for _, n := range m.random.Perm(30)[:1+m.random.IntN(6)] {
		history := m.texts[n/4*2:][:3] // Neighbours share some of their texts.
		span := spanWith(n, history[m.random.IntN(3)], randomText(m.random, 9)+history[m.random.IntN(3)])
		header, _, err := m.readTrace(span.TraceID)
		m.must(err)
		if header.expiredAt(cutoff) {
			delete(m.live, span.TraceID)
		}
		spans, m.live[span.TraceID] = append(spans, span), append(m.live[span.TraceID], span)
	}
	_, err := m.Append(m.t.Context(), otlp.Pack(spans), cutoff)
	m.must(err)
}

// expire deletes the traces that were last written before one of them.
func (m *sharingModel) expire() {
	newest, _, err := m.readTrace(spanWith(m.random.IntN(30)).TraceID)
	m.must(err)
	for id := range m.live {
		if header, _, _ := m.readTrace(id); header.expiredAt(newest.Last) {
			delete(m.live, id)
		}
	}
	_, err = m.Expire(m.t.Context(), new(Sweep), newest.Last)
	m.must(err)
}

// checkErased fails if any part of a text that no live trace holds is in a file or a dictionary.
func (m *sharingModel) checkErased() {
	stored := m.dictionaryText()
	files, err := filepath.Glob(filepath.Join(m.dir, "*"))
	m.must(err)
	for _, file := range files {
		contents, _ := os.ReadFile(file) // Pebble may have removed it meanwhile.
		stored = append(stored, contents...)
	}
	held := encodeEach(slices.Concat(slices.Collect(maps.Values(m.live))...)...)
	for n, text := range m.texts {
		for part := range slices.Chunk([]byte(text), 20) {
			if bytes.Contains(stored, part) && !bytes.Contains(held, part) {
				m.t.Fatalf("text %d is still stored", n)
			}
		}
	}
}

func (m *sharingModel) checkLive() {
	for id, spans := range m.live {
		if _, got, err := m.readTrace(id); err != nil || !bytes.Equal(got, encodeEach(spans...)) {
			m.t.Fatalf("trace %s does not read back as it was sent: %v", id, err)
		}
	}
	if counted, scanned := m.measure(); counted != scanned {
		m.t.Fatalf("the rows hold %d bytes, and the count is %d", scanned, counted)
	}
}

func TestLiveTracesReadBackAndTheTextOfTheOthersLeavesTheDisk(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &sharingModel{
				fixture: &fixture{&Log{project: ident.New(1)}, t}, random: rand.New(rand.NewPCG(seed, 0)),
				dir: t.TempDir(), live: map[trace.ID][]trace.Record{},
			}
			for n := range 17 {
				m.texts = append(m.texts, randomText(m.random, []int{40, 300, 1200}[n%3]))
			}
			m.open()
			defer func() { m.must(m.store.Close()) }()
			mostShared := 0
			for range 150 {
				switch choice := m.random.IntN(20); {
				case choice < 11:
					m.appendSome(wire.Earliest)
				case choice < 13:
					m.appendSome(wire.Latest)
				case choice < 16:
					first := m.random.IntN(30)
					var ids []trace.ID
					for n := range 1 + m.random.IntN(10) {
						ids = append(ids, spanWith(first+n).TraceID)
						delete(m.live, ids[n])
					}
					_, err := m.Delete(t.Context(), ids, wire.Latest)
					m.must(err)
				case choice < 17:
					m.expire()
				case choice < 18:
					m.must(m.store.Close())
					m.open()
				default:
					m.purge()
					m.checkErased()
				}
				m.checkLive()
				mostShared = max(mostShared, len(m.dictionaryText()))
			}
			_, err := m.Delete(t.Context(), slices.Collect(maps.Keys(m.live)), wire.Latest)
			m.must(err)
			clear(m.live)
			m.purge()
			m.checkErased()
			if counted, _ := m.measure(); counted != 0 || mostShared == 0 {
				t.Errorf("%d bytes are left, and the dictionaries held at most %d", counted, mostShared)
			}
		})
	}
}

func TestAPromptIsStoredOnceWhereverItStandsInAValue(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 0))
	prompt := randomText(random, 8000)
	const traces = 200
	for n := range traces {
		f.must(f.appendSpans(spanWith(n, randomText(random, 1+n%50)+prompt+randomText(random, 30))))
	}
	if counted, _ := f.measure(); counted > traces*int64(len(prompt))/8 {
		t.Errorf("%d traces take %d bytes", traces, counted)
	}
}

func TestADeletionRemovesSharedTextAtOnceAndNoOtherProjectKeepsIt(t *testing.T) {
	f, secret := newFixture(t), "my passport number is 55-1234"
	other := &fixture{Open(f.store, ident.New(1), func() {}), t}
	var ids []trace.ID
	for n := range 5 {
		f.must(f.appendSpans(spanWith(n, secret)))
		ids = append(ids, spanWith(n).TraceID)
	}
	f.must(other.appendSpans(spanWith(0, secret)))
	if !bytes.Contains(f.dictionaryText(), []byte(secret)) || len(other.dictionaryText()) > 0 {
		t.Fatal("the text is not shared within its own project alone")
	}
	_, err := f.Delete(t.Context(), ids, wire.Latest)
	f.must(err)
	if counted, _ := f.measure(); counted != 0 {
		t.Errorf("%d bytes are left", counted)
	}
}

func TestASweepNeverTakesAnEntryThatAConcurrentWriteUses(t *testing.T) {
	f, text := newFixture(t), strings.Repeat("Answer in one sentence. ", 4)
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for round := range 100 {
				span := spanWith(writer, text, fmt.Sprint("the question of round ", round/5))
				err := f.appendSpans(span)
				_, got, readErr := f.readTrace(span.TraceID)
				_, deleteErr := f.Delete(t.Context(), []trace.ID{span.TraceID}, wire.Latest)
				if err := errors.Join(err, readErr, deleteErr); err != nil || !bytes.Equal(got, encodeEach(span)) {
					t.Errorf("round %d: the trace does not read back: %v", round, err)
					return
				}
			}
		})
	}
	writers.Wait()
	if counted, scanned := f.measure(); counted != 0 || scanned != 0 {
		t.Errorf("%d bytes are left, and the count is %d", scanned, counted)
	}
}

func TestNoChunkRefersToTheEntriesOfAFailedCommit(t *testing.T) {
	f, text := newFixture(t), "Answer in one sentence."
	spans := []trace.Record{spanWith(0, text), spanWith(1, text), spanWith(2, text), spanWith(3, text)}
	f.must(f.appendSpans(spans[0]))
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := f.Append(ended, otlp.Pack(spans[1:]), wire.Earliest); err == nil {
		t.Fatal("a cancelled write was stored")
	}
	f.must(f.appendSpans(spans[3]))
	if _, got, err := f.readTrace(spans[3].TraceID); err != nil || !bytes.Equal(got, encodeEach(spans[3])) {
		t.Errorf("the trace does not read back: %v", err)
	}
}

func TestEitherCopyOfADictionaryIsEnough(t *testing.T) {
	for _, lost := range [][]persistence.Table{DictionaryTables[:1], DictionaryTables[1:], DictionaryTables[:]} {
		f, text := newFixture(t), "Answer in one sentence."
		f.must(f.appendSpans(spanWith(0, text), spanWith(1, text), spanWith(2, text)))
		update := func(build func(*persistence.Batch) error) {
			f.must(f.store.ForTenant(f.project).Update(t.Context(), build))
		}
		update(func(b *persistence.Batch) error {
			for _, table := range lost {
				b.DeletePrefix(table.Key(f.project))
			}
			return nil
		})
		_, _, err := f.readTrace(spanWith(2).TraceID)
		if bothLost := len(lost) == 2; errors.Is(err, persistence.ErrDamaged) != bothLost {
			t.Errorf("without tables %c, a read gives %v", lost, err)
		}
		update(func(b *persistence.Batch) error { return RepairDictionaries(b, f.project) })
		f.must(f.SweepDictionaries(t.Context(), []persistence.Range{persistence.TenantKey(f.project).Range()}))
		if _, got, err := f.readTrace(spanWith(2).TraceID); err != nil || (got == nil) != (len(lost) == 2) {
			t.Errorf("without tables %c, the repaired trace has %d bytes: %v", lost, len(got), err)
		}
	}
}

func TestAWriteIsRefusedOnlyIfItDoesNotFitCompressed(t *testing.T) {
	f, span := newFixture(t), spanWith(0, strings.Repeat("again ", 10_000))
	size := int64(len(otlp.Pack([]trace.Record{span})[0].Compressed().Data))
	for limit, fits := range map[int64]bool{size - 1: false, size: true, math.MaxInt64: true} {
		f.reopen(ident.New(1), limit)
		if err := f.appendSpans(span); (err == nil) != fits || f.usage.reserved != 0 {
			t.Errorf("with a limit of %d, a write of %d bytes gives %v", limit, size, err)
		}
	}
}
