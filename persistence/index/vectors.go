package index

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/callboard/callboard/protocol/trace"
)

// Vector is an embedding, quantized to one signed byte a dimension. An empty one is similar
// to nothing. Nil stands for a vector that has yet to be made.
type Vector = []byte

// Space identifies a set of vectors that can be compared: those of one embedder and one
// length.
type Space struct {
	Embedder string `json:"embedder"`
	// Dimensions is zero while it is not known.
	Dimensions int `json:"dimensions"`
}

// Compatible reports whether vectors of the two spaces can be compared. An unknown length
// matches any.
func (s Space) Compatible(other Space) bool {
	return s.Embedder == other.Embedder && (s.Dimensions == other.Dimensions || s.Dimensions == 0 || other.Dimensions == 0)
}

// Vectors follow a segment's postings, in blocks of their own, and are not kept in
// memory. Each is the inverse of its length as a float32, and then its bytes.
const (
	vectorsPerBlock = 256
	scaleSize       = 4
)

// vectorWriter collects the vectors of a segment, one for each document.
type vectorWriter struct {
	space   Space
	vectors []Vector
}

func (w *vectorWriter) add(vector Vector) {
	if w.space.Dimensions == 0 {
		w.space.Dimensions = len(vector)
	}
	if len(vector) != 0 && len(vector) != w.space.Dimensions {
		vector = nil
	}
	w.vectors = append(w.vectors, vector)
}

// finish returns the blocks, and for each document 1 if it still lacks a vector.
func (w *vectorWriter) finish() (blocks [][]byte, missingVector []uint8) {
	stride := scaleSize + w.space.Dimensions
	for vectors := range slices.Chunk(w.vectors, vectorsPerBlock) {
		block := make([]byte, stride*len(vectors))
		for n, vector := range vectors {
			binary.LittleEndian.PutUint32(block[n*stride:], math.Float32bits(inverseLength(vector)))
			copy(block[n*stride+scaleSize:], vector)
			missingVector = append(missingVector, uint8(boolToInt(vector == nil)))
		}
		blocks = append(blocks, block)
	}
	return blocks, missingVector
}

// inverseLength returns one over a vector's Euclidean length, or zero if that is zero.
func inverseLength(vector Vector) float32 {
	square := 0
	for _, value := range vector {
		square += int(int8(value)) * int(int8(value))
	}
	if square > 0 {
		return float32(1 / math.Sqrt(float64(square)))
	}
	return 0
}

// eachVector calls use with the vectors of documents, which are in order. A vector
// is valid until use returns.
func (v *View) eachVector(part *Part, docs []uint32, use func(doc uint32, scale float32, vector Vector)) error {
	stride := scaleSize + part.space.Dimensions
	for len(docs) > 0 {
		block := docs[0] / vectorsPerBlock
		err := v.block(part, len(part.lastTerms)+int(block), func(data []byte) {
			for ; len(docs) > 0 && docs[0]/vectorsPerBlock == block; docs = docs[1:] {
				stored := data[int(docs[0]%vectorsPerBlock)*stride:][:stride]
				use(docs[0], math.Float32frombits(binary.LittleEndian.Uint32(stored)), stored[scaleSize:])
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Unembedded returns up to limit traces that lack a vector in the space.
func (v *View) Unembedded(space Space, limit int) (ids []trace.ID) {
	for _, part := range slices.Backward(v.Parts) {
		stale := !space.Compatible(part.space)
		for doc := 0; (stale || part.unembedded > 0) && doc < len(part.Trace) && len(ids) < limit; doc++ {
			if (stale || part.missingVector[doc] == 1) && part.Has(uint32(doc)) {
				ids = append(ids, part.Trace[doc])
			}
		}
	}
	return ids
}
