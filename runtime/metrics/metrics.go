// Package metrics serves the Prometheus metrics. Every label takes its values from a fixed
// set, so no caller can add a series and none names a tenant. It imports runtime/dispatch,
// runtime/httperror and the layers below runtime.
package metrics

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

const prefix = "callboard_"

// Config lists the parts of the server that are measured.
type Config struct {
	Version string
	Tools   []*tools.Tool
	Store   *persistence.Store
	// Trees returns the running actor trees. It is called for each scrape.
	Trees func() []*actors.Tree
}

// Metrics counts sessions, calls, errors and ingest for the whole process. It is a
// [dispatch.Observer] and the handler of /metrics, and is safe for concurrent use.
type Metrics struct {
	http.Handler

	// byTool holds each tool's series, resolved in advance because a lookup by labels takes a
	// lock and a hash.
	byTool   map[*tools.Tool]*toolSeries
	opened   [len(transports)]prometheus.Counter
	refusals *prometheus.CounterVec
	// deliveries counts the attempts to deliver events to alerts.
	deliveries *prometheus.CounterVec

	spans, bytes, rejected prometheus.Counter
}

type toolSeries struct {
	calls    [len(outcomes)]prometheus.Counter
	duration prometheus.Observer
}

var (
	transports = [...]string{actors.StreamableHTTP: "streamable_http", actors.SSE: "sse", actors.WebSocket: "websocket"}
	// The last outcome stands for any that is not listed.
	outcomes = [...]fault.Code{
		dispatch.Succeeded, dispatch.Cancelled, fault.InvalidArgument, fault.NotFound, fault.Conflict, fault.NotEnabled,
		fault.PermissionDenied, fault.RateLimited, fault.Timeout, fault.Unavailable, fault.Internal,
	}
	callSeconds = []float64{0.0001, 0.0005, 0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 15}
)

// New registers all the metrics. It starts no goroutine, so there is nothing to close.
func New(config Config) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stateCollector{config})
	factory := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	m := &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		byTool:   map[*tools.Tool]*toolSeries{},
		refusals: counters("refusals_total", "Requests and calls that were refused.", "reason"),
		spans:    counters("ingest_spans_total", "Spans in the writes that were acknowledged.").WithLabelValues(),
		bytes:    counters("ingest_bytes_total", "Compressed bytes in the writes that were acknowledged.").WithLabelValues(),
		rejected: counters("ingest_rejected_total", "Spans and logs left out because their trace was full.").WithLabelValues(),
	}
	for _, reason := range allReasons() {
		m.refusals.WithLabelValues(reason)
	}
	m.deliveries = counters("alert_deliveries_total", "Attempts to deliver an event to an alert.", "outcome")
	for _, outcome := range outbox.Outcomes {
		m.deliveries.WithLabelValues(string(outcome))
	}
	opened := counters("sessions_opened_total", "Sessions that were opened.", "transport")
	for transport, name := range transports {
		m.opened[transport] = opened.WithLabelValues(name)
	}

	calls := counters("tool_calls_total", "MCP tool calls that were answered.", "tool", "outcome")
	durations := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "tool_call_duration_seconds", Help: "Time from a call's admission to its answer.", Buckets: callSeconds,
	}, []string{"tool"})
	seriesOf := func(name string) *toolSeries {
		series := &toolSeries{duration: durations.WithLabelValues(name)}
		for n, outcome := range outcomes {
			series.calls[n] = calls.WithLabelValues(name, string(outcome))
		}
		return series
	}
	m.byTool[nil] = seriesOf("unknown")
	for _, tool := range config.Tools {
		if tool.Set != tools.Operations {
			m.byTool[tool] = seriesOf(tool.Name)
		}
	}
	return m
}

// SessionOpened counts a session.
func (m *Metrics) SessionOpened(transport actors.Transport) { m.opened[transport].Inc() }

// Called counts and times a call of one of the Config's tools, without allocating.
func (m *Metrics) Called(tool *tools.Tool, result fault.Code, took time.Duration) {
	series, outcome := m.byTool[tool], slices.Index(outcomes[:], result)
	if outcome < 0 {
		outcome = len(outcomes) - 1
	}
	series.calls[outcome].Inc()
	series.duration.Observe(took.Seconds())
}

// Refused counts a rejected request or call, by its reason.
func (m *Metrics) Refused(refusal *httperror.Error) {
	m.refusals.WithLabelValues(reasonOf(refusal)).Inc()
}

// Delivered counts an attempt to deliver an event.
func (m *Metrics) Delivered(outcome outbox.Outcome) {
	m.deliveries.WithLabelValues(string(outcome)).Inc()
}

// Ingested counts a write of spans.
func (m *Metrics) Ingested(intake workspace.IngestStats) {
	m.spans.Add(float64(intake.Spans))
	m.bytes.Add(float64(intake.Bytes))
	m.rejected.Add(float64(intake.Rejected))
}
