package strainsuite

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
)

// The limits are written out here, so that a change to the server's own shows.
const (
	maxMessage    = 4 << 20
	maxLogged     = 700 << 10
	maxPattern    = 8 << 10
	maxNesting    = 256
	maxBatch      = 50
	maxRules      = 200
	maxDetections = 500
	// envelopeBytes is room for what surrounds the padding of a message.
	envelopeBytes = 512
)

// limitChecks each send requests at and past one limit, to a server of their own. --strain-short skips
// the slow ones.
var limitChecks = []struct {
	name string
	try  func(*trial) error
	slow bool
}{
	{"message", messageSize, false},
	{"arguments", argumentSizes, false},
	{"structure", nestingAndBatchSize, false},
	{"detections", detectionCount, false},
	{"body", bodySize, false},
	{"bombs", decompressionBombs, false},
	{"spans", spanCount, false},
	{"protobuf", fullProtobuf, true},
	{"json", fullJSON, true},
	{"attribute", hugeAttribute, true},
	{"words", wordsThatNeverRepeat, true},
	{"weight", traceSize, true},
	{"vocabulary", fullVocabulary, true},
	{"comparison", twoFullTraces, true},
	{"heavy-traces", heavyTraces, true},
	{"readers", stalledReaders, true},
	{"senders", tricklingSenders, true},
}

func messageSize(t *trial) error {
	padding := strings.Repeat("x", maxMessage)
	for _, over := range []client.Transport{client.OpenStreamable, client.OpenStateless, client.OpenSSE, client.OpenWebSocket} {
		whoami := func(padding string) error {
			err := t.request(over, "tools/call", client.Params{"name": "whoami", "padding": padding}, client.ToolResult(client.AnyResult))
			if refusedWith(err, http.StatusServiceUnavailable, websocket.StatusTryAgainLater) {
				return errBusy
			}
			return err
		}
		within := func() error { return whoami(padding[envelopeBytes:]) }
		past := func() error {
			err := whoami(padding)
			if refusedWith(err, http.StatusRequestEntityTooLarge, websocket.StatusMessageTooBig) {
				return nil
			}
			return errors.Join(errors.New("a message past the limit was not refused as too large"), err)
		}
		if err := t.aloneThenConcurrently(func() error { return t.retryWhileBusy(within) }, func() error { return t.retryWhileBusy(past) }); err != nil {
			return err
		}
	}
	return nil
}

func refusedWith(err error, status int, closing websocket.StatusCode) bool {
	statusErr, overHTTP := errors.AsType[*client.StatusError](err)
	return overHTTP && statusErr.Status == status || websocket.CloseStatus(err) == closing
}

func regex(pattern string) client.Params {
	return client.Params{"type": "regex", "config": client.Params{"input_pattern": pattern}}
}

// alternation returns a regular expression of size bytes that matches any of many words.
func alternation(series, size int) string {
	return strings.ReplaceAll(distinctWords(series, size-1), " ", "|") + "x"
}

func argumentSizes(t *trial) error {
	logged := func(size int) client.Params {
		return client.Params{"workflow_name": "strain", "spans": []client.Params{}, "input": distinctWords(0, size)}
	}
	query := func(size int) client.Params { return client.Params{"query": distinctWords(0, size)} }
	pattern := func(size int) client.Params {
		return regex(alternation(0, size))
	}
	condition := func(rules int) client.Params {
		rule := []client.Params{{"field": "input", "operator": "contains", "value": "refund"}}
		return client.Params{"type": "conditional", "config": client.Params{"conditions": slices.Repeat(rule, rules)}}
	}
	return errors.Join(t.aloneThenConcurrently(t.expectInvalid("log_trace", logged(maxLogged), "700 KiB")), t.checkSearchTotal("", 0), t.aloneThenConcurrently(
		t.expectSuccess("log_trace", logged(maxLogged-envelopeBytes), client.AnyResult),
		t.expectSuccess("search_traces", query(maxPattern), client.AnyResult),
		t.expectInvalid("search_traces", query(maxPattern+1), "8 KiB"),
		t.expectSuccess("preview_detection", pattern(maxPattern), client.AnyResult),
		t.expectInvalid("preview_detection", pattern(maxPattern+1), "8 KiB"),
		t.expectSuccess("preview_detection", condition(maxRules), client.AnyResult),
		t.expectInvalid("preview_detection", condition(maxRules+1), "200"),
	), t.checkSearchTotal("", 1+t.clients))
}

func nestingAndBatchSize(t *trial) error {
	nested := func(path string, levels int) postRequest {
		lists := strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1)
		return postRequest{path, client.JSON, "", []byte(`{"resourceSpans":[],"extra":` + lists + `}`)}
	}
	return errors.Join(t.aloneThenConcurrently(
		t.expectStatus(nested("/v1/traces", maxNesting), http.StatusOK, ""),
		t.expectStatus(nested("/v1/traces", maxNesting+1), http.StatusBadRequest, "256"),
		t.expectStatus(nested("/mcp", maxNesting+1), http.StatusBadRequest, "256"),
		func() error { return t.batch(maxBatch, http.StatusAccepted, "") },
		func() error { return t.batch(maxBatch+1, http.StatusBadRequest, "50") },
	), t.checkSearchTotal("", 0))
}

func (t *trial) batch(messages, status int, words string) error {
	conn, path, err := t.openSSE()
	if err != nil {
		return err
	}
	defer conn.Close()
	pings := make([]string, messages)
	for n := range pings {
		pings[n] = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`, n)
	}
	return t.expectStatus(postRequest{path, client.JSON, "", []byte("[" + strings.Join(pings, ",") + "]")}, status, words)()
}

func detectionCount(t *trial) error {
	var group string
	var count int
	err := errors.Join(
		t.expectSuccess("create_detection_group", client.Params{"name": "Strain"}, func(answer gjson.Result) error {
			group = answer.Get("id").Str
			return nil
		})(),
		t.expectSuccess("list_detections", client.Params{}, func(answer gjson.Result) error {
			count = len(answer.Get("detections").Array())
			return nil
		})(),
	)
	detection := func(n int) client.Params {
		arguments := regex(alternation(n, maxPattern))
		arguments["display_name"], arguments["group_id"] = fmt.Sprint("Strain ", n), group
		return arguments
	}
	if err != nil {
		return err
	}
	return errors.Join(t.concurrently(func(first int) (err error) {
		for n := count + first; n < maxDetections && err == nil; n += t.clients {
			err = t.expectSuccess("create_detection", detection(n), client.AnyResult)()
		}
		return err
	}), t.aloneThenConcurrently(t.expectInvalid("create_detection", detection(maxDetections), "500")), t.store(textTrace(1, 1, distinctWords(0, 1<<20))), t.checkSearchTotal("", 1))
}
