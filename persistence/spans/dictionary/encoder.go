package dictionary

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/protocol/otlp"
)

// A dictionary is closed at any of these limits. The first two bound the cost of loading it
// for a read, and the others that of finding its unused entries after a deletion.
const (
	maxEntries    = 1 << 13
	maxEntryBytes = 512 << 10
	maxChunks     = 1 << 11
	maxChunkBytes = 4 << 20
)

// minSightings is how many chunks must have a fragment for it to become an entry.
const minSightings = 3

// maxCandidates bounds the fragments whose sightings are counted.
const maxCandidates = 1 << 13

// MaxSize returns the most that a chunk of that uncompressed size takes once encoded, with two
// copies of its row. A reference and the lengths beside it take less than otlp.MinFragment.
func MaxSize(plain int) int { return 3*plain + 32 }

// Encoder builds a project's dictionaries, one after another, from the chunks that it
// encodes. The zero value is ready, and it is safe for concurrent use.
type Encoder struct {
	mu         sync.Mutex
	open       *builder
	lastID     ID
	writers    map[*Writer]bool     // Those that have encoded a chunk, until they finish.
	candidates map[uint64]sightings // By the fragment's hash.
	chunks     uint32               // Numbers the chunks, for sightings.
}

// sightings counts the chunks that had a fragment.
type sightings struct{ count, lastChunk uint32 }

// builder is the dictionary that takes new entries.
type builder struct {
	id                             ID
	entries                        map[uint64]entry // By the hash of the text.
	entryBytes, chunks, chunkBytes int
}

type entry struct {
	text   []byte
	number int
	writer *Writer // The one that added it.
}

func (b *builder) hasRoom(size int) bool {
	return len(b.entries) < maxEntries && b.entryBytes+size <= maxEntryBytes
}

func (b *builder) full() bool {
	return !b.hasRoom(maxEntryBytes/64) || b.chunks >= maxChunks || b.chunkBytes >= maxChunkBytes
}

// Writer encodes the chunks of one commit. Other writers do not refer to the entries that it
// adds until it has committed. It is not safe for concurrent use.
type Writer struct {
	encoder *Encoder
	// These are guarded by the encoder's lock.
	dictionaries []ID
	committed    bool
	finished     chan struct{}
}

// NewWriter returns a Writer. The caller must call its Finish.
func (e *Encoder) NewWriter() *Writer { return &Writer{encoder: e, finished: make(chan struct{})} }

// scratch is the memory that one call of Encode works in.
type scratch struct {
	fragments       []otlp.Fragment
	hashes          []uint64
	references      []reference
	literals, chunk []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Encode returns the stored form of an uncompressed chunk, and the row of the entries that it
// adds, which has no Data if there are none. Both must be stored in the writer's commit.
func (w *Writer) Encode(plain []byte) (chunk []byte, added Row) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.fragments, s.hashes = otlp.AppendFragments(s.fragments[:0], plain), s.hashes[:0]
	for _, f := range s.fragments {
		s.hashes = append(s.hashes, xxh3.Hash(plain[f.From:f.To]))
	}
	id, first, entries := w.match(s, plain)
	if len(s.references) == 0 {
		s.chunk = otlp.Compress(s.chunk[:0], plain)
	} else {
		s.chunk = appendChunk(s.chunk[:0], id, s.references, s.literals)
	}
	return bytes.Clone(s.chunk), newRow(first, entries)
}

// match splits a chunk into references to the open dictionary and literals, and returns the
// run of entries that it added.
func (w *Writer) match(s *scratch, plain []byte) (id ID, first int, added Entries) {
	e := w.encoder
	e.mu.Lock()
	defer e.mu.Unlock()
	b := e.openFor(w)
	first, s.references, s.literals = len(b.entries), s.references[:0], s.literals[:0]
	e.chunks++
	done := 0
	for n, f := range s.fragments {
		if f.From < done {
			continue
		}
		text := plain[f.From:f.To]
		found, exists := b.entries[s.hashes[n]]
		if !exists && e.sight(s.hashes[n]) >= minSightings && b.hasRoom(len(text)) {
			found, exists = entry{bytes.Clone(text), len(b.entries), w}, true
			b.entries[s.hashes[n]], b.entryBytes, added = found, b.entryBytes+len(text), append(added, found.text)
		}
		if exists && (found.writer == w || found.writer.committed) && bytes.Equal(found.text, text) {
			s.references = append(s.references, reference{f.From - done, found.number})
			s.literals, done = append(s.literals, plain[done:f.From]...), f.To
		}
	}
	s.literals = append(s.literals, plain[done:]...)
	b.chunks, b.chunkBytes = b.chunks+1, b.chunkBytes+len(s.literals)
	return b.id, first, added
}

// openFor returns the open dictionary, starting one if need be, and records that the writer
// uses it.
func (e *Encoder) openFor(w *Writer) *builder {
	if e.writers == nil {
		e.writers, e.candidates = map[*Writer]bool{}, map[uint64]sightings{}
	}
	if e.open == nil || e.open.full() {
		// The time keeps the keys in order, and the random half keeps an id from being used
		// again after a restart, even if the clock was set back.
		e.lastID = max(e.lastID+1, ID(time.Now().Unix())<<32|ID(rand.Uint32()))
		e.open = &builder{id: e.lastID, entries: map[uint64]entry{}}
	}
	if !slices.Contains(w.dictionaries, e.open.id) {
		e.writers[w], w.dictionaries = true, append(w.dictionaries, e.open.id)
	}
	return e.open
}

// sight counts the current chunk among those that had a fragment, and returns their number.
func (e *Encoder) sight(hash uint64) int {
	seen := e.candidates[hash]
	if seen.lastChunk != e.chunks {
		if len(e.candidates) >= maxCandidates {
			clear(e.candidates)
		}
		seen = sightings{seen.count + 1, e.chunks}
		e.candidates[hash] = seen
	}
	return int(seen.count)
}

// Finish ends the writer, once its commit has returned. After a failure nobody knows whether
// its entries are stored, so their dictionary is closed.
func (w *Writer) Finish(committed bool) {
	e := w.encoder
	e.mu.Lock()
	defer e.mu.Unlock()
	w.committed = committed
	if !committed && e.open != nil && slices.Contains(w.dictionaries, e.open.id) {
		e.open = nil
	}
	delete(e.writers, w)
	close(w.finished)
}

// Close stops the use of a dictionary for more chunks, and waits for the writers that may
// still commit some.
func (e *Encoder) Close(ctx context.Context, id ID) error {
	var writers []*Writer
	e.mu.Lock()
	if e.open != nil && e.open.id == id {
		e.open = nil
	}
	for w := range e.writers {
		if slices.Contains(w.dictionaries, id) {
			writers = append(writers, w)
		}
	}
	e.mu.Unlock()
	for _, w := range writers {
		select {
		case <-w.finished:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
