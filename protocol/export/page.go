package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A page is full at either of these sizes. It always ends between traces, so that each trace is
// read from one snapshot. Compression keeps the page of a very large trace small.
const (
	FullPageBytes    = 2 << 20
	fullContentBytes = 32 << 20
)

// pageHeaderSize is the size of a page's two counts, which come before its Zstandard frame.
const pageHeaderSize = 8

// The constructors cannot fail with constant, valid options. With a concurrency of one, they
// start no goroutine.
var (
	compressors = sync.Pool{New: func() any {
		compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(1))
		return compressor
	}}
	decompressors = sync.Pool{New: func() any {
		decompressor, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		return decompressor
	}}
)

// PageWriter compresses the content of a page.
type PageWriter struct {
	compressor *zstd.Encoder
	page       bytes.Buffer
	content    int
}

// NewPageWriter returns the writer of an empty page.
func NewPageWriter() *PageWriter {
	w := &PageWriter{compressor: compressors.Get().(*zstd.Encoder)}
	w.page.Write(make([]byte, pageHeaderSize))
	w.compressor.Reset(&w.page)
	return w
}

// Write adds to the page's content.
func (w *PageWriter) Write(content []byte) (int, error) {
	w.content += len(content)
	return w.compressor.Write(content)
}

// Full reports whether the page should take no more traces.
func (w *PageWriter) Full() bool {
	return w.page.Len() >= FullPageBytes || w.content >= fullContentBytes
}

// Finish returns the encoded page, with the counts that Page documents. The writer must not be
// used again.
func (w *PageWriter) Finish(covered, written int) ([]byte, error) {
	err := w.compressor.Close()
	w.compressor.Reset(nil)
	compressors.Put(w.compressor)
	page := w.page.Bytes()
	binary.BigEndian.PutUint32(page, uint32(covered))
	binary.BigEndian.PutUint32(page[4:], uint32(written))
	return page, err
}

// Page is the content of whole traces.
type Page struct {
	// Covered is how many of the requested traces the page answers for, from the first on.
	// Written is how many of those it holds: the others have been deleted or have expired.
	Covered, Written int

	frame []byte
}

// ParsePage reads a page's counts. The Page keeps data.
func ParsePage(data []byte) (Page, error) {
	if len(data) < pageHeaderSize {
		return Page{}, errors.New("the page is cut short")
	}
	return Page{int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:])), data[pageHeaderSize:]}, nil
}

// Read calls use with the page's content. The reader fails if the content is cut short or damaged.
func (p Page) Read(use func(content io.Reader) error) error {
	if p.Written == 0 {
		return nil
	}
	if len(p.frame) == 0 {
		return io.ErrUnexpectedEOF
	}
	decompressor := decompressors.Get().(*zstd.Decoder)
	defer decompressors.Put(decompressor)
	if err := decompressor.Reset(bytes.NewReader(p.frame)); err != nil {
		return err
	}
	return errors.Join(use(decompressor), decompressor.Reset(nil))
}
