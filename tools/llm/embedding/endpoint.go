package embedding

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/llm/openai"
)

const (
	// endpointMinSimilarity is low, because models differ in what they give a true match,
	// and a miss costs more than a weak result at the end of the list.
	endpointMinSimilarity = 0.2
	// endpointCertain is high, because some models give 0.7 to any two texts.
	endpointCertain = 0.85
	maxDimensions   = 8192
	// shortestChars is a length that every model accepts.
	shortestChars = 128
	// probeText is a text that every working endpoint accepts.
	probeText = "hello"
)

// endpoint is the Embedder that calls an OpenAI-compatible API.
type endpoint struct {
	client *openai.Client
	model  string
	// dimensions is zero until the first good reply, and then never changes.
	dimensions atomic.Int64
}

// NewEndpoint returns the embedder that asks the named model at an OpenAI-compatible
// base URL. It sends nothing until it is used.
func NewEndpoint(url, name, key string) (Embedder, error) {
	client, err := openai.New("embeddings", url, key)
	if err != nil {
		return nil, err
	}
	name = strings.TrimSpace(name)
	if name == "" {
		return nil, fault.Invalid("An embeddings URL needs the name of a model too.")
	}
	return &endpoint{client: client, model: name}, nil
}

// Space implements Embedder. It leaves the URL out, so that moving a model does not embed
// everything again.
func (e *endpoint) Space() index.Space {
	return index.Space{Embedder: "endpoint:" + e.model, Dimensions: int(e.dimensions.Load())}
}

func (e *endpoint) Threshold(string) index.Threshold {
	return index.Threshold{Least: endpointMinSimilarity, Certain: endpointCertain}
}

func (e *endpoint) Embed(ctx context.Context, texts []string) ([]index.Vector, error) {
	asked := slices.DeleteFunc(slices.Clone(texts), isBlank)
	made, err := e.request(ctx, asked)
	if openai.IsInputRejected(err) {
		// The texts are to blame only if the endpoint accepts something else.
		if _, err = e.request(ctx, []string{probeText}); err == nil {
			made, err = e.embedBySplitting(ctx, asked)
		}
	}
	if err != nil {
		return nil, err
	}
	vectors := make([]index.Vector, len(texts))
	for n, text := range texts {
		vectors[n] = index.Vector{}
		if !isBlank(text) {
			vectors[n], made = made[0], made[1:]
		}
	}
	return vectors, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// embedBySplitting retries texts that the endpoint rejected: half of them at a time, and then
// the first half of a lone one. A text that is rejected however short gets an empty vector.
func (e *endpoint) embedBySplitting(ctx context.Context, texts []string) (vectors []index.Vector, err error) {
	pieces := [][]string{texts[:len(texts)/2], texts[len(texts)/2:]}
	if len(texts) == 1 {
		text := strings.TrimSpace(texts[0])
		chars := utf8.RuneCountInString(text)
		if chars <= shortestChars {
			return []index.Vector{{}}, nil
		}
		pieces = [][]string{{wire.Clip(text, chars/2)}}
	}
	for _, piece := range pieces {
		made, err := e.request(ctx, piece)
		if openai.IsInputRejected(err) {
			made, err = e.embedBySplitting(ctx, piece)
		}
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, made...)
	}
	return vectors, nil
}

// request embeds texts in one call to the endpoint, and validates the reply.
func (e *endpoint) request(ctx context.Context, texts []string) ([]index.Vector, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	var reply struct {
		Data []struct {
			Index *int `json:"index"` // Some endpoints leave it out, and keep the order.
			// JSON cannot spell NaN, and a number too large for float32 fails to decode.
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if err := e.client.Post(ctx, "embeddings", map[string]any{"model": e.model, "input": texts}, &reply); err != nil {
		return nil, err
	}
	if len(reply.Data) != len(texts) {
		return nil, e.client.Failure("sent %d vectors for %d texts", len(reply.Data), len(texts))
	}
	vectors, length := make([]index.Vector, len(texts)), len(reply.Data[0].Embedding)
	for at, item := range reply.Data {
		if item.Index != nil {
			at = *item.Index
		}
		if at < 0 || at >= len(texts) || vectors[at] != nil {
			return nil, e.client.Failure("sent vectors whose indexes do not match the texts")
		}
		vector := quantize(item.Embedding)
		switch {
		case len(vector) == 0:
			return nil, e.client.Failure("sent a vector that is empty or all zeros")
		case len(vector) != length:
			return nil, e.client.Failure("sent vectors of different lengths")
		case length > maxDimensions:
			return nil, e.client.Failure("sent vectors of %d dimensions, over the limit of %d", length, maxDimensions)
		}
		vectors[at] = vector
	}
	e.dimensions.CompareAndSwap(0, int64(length))
	if pinned := e.Space().Dimensions; length != pinned {
		return nil, e.client.Failure("sent vectors of %d dimensions, after ones of %d. If its model has changed, restart the server", length, pinned)
	}
	return vectors, nil
}
