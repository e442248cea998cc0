package dispatch_test

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/dispatch"
)

func (c client) stateless(method, tool string) *dispatch.Request {
	request := c.request(fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":{"name":%q,"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, method, tool))
	request.Headers = mcp.Headers{Version: "2026-07-28", Method: method, Name: tool}
	return request
}

// link is a session that is bound to its connection.
type link struct {
	client
	id        ident.ID
	transport actors.Transport
	stream    actors.StreamID
}

func (c client) connect(transport actors.Transport) link {
	stream := c.w.newStream()
	id := must(c.w.Connect(c.caller, transport, stream))
	c.session = id.String()
	return link{c, id, transport, stream}
}

// deliver returns the result of the refusal or of the reply, or "silence".
func (l link) deliver(body string) string {
	request := l.request(body)
	request.Transport = l.transport
	before := len(l.w.sent[l.stream])
	if response, err := l.w.Deliver(request); err != nil || response.Status != 202 {
		return resultOf(response, err)
	}
	l.w.pass(0)
	if sent := l.w.sent[l.stream]; len(sent) > before {
		return verdictOf(gjson.Parse(sent[before]))
	}
	return "silence"
}

func TestRouting(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		key := w.newClient()
		session := key.open()
		unsupported := session.request(listTools)
		unsupported.Headers.Version = "1999-01-01"
		for name, test := range map[string]struct {
			request *dispatch.Request
			want    string
		}{
			"not JSON":            {session.request(`{`), "400 -32700"},
			"no key, not JSON":    {client{}.request(`{`), "0 Invalid API key"},
			"no session":          {key.request(listTools), "400 -32600"},
			"unsupported version": {unsupported, "400 -32022"},
			"unknown method":      {session.request(`{"jsonrpc":"2.0","id":1,"method":"x"}`), "200 -32601"},
			"unknown tool":        {session.request(callOf("x")), "200 -32602"},
			"a response":          {session.request(`{"jsonrpc":"2.0","id":1,"result":{}}`), "202 ok"},
			"only notifications":  {session.request("[" + cancel + "]"), "202 ok"},
			"discovery":           {key.stateless("server/discover", ""), "200 ok"},
			"stateless list":      {key.stateless("tools/list", ""), "200 ok"},
			"stateless opening":   {key.stateless("initialize", ""), "404 -32601"},
		} {
			response, err := w.Post(w.Context(), test.request, nil)
			w.want(name, fmt.Sprint(response.Status, " ", resultOf(response, err)), test.want)
		}
		w.want("sessions", w.Tree.Status().Sessions, 1)
	})
}

func TestEachMessageOfABatchHasItsOwnOutcome(t *testing.T) {
	withFixture(t, actors.Config{CallsPerMinute: 1}, func(w *fixture) {
		batch := fmt.Sprintf("[%s,%s,%[1]s,7,%[3]s]", callOf("whoami"), cancel, initialize)
		var verdicts []string
		for _, reply := range gjson.ParseBytes(must(w.newClient().open().post(batch)).Body).Array() {
			verdicts = append(verdicts, verdictOf(reply))
		}
		w.want("verdicts", fmt.Sprint(verdicts), "[ok rate_limited -32600 -32600]")
	})
}

func TestSessionsBoundToAConnection(t *testing.T) {
	withFixture(t, actors.Config{CallsPerMinute: 2}, func(w *fixture) {
		key := w.newClient()
		sse, socket := key.connect(actors.SSE), key.connect(actors.WebSocket)
		w.want("a call before initialize", sse.deliver(callOf("whoami")), "ok")
		w.want("a slow call", socket.deliver(callOf("wait")), "silence")
		w.want("its cancellation", socket.deliver(cancel), "silence")
		w.want("over budget on SSE", sse.deliver(callOf("whoami")), "Too many requests")
		w.want("over budget on WebSocket", socket.deliver(callOf("whoami")), "rate_limited")
		w.want("initialize", socket.deliver(`{"jsonrpc":"2.0","id":0,"method":"initialize"}`), "ok")
		w.want("a batch in the latest revision", socket.deliver("["+listTools+"]"), "-32600")
		w.want("on another transport", sse.call("ping"), "Session not found")
		w.Hangup(sse.id, sse.stream)
		w.want("after hanging up", sse.deliver(listTools), "Unknown sessionId")
	})
}
