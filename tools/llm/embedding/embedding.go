// Package embedding turns text into vectors for semantic search: with word vectors
// that are built in, or through an OpenAI-compatible endpoint. It imports
// tools/llm/openai, persistence and protocol.
package embedding

import (
	"context"

	"github.com/callboard/callboard/persistence/index"
)

// Embedder may be called concurrently.
type Embedder interface {
	// Space names the vectors. Stored vectors of another space are made again.
	Space() index.Space
	// MinSimilarity is the least cosine that counts as a match. It is above zero.
	MinSimilarity() float32
	// Embed returns one vector for each text, none of them nil, or else an error.
	Embed(ctx context.Context, texts []string) ([]index.Vector, error)
}
