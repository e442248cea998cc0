package edge

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/callboard/callboard/protocol/fault"
)

// compressors are keyed by their Content-Encoding, and after a slash by its variant.
var compressors = map[string]func([]byte) []byte{
	"gzip":            compressWith(gzip.NewWriter),
	"zstd":            compressWith(func(w io.Writer) *zstd.Encoder { z, _ := zstd.NewWriter(w); return z }),
	"zlib":            compressWith(zlib.NewWriter),
	"deflate":         compressWith(zlib.NewWriter),
	"deflate/raw":     compressWith(func(w io.Writer) *flate.Writer { z, _ := flate.NewWriter(w, flate.BestSpeed); return z }),
	"snappy/block":    func(data []byte) []byte { return snappy.Encode(nil, data) },
	"snappy/framed":   compressWith(snappy.NewBufferedWriter),
	"x-snappy-framed": compressWith(snappy.NewBufferedWriter),
	"lz4":             compressWith(lz4.NewWriter),
}

func compressWith[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(data []byte) []byte {
		var packed bytes.Buffer
		w := open(&packed)
		_, _ = w.Write(data) // A buffer takes everything.
		_ = w.Close()
		return packed.Bytes()
	}
}

func TestEachCompressionInflatesUpToTheLimit(t *testing.T) {
	all, uploads := newDecompressorPool(), newMemoryPool(ingestMemory)
	spaces := bytes.Repeat([]byte(" "), int(ingestLimit)+1)
	text := []byte(strings.Repeat("a span, and another. ", 50))
	for name, compress := range compressors {
		encoding, _, _ := strings.Cut(name, "/")
		inflatesTo := func(body, want []byte) (bool, error) {
			memory := reservation{pool: uploads}
			defer memory.release()
			got, err := all.decompress(encoding, body, &memory, func(work func() error) error { return work() })
			return err == nil && bytes.Equal(got, want), err
		}
		for _, data := range [][]byte{text, spaces[:ingestLimit]} {
			if same, err := inflatesTo(compress(data), data); !same {
				t.Errorf("%s: %d bytes did not come back: %v", name, len(data), err)
			}
		}
		if _, err := inflatesTo(compress(spaces), nil); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
			t.Errorf("%s: past the limit, got %v", name, err)
		}

		whole := compress(text)
		damaged := [][]byte{[]byte("{\"plain\":\"JSON, and not compressed\"}")}
		for length := len(snappyStreamHeader) + 1; length < len(whole); length++ {
			damaged = append(damaged, whole[:length])
		}
		for _, body := range damaged {
			same, err := inflatesTo(body, text)
			if public, ok := errors.AsType[*fault.Error](err); !same && (!ok || public.Code != fault.Invalid("").Code) {
				t.Errorf("%s: %d damaged bytes of %d gave %v", name, len(body), len(whole), err)
			}
		}
	}
	if uploads.free != ingestMemory {
		t.Errorf("%d bytes are still claimed", ingestMemory-uploads.free)
	}
}

func TestASnappyBlockCannotClaimMoreMemoryThanItCouldFill(t *testing.T) {
	states32MiB := []byte{0x80, 0x80, 0x80, 0x10, 0, 0}
	memory := reservation{pool: newMemoryPool(ingestMemory)}
	if _, err := decodeSnappyBlock(states32MiB, &memory, nil); !errors.Is(err, errNotSnappy) || memory.held != 0 {
		t.Errorf("got %v, with %d bytes claimed", err, memory.held)
	}
}
