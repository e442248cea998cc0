package embedding

import (
	"context"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// wordsName must change with the lexicon, and with how a text is read.
	wordsName = "words:en_core_web_lg-3.8.0:1"

	maxReadBytes = 2 << 10
	// The first leadingWords count double, so that a long answer does not drown the request.
	leadingWords = 48
	// A row of plus and minus 35 would weigh as much as a rare word. Numbers and ids
	// weigh least, because a text often has many.
	unknownSize, numberSize = 30, 10
)

// Words is the built-in embedder: the sum of the vectors of a text's distinct words.
type Words struct{}

// BuiltIn returns the embedder that needs no endpoint.
func BuiltIn() *Words { return &Words{} }

// Space implements Embedder.
func (*Words) Space() index.Space { return index.Space{Embedder: wordsName, Dimensions: dimensions} }

// Embed implements Embedder, and never fails.
func (w *Words) Embed(_ context.Context, texts []string) ([]index.Vector, error) {
	vectors := make([]index.Vector, len(texts))
	for n, text := range texts {
		vectors[n] = w.Vector(text)
	}
	return vectors, nil
}

// Vector embeds the start of a text. If that has no words, the vector is empty.
func (*Words) Vector(text string) index.Vector {
	text = truncateBytes(text, maxReadBytes)
	if wire.LooksEscaped(text) {
		text = wire.Unescape(text)
	}
	r := wordReaders.Get().(*wordReader)
	defer r.release()
	*r = wordReader{text: text, hasKeys: strings.Contains(text, `":`) || strings.Contains(text, `':`)}
	analysis.Scan(text, r.read)
	values := r.sum.values()
	return quantize(values[:])
}

// wordReader sums the vectors of a text's words as the tokenizer finds them.
type wordReader struct {
	text    string
	hasKeys bool
	sum     rowSum
	// seen remembers terms until another takes the slot, which is exact enough.
	seen [512]uint32
	// whole is the hash of the compound word being read, of which partsLeft parts are still to
	// come.
	whole     wordHash
	partsLeft int
}

var wordReaders = sync.Pool{New: func() any { return new(wordReader) }}

// release returns the reader to the pool, without its text.
func (r *wordReader) release() {
	r.text = ""
	wordReaders.Put(r)
}

func (r *wordReader) read(token analysis.Token) {
	word := r.text[token.Start:token.End]
	if token.Width > 0 {
		r.whole, r.partsLeft = emptyWordHash, token.Width
	}
	if r.hasKeys && endsKey(r.text[token.End:]) || token.Width != 1 && r.isContraction(token) {
		return
	}
	if strings.ContainsFunc(word, func(c rune) bool { return c >= utf8.RuneSelf }) {
		word = analysis.Normalize(word)
	}
	if token.Width != 1 {
		// JavaScript and e-mail mean more than their parts do.
		r.whole, r.partsLeft = r.whole.extend(word), r.partsLeft-1
		if r.partsLeft == 0 {
			if known := r.whole.row(); known != nil {
				r.add(known)
			}
		}
	}
	slot, mark := &r.seen[token.Term%analysis.Term(len(r.seen))], uint32(token.Term>>16)
	if *slot == mark {
		return
	}
	*slot = mark
	if known := emptyWordHash.extend(word).row(); known != nil {
		r.add(known)
		return
	}
	size := uint64(unknownSize)
	if strings.ContainsAny(word, "0123456789") {
		size = numberSize
	}
	var made row
	randomRow(&made, uint64(token.Term), size)
	r.add(&made)
}

func (r *wordReader) add(word *row) {
	if r.sum.weight < 2*leadingWords {
		r.sum.add(word, 2)
	} else {
		r.sum.add(word, 1)
	}
}

// endsKey reports whether the text after a word is the rest of a key in JSON, or in
// a Python dict.
func endsKey(rest string) bool {
	rest = strings.TrimLeftFunc(rest, func(c rune) bool {
		return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.' || c == '\\'
	})
	return strings.HasPrefix(rest, `":`) || strings.HasPrefix(rest, `':`)
}

// isContraction reports whether a token is part of a contraction, such as the "won" of "won't"
// and the "ll" of "we'll", which are not the words that they spell.
func (r *wordReader) isContraction(part analysis.Token) bool {
	before, after := r.text[:part.Start], r.text[part.End:]
	if part.Width > 1 {
		return strings.HasPrefix(after, "'t") || strings.HasPrefix(after, "’t")
	}
	return part.End-part.Start <= 2 && (strings.HasSuffix(before, "'") || strings.HasSuffix(before, "’"))
}
