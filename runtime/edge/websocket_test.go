package edge

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"testing"

	"github.com/coder/websocket"

	"github.com/callboard/callboard/protocol/mcp"
)

func TestARefusalOnAWebSocketAnswersEachRequestAndNoNotification(t *testing.T) {
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	request := func(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"method":"ping"}` }
	refused := func(id string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"error":{"code":-32000,"message":"No","data":{"status":503,"retryAfterSeconds":1}}}`
	}
	for body, want := range map[string]string{
		request("1"):             refused("1"),
		`{"jsonrpc":`:            refused("null"),
		notification:             "",
		"[" + notification + "]": "",
		"[" + request("1") + "," + notification + "," + request(`"b"`) + "]": "[" + refused("1") + "," + refused(`"b"`) + "]",
	} {
		if got := string(errorReplies([]byte(body), mcp.Refusal(http.StatusServiceUnavailable, "No", 1))); got != want {
			t.Errorf("%s got %s, want %s", body, got, want)
		}
	}
}

func TestAWebSocketClosesWhenARequestMayAlreadyBeAnswered(t *testing.T) {
	withClient(t, func(c *client) {
		dial := func(context.Context, string, string) (net.Conn, error) { return c.Conn, nil }
		ws, _, err := websocket.Dial(context.Background(), "ws://test/mcp/ws", &websocket.DialOptions{ //nolint:bodyclose // The library closes it.
			HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}},
			HTTPHeader: http.Header{"X-Api-Key": {fmt.Sprintf("cbk_%044d", 0)}},
		})
		if err != nil {
			c.Fatal(err)
		}
		if err := ws.Write(context.Background(), websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)); err != nil {
			c.Fatal(err)
		}
		if _, reply, err := ws.Read(context.Background()); websocket.CloseStatus(err) != websocket.StatusTryAgainLater {
			c.Errorf("got %q and %v, want the close code 1013", reply, err)
		}
		<-c.ended
	})
}
