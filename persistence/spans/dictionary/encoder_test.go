package dictionary

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

func chunkWith(texts ...string) []byte {
	span := trace.Record{TraceID: trace.ID{1}}
	for _, text := range texts {
		span.Attrs = append(span.Attrs, trace.Attr{Key: "content", Value: trace.String(text)})
	}
	return otlp.Pack([]trace.Record{span})[0].Data
}

func TestAChunkDecodesToItsBytesWithinMaxSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringN(0, 700, -1), 1, 6).Draw(t, "texts")
		var entries Entries
		w := new(Encoder).NewWriter()
		for range 8 {
			plain := chunkWith(rapid.SliceOfN(rapid.SampledFrom(texts), 0, 5).Draw(t, "values")...)
			chunk, row := w.Encode(plain)
			if row.Data != nil {
				entries, _ = entries.Add(row)
			}
			decode := otlp.Decompress
			if _, shared := Of(chunk); shared {
				decode = entries.Decode
			}
			if got, err := decode(chunk); err != nil || !bytes.Equal(got, plain) || len(chunk)+2*len(row.Data) > MaxSize(len(plain)) {
				t.Fatalf("%d bytes became %d and a row of %d, and then %d: %v", len(plain), len(chunk), len(row.Data), len(got), err)
			}
		}
	})
}

func TestAnEntryIsUsedByOtherWritersOnlyOnceItIsCommitted(t *testing.T) {
	var encoder Encoder
	plain, adder, other := chunkWith("Answer in one sentence."), encoder.NewWriter(), encoder.NewWriter()
	for range minSightings {
		adder.Encode(plain)
	}
	refersToAdder := func() bool {
		chunk, _ := other.Encode(plain)
		if _, shared := Of(chunk); !shared {
			return false
		}
		references, _, _ := parseChunk(nil, chunk)
		return references[0].entry == 0
	}
	before := refersToAdder()
	adder.Finish(true)
	if after := refersToAdder(); before || !after {
		t.Errorf("the entry was used: %v before the commit, and %v after", before, after)
	}
}

func TestADictionaryServesABoundedNumberOfChunks(t *testing.T) {
	w, plain, chunks := new(Encoder).NewWriter(), chunkWith("Answer in one sentence."), map[ID]int{}
	for range 3 * maxChunks {
		chunk, _ := w.Encode(plain)
		if id, shared := Of(chunk); shared {
			chunks[id]++
		}
	}
	if len(chunks) != 3 {
		t.Errorf("the chunks of each dictionary are %v", chunks)
	}
}

func FuzzDamagedBytesCauseNoPanic(f *testing.F) {
	w, plain := new(Encoder).NewWriter(), chunkWith(strings.Repeat("Be brief. ", 100), "Hello there")
	for range minSightings {
		chunk, row := w.Encode(plain)
		f.Add(chunk, row.Data)
		f.Add(chunk[:len(chunk)/2], row.Data[:len(row.Data)/2])
	}
	f.Fuzz(func(t *testing.T, chunk, data []byte) {
		if _, shared := Of(chunk); !shared {
			return
		}
		entries, _ := Entries{}.Add(Row{Data: data})
		before, err := entries.Decode(chunk)
		var marks Marks
		marks.Mark(chunk)
		swept, _ := marks.Sweep(Row{Data: data})
		entries, _ = Entries{}.Add(swept)
		if after, _ := entries.Decode(chunk); err == nil && !bytes.Equal(before, after) {
			t.Error("a sweep took an entry that the chunk refers to")
		}
	})
}
