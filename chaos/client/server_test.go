package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/process"
)

const (
	adminToken = "an-admin-token-for-this-test-alone"
	traceID    = "0af7651916cd43dd8448eb211c80319c"
)

func TestAnAcknowledgedTraceOutlivesAKillAndIsFoundOnEveryTransport(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	binary, err := process.Build(t.Context(), "../../cmd/callboard", t.TempDir())
	must(err)
	server, err := process.Start(t.Context(), process.CallboardSpec(binary, adminToken))
	must(err)
	defer server.Close()

	admin, err := client.Endpoint{Addr: server.Addr, Key: adminToken}.Dial()
	must(err)
	defer admin.Close()
	orgID, err := admin.CreateOrg("harbour")
	must(err)
	project, err := admin.CreateProject(orgID, "pilots")
	must(err)

	exporter, err := project.Dial()
	must(err)
	defer exporter.Close()
	now := time.Now().UnixNano()
	_, err = exporter.Ingest(client.JSON, fmt.Appendf(nil, `{"resourceSpans":[{"scopeSpans":[{"spans":[
		{"traceId":%q,"spanId":"b7ad6b7169203331","name":"berth","startTimeUnixNano":"%d","endTimeUnixNano":"%d",
		"attributes":[{"key":"input.value","value":{"stringValue":"moor the trawler"}}]}]}]}]}`, traceID, now-1e6, now))
	must(err)
	must(server.Restart(t.Context()))

	for name, transport := range map[string]client.Transport{
		"streamable": client.OpenStreamable, "stateless": client.OpenStateless, "sse": client.OpenSSE, "websocket": client.OpenWebSocket,
	} {
		session, err := transport(project.Endpoint)
		if err == nil {
			found := client.Field("results.0.trace_id", traceID)
			err = errors.Join(session.Call("search_traces", client.Params{"query": "trawler"}, found), session.Close())
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}

	_, err = client.OpenStreamable(client.Endpoint{Addr: server.Addr, Key: "wrong"})
	if statusErr, ok := errors.AsType[*client.StatusError](err); !ok || statusErr.Status != http.StatusUnauthorized {
		t.Errorf("a wrong key got %v, want a 401", err)
	}
	must(server.Stop())
}
