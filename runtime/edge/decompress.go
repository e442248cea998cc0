package edge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/httperror"
)

// decompressorPool is a fixed-size pool of decompressors. The size is fixed because each may
// keep a window that no memoryPool counts. Nothing waits for memory while it holds one.
type decompressorPool chan *decompressor

// decompressor holds the gzip and zstd state that is reused between requests.
type decompressor struct {
	gzip gzip.Reader
	zstd *zstd.Decoder
}

func newDecompressorPool() decompressorPool {
	pool := make(decompressorPool, min(runtime.GOMAXPROCS(0), 8))
	for range cap(pool) {
		pool <- &decompressor{}
	}
	return pool
}

// decompress decodes a body by its Content-Encoding or Grpc-Encoding. The result is valid
// until the reservation is released.
func (pool decompressorPool) decompress(encoding string, body []byte, memory *reservation, runFair fairRunner) ([]byte, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return pool.gunzip(body, memory, runFair)
	case "zstd":
		return pool.unzstd(body, memory, runFair)
	case "zlib", "deflate":
		return pool.readStream("zlib or deflate", openDeflate, body, memory, runFair)
	case "snappy", "x-snappy-framed":
		// Under the name snappy, gRPC and older Collectors send frames, and newer Collectors a block.
		if len(body) == 0 || bytes.HasPrefix(body, []byte(snappyStreamHeader)) {
			return pool.readStream("snappy", openSnappy, body, memory, runFair)
		}
		return decodeSnappyBlock(body, memory, runFair)
	case "lz4":
		return pool.readStream("lz4", openLZ4, body, memory, runFair)
	}
	return nil, httperror.New(fasthttp.StatusUnsupportedMediaType, "The compression must be gzip, zstd, zlib, deflate, snappy, x-snappy-framed, lz4 or none.")
}

// readStream decompresses a format that does not state its size, with the reader that open
// returns.
func (pool decompressorPool) readStream(format string, open func([]byte) io.Reader, body []byte, memory *reservation, runFair fairRunner) ([]byte, error) {
	buffer, err := memory.newBuffer(estimateSize(0, body))
	if err != nil {
		return nil, err
	}
	return pool.use(runFair, func(*decompressor) ([]byte, error) {
		return readToEOF(buffer, formatReader{open(body), format}, memory, ingestLimit)
	})
}

// A formatReader names the compression format in its reader's errors.
type formatReader struct {
	io.Reader
	format string
}

func (r formatReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped io.EOF is a stream that was cut short.
		err = fault.Invalid("The body is not valid %s: %v.", r.format, err)
	}
	return n, err
}

// openDeflate reads the zlib format, which is what deflate means in HTTP and gRPC.
// Without a zlib header it reads raw DEFLATE, which some clients send under that name.
func openDeflate(body []byte) io.Reader {
	if reader, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
		return reader
	}
	return flate.NewReader(bytes.NewReader(body))
}

func openSnappy(body []byte) io.Reader { return snappy.NewReader(bytes.NewReader(body)) }

func openLZ4(body []byte) io.Reader { return lz4.NewReader(bytes.NewReader(body)) }

const (
	// snappyStreamHeader starts snappy's framed format. No valid block starts with it.
	snappyStreamHeader = "\xff\x06\x00\x00sNaPpY"
	// maxSnappyRatio is more than a block can expand by: at best, 3 bytes stand for 64.
	maxSnappyRatio = 22
)

var errNotSnappy = fault.Invalid("The body is not valid snappy, in either the block or the framed format.")

// decodeSnappyBlock decompresses snappy's block format, which starts with the decompressed
// size.
func decodeSnappyBlock(body []byte, memory *reservation, runFair fairRunner) (data []byte, err error) {
	size, err := snappy.DecodedLen(body)
	switch {
	case err == nil && size > int(ingestLimit):
		return nil, ingestLimit.exceeded()
	case err != nil || size > maxSnappyRatio*len(body):
		return nil, errNotSnappy
	}
	buffer, err := memory.newBuffer(size)
	if err != nil {
		return nil, err
	}
	err = runFair(func() (err error) {
		if data, err = snappy.Decode(buffer[:size], body); err != nil {
			return errNotSnappy
		}
		return nil
	})
	return data, err
}

var errNotGzip = fault.Invalid("The body is not gzip, though its Content-Encoding says so.")

// gunzip decompresses gzip, whose last four bytes state the decompressed size.
func (pool decompressorPool) gunzip(body []byte, memory *reservation, runFair fairRunner) ([]byte, error) {
	if len(body) < 4 {
		return nil, errNotGzip
	}
	buffer, err := memory.newBuffer(estimateSize(uint64(binary.LittleEndian.Uint32(body[len(body)-4:])), body))
	if err != nil {
		return nil, err
	}
	return pool.use(runFair, func(d *decompressor) ([]byte, error) {
		if d.gzip.Reset(bytes.NewReader(body)) != nil {
			return nil, errNotGzip
		}
		return readToEOF(buffer, &d.gzip, memory, ingestLimit)
	})
}

// use calls decompress with a decompressor from the pool, under the fair scheduler.
func (pool decompressorPool) use(runFair fairRunner, decompress func(*decompressor) ([]byte, error)) (data []byte, err error) {
	err = runFair(func() error {
		d := <-pool
		defer func() { pool <- d }()
		data, err = decompress(d)
		return err
	})
	return data, err
}

// maxCachedWindow is the largest zstd window that stays allocated between requests.
const maxCachedWindow = 8 << 20

// unzstd decompresses zstd. A window larger than maxCachedWindow counts against the
// reservation.
func (pool decompressorPool) unzstd(body []byte, memory *reservation, runFair fairRunner) ([]byte, error) {
	var header zstd.Header
	if header.Decode(body) != nil {
		return nil, fault.Invalid("The body is not zstd, though its Content-Encoding says so.")
	}
	window := max(cmp.Or(header.WindowSize, header.FrameContentSize), maxCachedWindow)
	if max(window, header.FrameContentSize) > uint64(ingestLimit) {
		return nil, ingestLimit.exceeded()
	}
	if window > maxCachedWindow {
		if err := memory.reserve(int(window)); err != nil {
			return nil, err
		}
	}
	buffer, err := memory.newBuffer(estimateSize(header.FrameContentSize, body))
	if err != nil {
		return nil, err
	}
	return pool.use(runFair, func(d *decompressor) ([]byte, error) {
		decoder, err := d.zstdDecoder(window)
		if err != nil {
			return nil, err
		}
		if err := decoder.Reset(bytes.NewReader(body)); err != nil {
			return nil, err
		}
		data, err := readToEOF(buffer, decoder, memory, ingestLimit)
		return data, errors.Join(err, decoder.Reset(nil))
	})
}

// zstdDecoder returns a decoder for the window size. It starts no goroutine, and so needs no
// closing.
func (d *decompressor) zstdDecoder(window uint64) (*zstd.Decoder, error) {
	if window == maxCachedWindow && d.zstd != nil {
		return d.zstd, nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if window == maxCachedWindow {
		d.zstd = decoder
	}
	return decoder, err
}

// estimateSize guesses the decompressed size from the one that the compressed bytes state,
// which may be missing or false. The ratio is capped, so a few bytes cannot reserve a large
// buffer.
func estimateSize(stated uint64, compressed []byte) int {
	size := uint64(len(compressed))
	return int(min(cmp.Or(stated, 8*size), 128*size, uint64(ingestLimit)))
}
