package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/mcp"
)

func code(err *mcp.Error) int {
	if err == nil {
		return 0
	}
	return err.Code
}

func TestParseAcceptsOnlyJSONRPCWithinTheLimits(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	with := func(params string) string { return `{"jsonrpc":"2.0","id":1,"method":"ping","params":` + params + "}" }
	nested := func(levels int) string { return with(strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1)) }
	batch := func(size int) string { return "[" + strings.Repeat(ping+",", size-1) + ping + "]" }
	for want, bodies := range map[int][]string{
		0: {
			ping, " \n" + ping, "\ufeff" + ping, with("null"), nested(256), batch(50),
			with(`{"text":"` + strings.Repeat("[", 999) + `"}`), `{"jsonrpc":"2.0","id":null,"error":{}}`,
		},
		mcp.ParseError: {"", "{", ping + ping, "nope"},
		mcp.InvalidRequest: {
			"42", `"2.0"`, "[]", "{}", with("7"), nested(257), batch(51), strings.Repeat("[", mcp.MaxBytes),
			`{"jsonrpc":"2.0","id":null,"method":"ping"}`, `{"jsonrpc":2.0,"method":"ping"}`, `{"jsonrpc":"2.0","id":1,"method":7}`,
		},
	} {
		for _, body := range bodies {
			if _, _, err := mcp.Parse([]byte(body)); code(err) != want {
				t.Errorf("%.80s: got %v, want code %d", body, err, want)
			}
		}
	}
}

func TestIDsAreEchoedByteForByte(t *testing.T) {
	for _, id := range []string{"0", "-1", "1.50", `""`, `"\u00e9<"`, "18446744073709551615"} {
		message, _, _ := mcp.Parse(fmt.Appendf(nil, `{"method":"ping","id": %s ,"jsonrpc":"2.0"}`, id))
		reply, _ := mcp.ClassicDialect(mcp.Server{}).AppendFixed(nil, message.ID, message.Method)
		if want := `{"jsonrpc":"2.0","id":` + id + `,"result":{}}`; string(reply) != want {
			t.Errorf("got %s, want %s", reply, want)
		}
	}
}

func TestStatelessChecksComeInOrder(t *testing.T) {
	const now, later, capable = "2026-07-28", "2099-01-01", `,"io.modelcontextprotocol/clientCapabilities":{}`
	for _, test := range []struct {
		version, more string
		headers       mcp.Headers
		want          int
	}{
		{now, "", mcp.Headers{}, mcp.InvalidParams},
		{later, capable, mcp.Headers{Version: now}, mcp.HeaderMismatch},
		{later, capable, mcp.Headers{Version: later}, mcp.UnsupportedRevision},
		{now, capable, mcp.Headers{Version: now, Name: "whoami"}, mcp.HeaderMismatch},
		{now, capable, mcp.Headers{Version: now, Method: mcp.CallTool, Name: "ping"}, mcp.HeaderMismatch},
		{now, capable, mcp.Headers{Version: now, Method: mcp.CallTool, Name: " whoami "}, 0},
		{now, capable, mcp.Headers{Version: now, Method: mcp.CallTool, Name: "=?base64?d2hvYW1p?="}, 0},
	} {
		message, _, _ := mcp.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call",
			"params":{"name":"whoami","_meta":{"io.modelcontextprotocol/protocolVersion":%q%s}}}`, test.version, test.more))
		if err := message.CheckStateless(test.headers); code(err) != test.want || !message.IsStateless(test.headers) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

// FuzzRepliesAreOneLineOfJSON also holds Parse to the standard library's idea of JSON.
func FuzzRepliesAreOneLineOfJSON(f *testing.F) {
	for _, method := range []string{mcp.Discover, "resources/list", "ping", `a\n\"`} {
		f.Add(fmt.Appendf(nil, "{\"jsonrpc\":\"2.0\",\n\"id\":\"\\n\",\"method\":\"%s\"}", method))
	}
	server := mcp.Server{Name: "n", Instructions: "a\nb"}
	dialects := []*mcp.Dialect{mcp.ClassicDialect(server), mcp.StatelessDialect(server)}
	f.Fuzz(func(t *testing.T, body []byte) {
		message, _, err := mcp.Parse(body)
		if code(err) == mcp.ParseError && json.Valid(body) {
			t.Errorf("refused %q", body)
		}
		if !message.IsRequest() {
			return
		}
		for _, d := range dialects {
			fixed, _ := d.AppendFixed(nil, message.ID, message.Method)
			for _, reply := range [][]byte{
				fixed, d.AppendText(nil, message.ID, body), d.AppendTools(nil, message.ID, []byte("[]")),
				d.AppendPrompts(nil, message.ID, nil), d.AppendPrompt(nil, message.ID, message.Name, string(body)),
				d.AppendInitialize(nil, message.ID, mcp.Negotiate(message.Requested)),
				d.AppendFailure(nil, message.ID, fault.Invalid("%s", body)),
			} {
				if !json.Valid(reply) || strings.Contains(string(reply), "\n") {
					t.Errorf("replied %q", reply)
				}
			}
		}
	})
}

func TestAToolErrorShowsItsReasonOnlyForALimit(t *testing.T) {
	limited := &fault.Error{Code: fault.RateLimited, Message: "Wait", Reason: "MCP_TOO_MANY_IN_FLIGHT", RetryAfter: 1500 * time.Millisecond}
	for failure, want := range map[*fault.Error]string{
		limited:                   `{"error":"Wait","errorCode":"rate_limited","code":"MCP_TOO_MANY_IN_FLIGHT","retryAfterSeconds":2}`,
		fault.Oversize("Too big"): `{"error":"Too big","errorCode":"invalid_argument"}`,
	} {
		reply := mcp.ClassicDialect(mcp.Server{}).AppendFailure(nil, "1", failure)
		if got := gjson.GetBytes(reply, "result.content.0.text").Str; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
