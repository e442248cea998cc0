package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// A badRequest is an invalid request, and the refusal that it must get.
type badRequest struct {
	name string
	want checks.Outcome
	send func(*mcpClient) reply
}

const pingMessage = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

var malformedRequests = []badRequest{
	{"a message cut short", checks.HTTP(400), rawMessage(pingMessage[:20])},
	{"a message of stray bytes", checks.HTTP(400), rawMessage("\x00\xff\xfe{")},
	{"an export that is not protobuf", checks.HTTP(400), rawExport(func() []byte { return []byte("\x0a\xff\xff\xff") }, "Content-Type: "+client.Protobuf)},
	{"an export that is not gzip", checks.HTTP(400), rawExport(func() []byte { return []byte("{}") }, jsonHeader, "Content-Encoding: gzip")},
	{"an argument of the wrong type", checks.Invalid, toolCall("search_traces", client.Params{"limit": []any{client.Params{}}})},
}

var oversizedRequests = []badRequest{
	{"a message over 4 MiB", checks.HTTP(413), rawMessage(pingMessage + strings.Repeat(" ", 4<<20))},
	{"300 levels of nesting", checks.HTTP(400), rawMessage(`{"jsonrpc":"2.0","id":1,"method":"ping","params":` + strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 301))},
	{"a batch of 51", checks.HTTP(400), rawMessage("[" + strings.Repeat(pingMessage+",", 50) + pingMessage + "]")},
	{"an export that inflates past 64 MiB", checks.HTTP(413), rawExport(gzipBomb, jsonHeader, "Content-Encoding: gzip")},
	{"a query over 8 KiB", checks.Invalid, toolCall("search_traces", client.Params{"query": strings.Repeat("word ", 2000)})},
	{"a logged trace over 700 KiB", checks.Invalid, toolCall("log_trace", client.Params{"workflow_name": "large", "input": strings.Repeat("word ", 150<<10)})},
}

// gzipBomb returns a small body that decompresses to 65 MiB, as 65 gzip members of 1 MiB each.
func gzipBomb() []byte {
	var member bytes.Buffer
	compressor := gzip.NewWriter(&member)
	_, _ = compressor.Write(bytes.Repeat([]byte(" "), 1<<20)) // A Buffer takes everything.
	_ = compressor.Close()
	return bytes.Repeat(member.Bytes(), 65)
}

// rawMessage returns a function that posts any text as an MCP message, in a live session.
func rawMessage(text string) func(*mcpClient) reply {
	return func(c *mcpClient) reply {
		if got := c.request("ping", nil); got.Outcome != checks.OK {
			return got
		}
		got := c.observe(checks.Call{Name: "POST /mcp", Tenant: c.marker}, func() (string, error) { return "", c.session.Send([]byte(text)) })
		if got.Outcome == checks.HTTP(404) {
			got.Outcome = checks.NoReply // A restart or the idle timeout took the session.
		}
		return got
	}
}

// rawExport returns a function that posts any bytes as an OTLP export.
func rawExport(body func() []byte, headers ...string) func(*mcpClient) reply {
	return func(c *mcpClient) reply {
		sent := body()
		return c.observe(checks.Call{Name: ingestRoute, Tenant: c.marker}, func() (string, error) {
			return fetch(c.endpoint(c.tenant), ingestRoute, sent, headers...)
		})
	}
}

// toolCall returns a function that calls a tool once.
func toolCall(tool string, arguments client.Params) func(*mcpClient) reply {
	return func(c *mcpClient) reply { return c.call(tool, arguments) }
}

// misbehavingTenant returns the tenant that faults send their requests as. It also runs a durability
// workload, which must not be affected.
func (r *run) misbehavingTenant() tenant { return r.permanentTenants[0] }

// sendBadRequests returns a fault that sends each request and checks how it is refused.
func sendBadRequests(requests []badRequest) func(context.Context, faultTarget) error {
	return func(_ context.Context, t faultTarget) error {
		var calls []checks.Call
		for _, request := range requests {
			c := t.newClient(t.misbehavingTenant(), client.OpenStreamable)
			got := request.send(c)
			c.closeSession()
			got.Name, got.Want = request.name, request.want
			calls = append(calls, got.Call)
		}
		return checks.Outcomes(calls)
	}
}

// stallReading asks for replies on an event stream that it never reads, until the server disconnects
// it. It bypasses the relay, whose buffers would hide the stall.
func stallReading(_ context.Context, t faultTarget) error {
	const requestsToFillBuffers = 400
	session, err := client.OpenSSE(client.Endpoint{Addr: t.server.Addr, Key: t.misbehavingTenant().key})
	if err != nil {
		return nil // Another fault has the server.
	}
	defer session.Close()
	ask := func() error { return session.Send([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)) }
	for n := 0; n < requestsToFillBuffers && ask() == nil && sleep(t.phaseCtx, 5*time.Millisecond); {
		n++
	}
	return t.awaitDisconnect("a reader that stalled", ask)
}

// trickleBody sends the body of an export a byte at a time.
func trickleBody(_ context.Context, t faultTarget) error {
	conn, err := net.Dial("tcp", t.server.Addr)
	if err != nil {
		return nil // Another fault has the server.
	}
	defer conn.Close()
	head := fmt.Sprintf("%s HTTP/1.1\r\nHost: %s\r\nx-api-key: %s\r\n%s\r\nContent-Length: 100000\r\n\r\n", ingestRoute, t.server.Addr, t.misbehavingTenant().key, jsonHeader)
	go func() {
		_, _ = conn.Read(make([]byte, 1)) // A refusal and a hang-up end the wait alike.
		conn.Close()
	}()
	return t.awaitDisconnect("a sender that trickled", func() error {
		_, err := conn.Write([]byte(head + " "))
		head = ""
		return err
	})
}

// awaitDisconnect calls probe until it fails, which shows that the server has dropped the connection.
// It returns a violation if that takes too long.
func (t faultTarget) awaitDisconnect(peer string, probe func() error) error {
	for began := t.now(); probe() == nil; {
		if err := checks.Disconnection(peer, t.since(began), t.timeline()); err != nil {
			return err
		}
		if !sleep(t.phaseCtx, 250*time.Millisecond) {
			return nil
		}
	}
	if t.hasNodeFaults {
		return nil // A restart may have dropped it, which proves nothing.
	}
	return t.countCheck(checks.SlowClientsDropped, 1, nil)
}
