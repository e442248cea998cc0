package edge

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// FuzzDecompress checks that no body holds on to memory, or spoils a decompressor for the next.
func FuzzDecompress(f *testing.F) {
	const plain = `{"resourceSpans":[{},{},{},{},{},{},{},{},{},{},{},{}]}`
	names := slices.Sorted(maps.Keys(compressors))
	var valid [][]byte
	for n, name := range names {
		valid = append(valid, compressors[name]([]byte(plain)))
		f.Add(uint8(n), valid[n])
	}
	pool, uploads := newDecompressorPool(), newMemoryPool(ingestMemory)
	decompress := func(encoding string, body []byte) (string, error) {
		memory := reservation{pool: uploads}
		defer memory.release()
		data, err := pool.decompress(encoding, body, &memory, func(work func() error) error { return work() })
		return string(data), err
	}
	f.Fuzz(func(t *testing.T, format uint8, body []byte) {
		n := int(format) % len(names)
		encoding, _, _ := strings.Cut(names[n], "/")
		_, _ = decompress(encoding, body) // It may be refused.
		for range cap(pool) {
			if got, err := decompress(encoding, valid[n]); err != nil || got != plain {
				t.Fatalf("the next %s body came back as %q, with error %v", encoding, got, err)
			}
		}
		if uploads.free != ingestMemory {
			t.Fatalf("%d bytes are still reserved", ingestMemory-uploads.free)
		}
	})
}
