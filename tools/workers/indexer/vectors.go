package indexer

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/llm/embedding"
	"github.com/callboard/callboard/tools/workspace"
)

// The built-in embedder is quick, so the indexer calls it. An endpoint is not: its
// traces are indexed without a vector, and the embedder worker later leaves one as
// an annotation, which has the trace derived again. So the index itself says what is left
// to embed, after a crash or a change of embedder too.

// vectorAnnotation is the name of the annotation that holds a trace's vector.
var vectorAnnotation = []byte{0}

// fingerprint returns the hash that precedes a stored vector, and ties it to its embedder
// and its text.
func fingerprint(embedder, text string) []byte {
	sum := xxh3.HashString128(embedder + "\x00" + text).Bytes()
	return sum[:]
}

// vectorOf returns a trace's vector, or nil if it must wait for the embeddings endpoint.
func vectorOf(w *workspace.Workspace, r persistence.Reader, t *workspace.Trace) (index.Vector, error) {
	text := embedding.TextOf(t.Trace)
	if text == "" {
		return index.Vector{}, nil
	}
	if builtIn, ok := w.Embedder.(*embedding.Words); ok {
		return builtIn.Vector(text), nil
	}
	if t.Head.AnnotationBytes == 0 {
		return nil, nil
	}
	annotation, err := spans.ReadAnnotation(r, w.ID, t.ID, spans.Embedding, vectorAnnotation)
	space := w.Embedder.Space()
	vector, current := bytes.CutPrefix(annotation, fingerprint(space.Embedder, text))
	if !current || !space.Compatible(index.Space{Embedder: space.Embedder, Dimensions: len(vector)}) {
		return nil, err
	}
	return vector, nil
}

const (
	embedBatch = 64
	// A batch that was answered sooner than quickReply may be doubled.
	quickReply = 15 * time.Second
)

// embedder gives a vector to each trace that the index has none for.
type embedder struct {
	w *workspace.Workspace
	// checked is set once the manifest has shown work to do. Until then the index is not
	// loaded.
	checked bool
	// outage delays the next request while the endpoint is unavailable.
	outage backoff.Backoff
	// batch is how many traces a request holds. It shrinks after a failure, or a slow endpoint
	// would never answer one in time.
	batch int
}

const longestBackoff = time.Minute

// backOff puts the next try off for longer each time, and logs an outage once.
func (e *embedder) backOff(failure *fault.Error) time.Time {
	if !e.outage.Failing() {
		e.w.Log.Warn("traces are waiting for the embeddings endpoint", "project", e.w.ID, "cause", failure.Message)
	}
	return e.outage.Fail(max(failure.RetryAfter, time.Second), longestBackoff)
}

// step embeds one batch of traces, and waits for the indexer to take them.
func (e *embedder) step(ctx context.Context) (next time.Time, err error) {
	w := e.w
	if until, waiting := e.outage.Waiting(); waiting {
		return until, nil
	}
	if !e.checked {
		manifest, err := w.ReadManifest(ctx)
		if err != nil || manifest.Embedded(w.Embedder.Space()) {
			return next, err
		}
		e.checked = true
	}
	annotations, texts, err := e.nextBatch(ctx)
	if err != nil || len(annotations) == 0 {
		return next, err
	}
	// A trace that gets a vector is indexed again, which is new data on the disk.
	if refusal := w.CheckDiskSpace(0); refusal != nil {
		return time.Now().Add(diskFullRetry), nil //nolint:nilerr // Waiting for disk space is no failure.
	}
	if _, builtIn := w.Embedder.(*embedding.Words); !builtIn {
		asked := time.Now()
		err := e.embed(ctx, annotations, texts)
		switch {
		case err == nil:
			e.outage.Reset()
			if time.Since(asked) < quickReply {
				e.batch = min(2*e.batch, embedBatch)
			}
		case fault.Public(err).Code == fault.Unavailable:
			e.batch = max(e.batch/4, 1)
			return e.backOff(fault.Public(err)), nil
		default:
			return next, err
		}
	}
	if _, err = w.Spans.Annotate(ctx, annotations, wire.Earliest); err != nil {
		return next, err
	}
	return time.Now(), w.AwaitIndex(ctx)
}

// nextBatch returns an empty annotation and the text for each trace of the next batch.
func (e *embedder) nextBatch(ctx context.Context) (annotations []spans.Annotation, texts []string, err error) {
	w := e.w
	view, err := w.Index.View(ctx, w.Cutoff())
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	for _, id := range view.Unembedded(w.Embedder.Space(), embedBatch) {
		if len(annotations) == e.batch {
			break
		}
		err := w.RunFair(ctx, func() error {
			t, err := w.LoadSkippingCorrupt(ctx, view.Snapshot, id)
			defer t.Release()
			if t != nil {
				annotations, texts = append(annotations, spans.Annotation{Trace: id}), append(texts, strings.Clone(embedding.TextOf(t.Trace)))
			}
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return annotations, texts, nil
}

// embed asks the endpoint for the texts' vectors, and puts them in the annotations.
func (e *embedder) embed(ctx context.Context, annotations []spans.Annotation, texts []string) error {
	return e.w.Breakers.Guard(ctx, guard.Embeddings, func() error {
		vectors, err := e.w.Embedder.Embed(ctx, texts)
		for n, vector := range vectors {
			annotations[n].Kind, annotations[n].Name = spans.Embedding, vectorAnnotation
			annotations[n].Value = append(fingerprint(e.w.Embedder.Space().Embedder, texts[n]), vector...)
		}
		return err
	})
}
