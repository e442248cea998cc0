package indexer_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/llm/embedding"
	"github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

// busy is an endpoint that asks for half a minute's rest until it is well.
type busy struct {
	embedding.Embedder
	well    atomic.Bool
	refused atomic.Int64
}

func (b *busy) Embed(ctx context.Context, texts []string) ([]index.Vector, error) {
	if b.well.Load() {
		return b.Embedder.Embed(ctx, texts)
	}
	b.refused.Add(1)
	return nil, fault.Retry(30*time.Second, "The embeddings endpoint is busy.")
}

func TestAnOutageOfTheEndpointIsWaitedOutAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		endpoint := &busy{Embedder: embedding.BuiltIn()}
		p := toolstest.New(t, func(c *workspace.Config) { c.Embedder, c.Log = endpoint, slog.New(slog.NewTextHandler(&log, nil)) })
		for range 8 {
			p.Send(toolstest.Trace(toolstest.Span{Input: "Where is my parcel?"}))
			time.Sleep(10 * time.Second)
		}
		if synctest.Wait(); endpoint.refused.Load() != 2 || strings.Count(log.String(), "\n") != 1 {
			t.Errorf("%d requests, and the log %q", endpoint.refused.Load(), &log)
		}
		endpoint.well.Store(true)
		time.Sleep(time.Minute)
		toolstest.Has(t, p.Call("search_traces", toolstest.Args{"query": "parcel", "mode": "semantic"}), toolstest.Args{"total": 8, "index_complete": true})
	})
}

// slow is an endpoint that takes three seconds a text, and is given a minute.
type slow struct{ embedding.Embedder }

func (s slow) Embed(ctx context.Context, texts []string) ([]index.Vector, error) {
	needed := time.Duration(len(texts)) * 3 * time.Second
	if time.Sleep(min(needed, time.Minute)); needed > time.Minute {
		return nil, fault.Retry(time.Second, "The embeddings endpoint did not answer in time.")
	}
	return s.Embedder.Embed(ctx, texts)
}

func TestASlowEndpointIsSentSmallerBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := toolstest.New(t, func(c *workspace.Config) { c.Embedder = slow{embedding.BuiltIn()} })
		var sent [][]trace.Record
		for range 70 {
			sent = append(sent, toolstest.Trace(toolstest.Span{Input: "Where is my parcel?"}))
		}
		p.Send(sent...)
		time.Sleep(10 * time.Minute)
		toolstest.Has(t, p.Call("search_traces", toolstest.Args{"query": "parcel", "mode": "semantic"}), toolstest.Args{"total": 70, "index_complete": true})
	})
}
