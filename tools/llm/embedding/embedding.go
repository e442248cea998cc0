// Package embedding turns text into vectors for semantic search: with word vectors
// that are built in, or through an OpenAI-compatible endpoint. It imports
// tools/llm/openai, persistence and protocol.
package embedding

import (
	"context"

	"github.com/callboard/callboard/persistence/index"
)

// Embedder turns texts into vectors. It may be called concurrently.
type Embedder interface {
	// Space identifies the model and the size of its vectors. Stored vectors of another space
	// are computed again.
	Space() index.Space
	// Threshold returns how similar a trace must be to match a query.
	Threshold(query string) index.Threshold
	// Embed returns one vector for each text, none of them nil, or else an error.
	Embed(ctx context.Context, texts []string) ([]index.Vector, error)
}
