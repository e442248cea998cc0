package spans

import (
	"context"
	"fmt"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans/dictionary"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// chunkChanges is what a batch knows about the chunks that it stores and deletes.
type chunkChanges struct {
	encoder    *dictionary.Writer
	chunkBytes int64                  // Of the stored chunks, and the entries that they added.
	released   map[dictionary.ID]bool // The dictionaries that the deleted chunks referred to.
}

// maxStoredSize returns the most that storing the chunks adds to StoredBytes. It is exact for
// those that are already compressed.
func maxStoredSize(chunks []otlp.Chunk) (bytes int64) {
	for n := range chunks {
		size := len(chunks[n].Data)
		if otlp.IsUncompressed(chunks[n].Data) {
			size = dictionary.MaxSize(size)
		}
		bytes += int64(size)
	}
	return bytes
}

// reserveChunks reserves maxStoredSize of the chunks that it returns, which are to be stored in
// place of those given. In the last eighth of the project's limit it compresses each by itself,
// so that no write is refused because of an estimate.
func (l *Log) reserveChunks(ctx context.Context, chunks []otlp.Chunk, cutoff wire.Time) ([]otlp.Chunk, error) {
	limit := l.Limit()
	err := l.usage.reserve(ctx, maxStoredSize(chunks), limit-limit/8)
	if err == nil {
		return chunks, nil
	}
	compressed := make([]otlp.Chunk, len(chunks))
	for n := range chunks {
		compressed[n] = chunks[n].Compressed()
	}
	return compressed, l.reserveStorage(ctx, maxStoredSize(compressed), cutoff)
}

// putChunk stores a chunk's Data as the last of its trace, with the dictionary entries that
// it adds.
func (l *Log) putChunk(b *countingBatch, id trace.ID, header Header, data []byte) {
	var added dictionary.Row
	if otlp.IsUncompressed(data) {
		data, added = b.encoder.Encode(data)
	}
	before := b.growth
	b.addRow(chunkKey(l.project, id, header), data)
	shared, ok := dictionary.Of(data)
	if ok {
		b.Set(dictionaryUserKey(l.project, shared, header.First), nil)
	}
	if added.Data != nil {
		for _, table := range DictionaryTables {
			b.addRow(dictionaryRowKey(table, l.project, shared, added.First), added.Data)
		}
	}
	b.chunkBytes += b.growth - before
}

// deleteChunks deletes the chunks with a prefix, and returns the ranges that the caller must
// record as a removal: theirs, and those of their dictionaries. A batch returns each
// dictionary once.
func (l *Log) deleteChunks(b *countingBatch, prefix persistence.Key) (ranges []persistence.Range, err error) {
	err = b.Scan(prefix, func(key persistence.Key, chunk []byte) error {
		if ranges == nil {
			ranges = append(ranges, prefix.Range())
		}
		if shared, ok := dictionary.Of(chunk); ok && !b.released[shared] {
			b.released[shared] = true
			for _, table := range DictionaryTables {
				ranges = append(ranges, dictionaryKey(table, l.project, shared).Range())
			}
		}
		b.deleteRow(key, chunk)
		return nil
	})
	return ranges, err
}

// UnpackChunk appends the records of a stored chunk. If it cannot be decoded, the error is
// persistence.ErrDamaged.
func UnpackChunk(r persistence.Reader, project ident.ID, id trace.ID, chunk []byte, records []trace.Record) (_ []trace.Record, err error) {
	if shared, ok := dictionary.Of(chunk); ok {
		var plain []byte
		if plain, err = decodeShared(r, project, shared, chunk); err != nil {
			return nil, fmt.Errorf("trace %s: %w", id, err)
		}
		records, err = otlp.UnpackInPlace(plain, records)
	} else {
		records, err = otlp.Unpack(chunk, records)
	}
	if err != nil {
		return nil, persistence.Damaged(fmt.Errorf("trace %s: %w", id, err))
	}
	return records, nil
}
