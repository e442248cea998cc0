package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestMetricExportersAreToldThatMetricsAreNotStored(t *testing.T) {
	s := servertest.Start(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", s.URL())
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key="+s.NewProject().Key)
	overGRPC, err := otlpmetricgrpc.New(t.Context())
	must(t, err)
	overHTTP, err := otlpmetrichttp.New(t.Context())
	must(t, err)
	const cumulative = metricdata.CumulativeTemporality
	sevenPoints := &metricdata.ResourceMetrics{Resource: resource.Empty(), ScopeMetrics: []metricdata.ScopeMetrics{{Metrics: []metricdata.Metrics{
		{Name: "gauge", Data: metricdata.Gauge[int64]{DataPoints: make([]metricdata.DataPoint[int64], 3)}},
		{Name: "sum", Data: metricdata.Sum[int64]{Temporality: cumulative, DataPoints: make([]metricdata.DataPoint[int64], 1)}},
		{Name: "histogram", Data: metricdata.Histogram[int64]{Temporality: cumulative, DataPoints: make([]metricdata.HistogramDataPoint[int64], 1)}},
		{Name: "exponential", Data: metricdata.ExponentialHistogram[int64]{Temporality: cumulative, DataPoints: make([]metricdata.ExponentialHistogramDataPoint[int64], 1)}},
		{Name: "summary", Data: metricdata.Summary{DataPoints: make([]metricdata.SummaryDataPoint, 1)}},
	}}}}
	for _, exporter := range []sdkmetric.Exporter{overGRPC, overHTTP} {
		err := exporter.Export(t.Context(), sevenPoints)
		for _, want := range []string{"partial success", "does not store metrics", "(7 metric data points rejected)"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%T got %v, want %q", exporter, err, want)
			}
		}
		must(t, exporter.Shutdown(t.Context()))
	}
}

func TestTheMetricsRouteIsAnIngestRoute(t *testing.T) {
	const origin = "https://shop.example"
	const body = `{"resourceMetrics":[{"scope_metrics":[{"metrics":[{"sum":{"dataPoints":[{},{}]}},{"gauge":{"dataPoints":[{}]}}]}]}]}`
	s := servertest.Start(t)
	project := s.NewProject()
	fromPage := []string{"Content-Type", "application/json", "Origin", origin}
	got := project.NewKey("ingest").Do(http.MethodPost, "/v1/metrics", strings.NewReader(body), fromPage...)
	equal(t, "the status", got.Status, http.StatusOK)
	equal(t, "the count", gjson.GetBytes(got.Body, "partialSuccess.rejectedDataPoints").Str, "3")
	equal(t, "the allowed origin", got.Header.Get("Access-Control-Allow-Origin"), origin)

	equal(t, "the preflight's status", s.Do(http.MethodOptions, "/v1/metrics", nil, fromPage...).Status, http.StatusNoContent)
	equal(t, "the status without a key", s.Do(http.MethodPost, "/v1/metrics", strings.NewReader(body), fromPage...).Status, http.StatusUnauthorized)
	equal(t, "the status of a page's full key", project.Do(http.MethodPost, "/v1/metrics", strings.NewReader(body), fromPage...).Status, http.StatusForbidden)
	for _, contentType := range []string{"application/json", "application/x-protobuf"} {
		broken := project.Do(http.MethodPost, "/v1/metrics", strings.NewReader(body[:20]), "Content-Type", contentType)
		equal(t, "the status of broken "+contentType, broken.Status, http.StatusBadRequest)
	}
}
