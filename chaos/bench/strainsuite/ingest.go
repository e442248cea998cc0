package strainsuite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	maxBody  = 64 << 20
	maxSpans = 100_000
	// fullText is a size such that four texts of it are just within the size limit of a trace.
	fullText = maxBody - 4<<10
)

// distinctWords returns size bytes of words that occur once in it, and in no other series.
func distinctWords(series, size int) string {
	text := make([]byte, 0, size+16)
	for n := int64(series+1) << 24; len(text) < size; n++ {
		for rest := n; rest > 0; rest /= 20 {
			text = append(text, "bcdfghjklmnpqrtvwxza"[rest%20])
		}
		text = append(text, ' ')
	}
	return string(text[:size])
}

func prose(size int) string {
	const sentence = "the parcel left the depot on time "
	return strings.Repeat(sentence, size/len(sentence)+1)[:size]
}

func traceID(n int) (id trace.ID) {
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	return id
}

// span returns the root of a trace if number is 1, and otherwise a child of that root.
func span(ofTrace, number int, text string) trace.Record {
	record := trace.Record{TraceID: traceID(ofTrace), Name: "step", Start: wire.Now(), End: wire.Now(), Attrs: trace.Attrs{{Key: "input.value", Value: trace.String(text)}}}
	binary.BigEndian.PutUint64(record.ID[:], uint64(number))
	if number > 1 {
		binary.BigEndian.PutUint64(record.Parent[:], 1)
	}
	return record
}

func textTrace(ofTrace, number int, text string) postRequest {
	return export(otlp.Encode([]trace.Record{span(ofTrace, number, text)}))
}

func (t *trial) expectSpanCount(ofTrace, spans int) func() error {
	return t.expectSuccess("get_trace_context", client.Params{"trace_id": traceID(ofTrace).String()}, client.Field("span_count", strconv.Itoa(spans)))
}

func bodySize(t *trial) error {
	past := textTrace(1, 1, prose(maxBody)).body
	return errors.Join(t.aloneThenConcurrently(
		t.expectStatus(export(past), http.StatusRequestEntityTooLarge, "64 MiB"),
		t.expectStatus(postRequest{"/v1/traces", client.JSON, "", past[:maxBody+1]}, http.StatusRequestEntityTooLarge, "64 MiB"),
	), t.checkSearchTotal("", 0))
}

func decompressionBombs(t *trial) error {
	past := textTrace(1, 1, prose(4*maxBody)).body
	var gzipped, streamed bytes.Buffer
	zipper := gzip.NewWriter(&gzipped)
	_, zipErr := zipper.Write(past)
	streamer, err := zstd.NewWriter(&streamed)
	if err != nil {
		return err
	}
	_, err = streamer.Write(past)
	if err := errors.Join(err, zipErr, zipper.Close(), streamer.Close()); err != nil {
		return err
	}
	refused := func(encoding string, body []byte) func() error {
		return func() error {
			return t.retryWhileBusy(t.expectStatus(postRequest{"/v1/traces", client.Protobuf, encoding, body}, http.StatusRequestEntityTooLarge, "64 MiB"))
		}
	}
	return errors.Join(t.aloneThenConcurrently(refused("gzip", gzipped.Bytes()), refused("zstd", streamed.Bytes()), refused("zstd", streamer.EncodeAll(past, nil))), t.checkSearchTotal("", 0))
}

func spanCount(t *trial) error {
	spans := make([]trace.Record, maxSpans)
	for n := range spans {
		spans[n] = span(1, n+1, workload.UniqueWord(n)+" "+prose(500))
	}
	if err := t.store(export(otlp.Encode(spans))); err != nil {
		return err
	}
	past := allowBusy(t.expectStatus(textTrace(1, maxSpans+1, "surplus"), http.StatusOK, "100000"))
	return errors.Join(t.aloneThenConcurrently(t.expectSpanCount(1, maxSpans)), t.checkSearchTotal(workload.UniqueWord(maxSpans-1), 1), t.aloneThenConcurrently(past), t.checkSearchTotal("surplus", 0), t.expectSpanCount(1, maxSpans)())
}

// ingestConcurrently has all clients send the same request at once, and reads back what it holds.
func (t *trial) ingestConcurrently(p postRequest, query string, total int) error {
	return errors.Join(t.store(p), t.concurrently(func(int) error { return allowBusy(t.expectStatus(p, http.StatusOK, ""))() }), t.checkSearchTotal(query, total))
}

func fullProtobuf(t *trial) error {
	generator := workload.NewGenerator(1, wire.Now())
	var body []byte // Protobuf messages merge when they are joined.
	for traces := 0; ; traces++ {
		next := otlp.Encode(generator.Conversation(traces))
		if len(body)+len(next) > maxBody {
			return t.ingestConcurrently(export(body), "", traces)
		}
		body = append(body, next...)
	}
}

func fullJSON(t *trial) error {
	body, traces := []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[`), 0
	for len(body) < maxBody-envelopeBytes {
		traces++
		body = fmt.Appendf(body, `{"traceId":"%s","spanId":"%016x","name":"step","startTimeUnixNano":"%d","attributes":[{"key":"input.value","value":{"stringValue":%q}}]},`,
			traceID(traces), 1, int64(wire.Now()), workload.UniqueWord(traces))
	}
	body = append(body[:len(body)-1], "]}]}]}"...)
	return t.ingestConcurrently(postRequest{"/v1/traces", client.JSON, "", append(body, strings.Repeat(" ", maxBody-len(body))...)}, "", traces)
}

func hugeAttribute(t *trial) error {
	return errors.Join(t.ingestConcurrently(textTrace(1, 1, prose(60<<20)+" needle"), "needle", 1), t.aloneThenConcurrently(t.expectSpanCount(1, 1)))
}

func wordsThatNeverRepeat(t *trial) error {
	text := distinctWords(0, fullText)
	return errors.Join(t.ingestConcurrently(textTrace(1, 1, text), strings.Fields(text[len(text)-50:])[1], 1), t.aloneThenConcurrently(t.expectSpanCount(1, 1)))
}

// fillTrace grows a trace to just under the size limit.
func (t *trial) fillTrace(n int, text func(series, size int) string) (err error) {
	for number := 1; number <= 4 && err == nil; number++ {
		err = t.store(textTrace(n, number, workload.UniqueWord(number)+" "+text(number, fullText)))
	}
	return err
}

func repeated(_, size int) string { return prose(size) }

func fullVocabulary(t *trial) error {
	return errors.Join(t.fillTrace(1, distinctWords), t.checkSearchTotal(workload.UniqueWord(4), 1), t.expectSpanCount(1, 4)())
}

func twoFullTraces(t *trial) error {
	compares := t.expectSuccess("compare_traces", client.Params{"trace_id": traceID(1).String(), "other_trace_id": traceID(2).String()}, client.Field("total", "4"))
	return errors.Join(t.fillTrace(1, repeated), t.fillTrace(2, repeated), t.checkSearchTotal(workload.UniqueWord(4), 2), t.aloneThenConcurrently(compares))
}

func traceSize(t *trial) error {
	past := allowBusy(t.expectStatus(textTrace(1, 5, "surplus "+prose(1<<20)), http.StatusOK, "256 MiB"))
	return errors.Join(t.fillTrace(1, repeated), t.checkSearchTotal(workload.UniqueWord(4), 1), t.aloneThenConcurrently(t.expectSpanCount(1, 4), past), t.checkSearchTotal("surplus", 0), t.expectSpanCount(1, 4)())
}

// heavyTraces has each client read a large trace of its own. Together they would not fit in memory.
func heavyTraces(t *trial) error {
	for n := range t.clients {
		if err := t.store(textTrace(n+1, 1, prose(40<<20))); err != nil {
			return err
		}
	}
	return errors.Join(t.checkSearchTotal("", t.clients), t.concurrently(func(n int) error { return t.expectSpanCount(n+1, 1)() }))
}
