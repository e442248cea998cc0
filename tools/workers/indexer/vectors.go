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
// a note, which has the trace derived again. So the index itself says what is left
// to embed, after a crash or a change of embedder too.

var vectorNote = []byte{0}

// fingerprint leads a note, and ties its vector to the embedder and the text.
func fingerprint(embedder, text string) []byte {
	sum := xxh3.HashString128(embedder + "\x00" + text).Bytes()
	return sum[:]
}

// vectorOf returns nil if the trace must wait for the endpoint.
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
	note, err := spans.ReadAnnotation(r, w.ID, t.ID, spans.Embedding, vectorNote)
	space := w.Embedder.Space()
	vector, current := bytes.CutPrefix(note, fingerprint(space.Embedder, text))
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
	// checked spares a project that has nothing to embed the loading of its index.
	checked bool
	// outage delays the next request while the endpoint is unavailable.
	outage backoff.Backoff
	// batch shrinks after a failure, or a slow endpoint would never answer one in time.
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

func (e *embedder) step(ctx context.Context) (next time.Time, err error) {
	w := e.w
	if until, waiting := e.outage.Waiting(); waiting {
		return until, nil
	}
	if !e.checked {
		outline, err := w.ReadManifest(ctx)
		if err != nil || outline.Embedded(w.Embedder.Space()) {
			return next, err
		}
		e.checked = true
	}
	notes, texts, err := e.nextBatch(ctx)
	if err != nil || len(notes) == 0 {
		return next, err
	}
	// A trace that gets a vector is indexed again, which is new data on the disk.
	if refusal := w.CheckDiskSpace(0); refusal != nil {
		return time.Now().Add(diskFullRetry), nil //nolint:nilerr // Waiting for room is no failure.
	}
	if _, builtIn := w.Embedder.(*embedding.Words); !builtIn {
		asked := time.Now()
		switch err := e.embed(ctx, notes, texts); {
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
	if _, err = w.Spans.Annotate(ctx, notes, wire.Earliest); err != nil {
		return next, err
	}
	return time.Now(), w.AwaitIndex(ctx)
}

// nextBatch returns an empty note and the text for each trace of the next batch.
func (e *embedder) nextBatch(ctx context.Context) (notes []spans.Annotation, texts []string, err error) {
	w := e.w
	view, err := w.Index.View(ctx, w.Cutoff())
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	for _, id := range view.Unembedded(w.Embedder.Space(), embedBatch) {
		if len(notes) == e.batch {
			break
		}
		err := w.RunFair(ctx, func() error {
			t, err := w.LoadSkippingCorrupt(ctx, view.Snapshot, id)
			defer t.Release()
			if t != nil {
				notes, texts = append(notes, spans.Annotation{Trace: id}), append(texts, strings.Clone(embedding.TextOf(t.Trace)))
			}
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return notes, texts, nil
}

func (e *embedder) embed(ctx context.Context, notes []spans.Annotation, texts []string) error {
	return e.w.Breakers.Guard(ctx, guard.Embeddings, func() error {
		vectors, err := e.w.Embedder.Embed(ctx, texts)
		for n, vector := range vectors {
			notes[n].Kind, notes[n].Name = spans.Embedding, vectorNote
			notes[n].Value = append(fingerprint(e.w.Embedder.Space().Embedder, texts[n]), vector...)
		}
		return err
	})
}
