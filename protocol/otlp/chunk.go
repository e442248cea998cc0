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
	// Data is a Zstandard frame of a storedType: the records, in the order sent,
	// under their resources and scopes, and deduplicated. Unpack reads it.
	Data []byte
	// Unattached means that Trace is zero, and that the records are logs of any number of
	// sessions, which came with no trace id. A request has at most one such chunk.
	Unattached bool
	// Own is the session, prompt and period of the records that came with the trace's
	// id, and Attached that of the log records that were given it by their session.
	Own, Attached trace.Correlation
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

// newChunk redacts, deduplicates and compresses a trace's encoded records. Every chunk
// is made here, so that no route can miss redaction.
func newChunk(id trace.ID, spans, overhead int, plain []byte) Chunk {
	if mayAskForRedaction(plain) {
		redacted := newWriter()
		defer redacted.release()
		redacted.redactChunk(plain)
		plain = redacted.buf
	}
	scratch := newWriter()
	defer scratch.release()
	deduplicate(plain, func(deduplicated []byte) { scratch.buf = compressor.EncodeAll(deduplicated, scratch.buf) })
	return Chunk{Trace: id, Spans: spans, Size: len(plain) + overhead, Data: bytes.Clone(scratch.buf), Own: correlate(plain)}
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
