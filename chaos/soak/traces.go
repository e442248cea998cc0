package soak

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/callboard/callboard/chaos/client"
)

const (
	ingestRoute = "POST /v1/traces"
	// commonWord is in every tenant's traces, so a search for it would show any leak.
	commonWord = "invoice"
	stepPrefix = "step-"
	tokensKey  = "llm.token_count.total"
)

var vocabulary = strings.Fields(`refund parcel café 退款 "quoted" back\slash <b> order-1182 weather ticket flight 🙂 balance address`)

// A testTrace describes a trace to send, with one span for each text in steps. The first span has all
// the tokens.
type testTrace struct {
	id, workflow string
	steps        []string
	tokens       uint64
	failed       bool
	// user, if set, is the trace's user.id.
	user string
}

// traceID returns the nth id of a series. It is the same for every tenant, so that a lack of isolation
// would make traces collide.
func traceID(series, n int) string { return fmt.Sprintf("%016x%016x", series+1, n) }

// uniqueTraceID returns an id that no other trace of the run has.
func (r *run) uniqueTraceID() string { return fmt.Sprintf("f%031x", r.traceCount.Add(1)) }

// randomTrace returns a trace of one to four steps, each with the tenant's marker and random words.
func (t tenant) randomTrace(rng *rand.Rand, id, workflow string, wordsInStep int) testTrace {
	s := testTrace{id: id, workflow: workflow, steps: make([]string, 1+rng.IntN(4))}
	for n := range s.steps {
		words := []string{t.marker, commonWord, workflow}
		for range wordsInStep {
			words = append(words, pick(rng, vocabulary))
		}
		s.steps[n] = strings.Join(words, " ")
	}
	return s
}

func (s testTrace) text() string { return strings.Join(s.steps, "\n") }

func (s testTrace) attributes(step int) map[string]any {
	attributes := map[string]any{"input.value": s.steps[step]}
	if step == 0 {
		attributes["openinference.span.kind"], attributes[tokensKey] = "LLM", s.tokens
		if s.user != "" {
			attributes["user.id"] = s.user
		}
	}
	return attributes
}

func stepStart(start time.Time, step int) time.Time {
	return start.Add(time.Duration(step) * time.Millisecond)
}

// logTraceArguments encodes the trace as the arguments of log_trace. The server chooses its id.
func (s testTrace) logTraceArguments() client.Params {
	var spans []client.Params
	start := time.Now()
	for n := range s.steps {
		spans = append(spans, client.Params{
			"name": stepPrefix + strconv.Itoa(n), "start_time": stepStart(start, n).Format(time.RFC3339Nano), "attributes": s.attributes(n),
		})
	}
	return client.Params{"workflow_name": s.workflow, "spans": spans}
}

// otlpExport encodes traces as an OTLP/JSON request.
func otlpExport(traces ...testTrace) client.Params {
	var resources []client.Params
	start := time.Now()
	for _, s := range traces {
		var spans []client.Params
		for n := range s.steps {
			span := client.Params{
				"traceId": s.id, "spanId": fmt.Sprintf("%016x", n+1), "name": stepPrefix + strconv.Itoa(n), "attributes": keyValues(s.attributes(n)),
				"startTimeUnixNano": stepStart(start, n).UnixNano(), "endTimeUnixNano": stepStart(start, len(s.steps)).UnixNano(),
			}
			if n > 0 {
				span["parentSpanId"] = spans[0]["spanId"]
			} else if s.failed {
				span["status"] = client.Params{"code": 2, "message": "The upstream service timed out"}
			}
			spans = append(spans, span)
		}
		resources = append(resources, client.Params{
			"resource":   client.Params{"attributes": keyValues(map[string]any{"service.name": s.workflow})},
			"scopeSpans": []client.Params{{"spans": spans}},
		})
	}
	return client.Params{"resourceSpans": resources}
}

// keyValues encodes attributes as OTLP/JSON.
func keyValues(attributes map[string]any) (list []client.Params) {
	for key, value := range attributes {
		kind := "intValue"
		if _, isText := value.(string); isText {
			kind = "stringValue"
		}
		list = append(list, client.Params{"key": key, "value": client.Params{kind: value}})
	}
	return list
}

// analyticsWindow returns a time range that holds the traces of any run shorter than a week.
func analyticsWindow() (from, to string) {
	const week = 7 * 24 * time.Hour
	return time.Now().Add(-week).Format(time.RFC3339), time.Now().Add(week).Format(time.RFC3339)
}
