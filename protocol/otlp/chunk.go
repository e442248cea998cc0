// Package otlp reads and writes OpenTelemetry's wire formats. Spans and log records
// are stored as OTLP protobuf itself, compressed by trace, so ingest copies bytes
// and builds no objects. It has no I/O, imports only other protocol packages, and
// is safe for concurrent use.
package otlp

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/callboard/callboard/protocol/trace"
)

// Chunk is the records of one trace that one request carried, redacted if their
// resource asks for it. It is a plain value.
type Chunk struct {
	Trace trace.ID
	Spans int // Log records are not counted.
	Size  int // The memory that the records take once unpacked: see MaxWeight.
	// Data is a storedType: the records, in the order sent, under their resources and scopes,
	// and deduplicated. A large one is in a Zstandard frame. A small one is left for the store
	// to compress, which knows what other traces hold. Unpack reads both.
	Data []byte
	// Unattached means that Trace is zero, and that the records are logs of any number of
	// sessions, which came with no trace id. A request has at most one such chunk.
	Unattached bool
	// Own is the session, prompt and period of the records that came with the trace's
	// id, and Attached that of the log records that were given it by their session.
	Own, Attached trace.Correlation
}

// MaxUncompressed is the size above which a chunk's Data is always compressed.
const MaxUncompressed = 256 << 10

// IsUncompressed reports whether a chunk's Data is protobuf, and not a Zstandard frame.
func IsUncompressed(data []byte) bool { return len(data) > 0 && data[0] == byte(requestResources) }

// Compressed returns the chunk with its Data in a Zstandard frame.
func (c Chunk) Compressed() Chunk {
	if IsUncompressed(c.Data) {
		c.Data = compressedCopy(c.Data)
	}
	return c
}

// Compress appends a Zstandard frame of data to dst.
func Compress(dst, data []byte) []byte { return compressor.EncodeAll(data, dst) }

// Decompress returns the content of a Zstandard frame, in a buffer of its own.
func Decompress(frame []byte) ([]byte, error) { return decompressor.DecodeAll(frame, nil) }

// compressedCopy returns a Zstandard frame of data, with no spare capacity.
func compressedCopy(data []byte) []byte {
	scratch := newWriter()
	defer scratch.release()
	scratch.buf = Compress(scratch.buf, data)
	return bytes.Clone(scratch.buf)
}

// maxChunkSize is above anything that a request can expand to.
const maxChunkSize = 1 << 30

// Neither constructor fails with constant, valid options. The store checksums
// what it keeps, so frames do not. On agent traces the default level is 3% smaller
// and up to half as slow again, and a wider window gains nothing.
var (
	compressor, _ = zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxChunkSize))
)

// newChunk redacts and deduplicates a trace's encoded records. Every chunk
// is made here, so that no route can miss redaction.
func newChunk(id trace.ID, spans, overhead int, plain []byte) Chunk {
	if mayAskForRedaction(plain) {
		redacted := newWriter()
		defer redacted.release()
		redacted.redactChunk(plain)
		plain = redacted.buf
	}
	chunk := Chunk{Trace: id, Spans: spans, Size: len(plain) + overhead, Own: correlate(plain)}
	deduplicate(plain, func(deduplicated []byte) {
		if len(deduplicated) > MaxUncompressed {
			chunk.Data = compressedCopy(deduplicated)
		} else {
			chunk.Data = bytes.Clone(deduplicated)
		}
	})
	return chunk
}

var writers = sync.Pool{New: func() any { return new(writer) }}

// maxPooled keeps one huge request from pinning its buffer.
const maxPooled = 8 << 20

// newWriter returns an empty writer from the pool. The caller must release it.
func newWriter() *writer { return writers.Get().(*writer) }

// release returns the writer to the pool, after which its buffer must not be used.
func (w *writer) release() {
	if cap(w.buf) <= maxPooled {
		w.buf = w.buf[:0]
		writers.Put(w)
	}
}
