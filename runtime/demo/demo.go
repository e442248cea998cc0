// Package demo writes the sample traces of `serve --demo`: two weeks of seven agent
// workflows at an invented shop, with recurring faults whose causes can be found
// in the data. It imports protocol and runtime/bootstrap.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/bootstrap"
)

const (
	// progressFile holds the time that the traces lead up to while they are being sent, and
	// the word "loaded" afterwards.
	progressFile = "demo"
	loaded       = "loaded"

	tracesPerRequest = 100
	day              = 24 * time.Hour
	period           = 14*day - time.Hour
	// margin is longer than any trace, so that none ends in the future.
	margin = 5 * time.Minute
)

// workflow is one sample agent. Its scenario is called once for each trace.
type workflow struct {
	name, service, framework string
	traces                   int
	scenario                 func(*traceBuilder)
}

var workflows = []workflow{
	{"checkout", "storefront", "openai-agents", 90, checkout},
	{"customer-support", "helpdesk", "langgraph", 120, support},
	{"help-center-search", "help-center", "llamaindex", 170, helpCenter},
	{"trip-planner", "travel-desk", "crewai", 60, tripPlanner},
	{"meeting-digest", "digest-worker", "langchain", 60, meetingDigest},
	{"product-copy", "catalog-worker", "pydantic-ai", 80, productCopy},
	{"store-assistant", "partner-api", "mastra", 220, storeAssistant},
}

// Load sends the sample traces as OTLP protobuf, unless the data directory says
// that they have been sent. After a crash it sends the very same spans again,
// which replace their earlier copies.
func Load(ctx context.Context, dataDir string, send func(ctx context.Context, otlpProtobuf []byte) error) error {
	progress, err := bootstrap.ReadFile(dataDir, progressFile)
	if errors.Is(err, fs.ErrNotExist) {
		progress = wire.Now().String()
		err = bootstrap.WriteFile(dataDir, progressFile, progress)
	}
	if err != nil || progress == loaded {
		return err
	}
	now, err := wire.ParseTime(progress)
	if err != nil {
		return fmt.Errorf("the file %q in %s: %w", progressFile, dataDir, err)
	}
	for batch := range slices.Chunk(generate(now), tracesPerRequest) {
		body := otlp.Encode(slices.Concat(batch...))
		err := send(ctx, body)
		for err != nil && fault.Public(err).Reason == fault.IndexBehind { // The server has already waited before it returns this.
			err = send(ctx, body)
		}
		if err != nil {
			return fmt.Errorf("send the sample traces: %w", err)
		}
	}
	return MarkLoaded(dataDir)
}

// MarkLoaded records that the data directory needs no sample traces, so that [Load] sends
// nothing.
func MarkLoaded(dataDir string) error { return bootstrap.WriteFile(dataDir, progressFile, loaded) }

// generate returns the records of each trace. They depend on now alone.
func generate(now wire.Time) (traces [][]trace.Record) {
	random := rand.New(rand.NewPCG(4318, 1))
	for _, w := range workflows {
		for number := range w.traces {
			// Traffic grows, so the power packs more traces into the last days.
			left := (float64(w.traces-number) - random.Float64()) / float64(w.traces)
			age := margin + time.Duration(math.Pow(left, 1.3)*float64(period))
			traces = append(traces, generateTrace(w, &traceBuilder{random: random, number: number, age: age, clock: now.Add(-age)}))
		}
	}
	return traces
}
