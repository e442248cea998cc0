// Package otlpfile reads a file as a stream of OTLP spans and log records, and makes
// requests of them. In saved OTLP it finds where each record lies, and leaves what is
// inside to the server. It gives the objects and rows of other tools' exports to
// package convert. It imports protocol and convert.
package otlpfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/callboard/callboard/protocol/otlp"
)

const (
	// maxValue is the server's limit for a request, so no larger value could be sent.
	maxValue   = 64 << 20
	maxNesting = 4
	bufferSize = 64 << 10
	headSize   = 512
	prefixSize = 4
)

var (
	errTooLarge  = fmt.Errorf("one value is larger than the limit of %d MiB", maxValue>>20)
	gzipMagic    = []byte{0x1f, 0x8b}
	zstdMagic    = []byte{0x28, 0xb5, 0x2f, 0xfd}
	parquetMagic = []byte("PAR1")
)

// Record is a span or a log record, in its file's encoding. The receiver owns it.
type Record struct {
	Signal   *otlp.Signal
	Encoding otlp.Encoding
	Data     []byte
	// Position counts from 1: lines in JSON, and records in protobuf.
	Position int
	headers  [levels]*header
}

// Records are grouped by resource, and within it by scope.
const (
	resourceLevel = iota
	scopeLevel
	levels
)

// header is a group's resource or scope. It may come after the group's records, or not at all,
// so they stay pending until it is resolved. After that it never changes.
type header struct {
	data     []byte
	resolved bool
}

// reader holds the state of one call of [Read].
type reader struct {
	onRecord func(Record) error
	onError  func(enc otlp.Encoding, position int, reason error)
	open     [levels]*header
	pending  []Record
	position int
	kind     textKind
	deferred []deferredProblem
	// callbackErr is onRecord's error, which stops the reading.
	callbackErr error
}

// Read calls onRecord with each record in order, and onError for all that it cannot read,
// damage to the file included. It returns an error only if onRecord does.
func Read(in io.Reader, onRecord func(Record) error, onError func(enc otlp.Encoding, position int, reason error)) error {
	r := reader{onRecord: onRecord, onError: onError}
	if err := r.detectAndRead(in, 0); err != nil && r.callbackErr == nil {
		onError(otlp.Protobuf, 0, fmt.Errorf("it cannot be read to its end: %w", err))
	}
	r.reportUnknownFormat()
	return r.callbackErr
}

// detectAndRead detects the compression and format of the input, and reads it. It goes by
// content, since standard input has no name. depth counts the layers already removed.
func (r *reader) detectAndRead(from io.Reader, depth int) error {
	in := bufio.NewReaderSize(from, bufferSize)
	head, err := in.Peek(headSize)
	if err != nil && err != io.EOF {
		return err
	}
	switch {
	case depth > maxNesting:
		return errors.New("it is compressed too many times over")
	case bytes.HasPrefix(head, gzipMagic):
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		return r.detectAndRead(inflated, depth+1)
	case bytes.HasPrefix(head, zstdMagic):
		inflated, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer inflated.Close()
		return r.detectAndRead(inflated, depth+1)
	case bytes.HasPrefix(head, parquetMagic):
		r.onError(otlp.JSON, 0, errParquet)
		return nil
	case isLengthPrefixed(head):
		return r.readLengthPrefixed(in, depth)
	case isProtobuf(head):
		r.readProtobuf(in)
		return r.callbackErr
	}
	text := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), bufferSize)
	if isCSV(text) {
		return r.readCSV(text)
	}
	return r.readJSON(text)
}

// isProtobuf reports whether the input starts as an OTLP protobuf request. Its first tag is
// also a line feed, but JSON has no other control characters.
func isProtobuf(head []byte) bool {
	return bytes.HasPrefix(head, []byte{'\n'}) &&
		slices.ContainsFunc(head, func(b byte) bool { return b < ' ' && b != '\n' && b != '\r' && b != '\t' })
}

// isLengthPrefixed recognizes what the Collector's file exporter writes for protobuf or with
// compression: each message after its length, whose first byte is below any text.
func isLengthPrefixed(head []byte) bool {
	return len(head) > prefixSize && head[0] < '\t' && slices.Contains([]byte{'\n', '{', zstdMagic[0]}, head[prefixSize])
}

func (r *reader) readLengthPrefixed(in io.Reader, depth int) error {
	for {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		message := &io.LimitedReader{R: in, N: int64(size)}
		if err := r.detectAndRead(message, depth+1); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, message, message.N); err != nil {
			return io.ErrUnexpectedEOF
		}
	}
}

// group reads one resource's or scope's group. If it is broken, the records that
// still wait for a header are dropped with it: the header may ask for redaction.
func (r *reader) group(level int, read func() error) error {
	r.open[level] = &header{}
	if err := read(); err != nil {
		r.pending = nil
		return err
	}
	return r.resolveHeader(level, nil)
}

// resolveHeader sets the header of the open group at a level, unless it has one, and flushes
// the pending records.
func (r *reader) resolveHeader(level int, data []byte) error {
	if h := r.open[level]; !h.resolved {
		h.data, h.resolved = data, true
	}
	return r.flushPending()
}

// add puts a record in the open groups, and passes it on as soon as their headers are
// resolved.
func (r *reader) add(record Record) error {
	record.headers = r.open
	r.pending = append(r.pending, record)
	return r.flushPending()
}

// flushPending passes the pending records to onRecord, if both their headers are resolved.
func (r *reader) flushPending() error {
	if len(r.pending) == 0 || !r.open[resourceLevel].resolved || !r.open[scopeLevel].resolved {
		return nil
	}
	for _, record := range r.pending {
		if r.callbackErr = r.onRecord(record); r.callbackErr != nil {
			break
		}
	}
	clear(r.pending)
	r.pending = r.pending[:0]
	return r.callbackErr
}
