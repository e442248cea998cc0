package mcp

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// The limits of one request body or WebSocket message.
const (
	MaxBytes = 4 << 20
	MaxBatch = 50
)

// The methods that a server treats specially.
const (
	Initialize  = "initialize"
	Initialized = "notifications/initialized"
	Cancelled   = "notifications/cancelled"
	Discover    = "server/discover"
	ListTools   = "tools/list"
	CallTool    = "tools/call"
	ListPrompts = "prompts/list"
	GetPrompt   = "prompts/get"
)

// ID is a request's id as the JSON text that the client sent. It is empty where
// there is none.
type ID string

// Message is a request, a notification (no ID) or a response (no Method). Its
// other fields come from params, and are empty where params lacks them.
type Message struct {
	ID     ID
	Method string
	// Invalid is set on a member of a batch that is not a JSON-RPC message.
	Invalid *Error

	Name      string // name, of a tool or a prompt
	Arguments string // arguments, as JSON text
	Requested string // protocolVersion
	Target    ID     // requestId
	meta      string // _meta, as JSON text
}

// IsRequest reports whether the message must be answered.
func (m *Message) IsRequest() bool { return m.ID != "" && m.Method != "" }

// Parse reads a body that holds one message, or else a batch, which is never
// empty. Both refer to a copy of the body. With an error, single has the ID to
// answer with, if one could be read.
func Parse(body []byte) (single Message, batch []Message, err *Error) {
	text := strings.TrimPrefix(string(body), "\ufeff")
	if wire.TooDeep(text) { // First, because validation recurses once for each level.
		return single, nil, Errorf(InvalidRequest, "The JSON is nested more than %d levels deep.", wire.MaxDepth)
	}
	if !gjson.Valid(text) {
		return single, nil, Errorf(ParseError, "The body is not valid JSON.")
	}
	root := gjson.Parse(text)
	if !root.IsArray() {
		single = parseMessage(root)
		return single, nil, single.Invalid
	}
	root.ForEach(func(_, member gjson.Result) bool {
		batch = append(batch, parseMessage(member))
		return len(batch) <= MaxBatch
	})
	if len(batch) == 0 || len(batch) > MaxBatch {
		return single, nil, Errorf(InvalidRequest, "A batch holds from 1 to %d messages.", MaxBatch)
	}
	return single, batch, nil
}

// parseMessage reads one JSON-RPC message, and sets Invalid if it is malformed.
func parseMessage(object gjson.Result) (m Message) {
	var version, id, method, params gjson.Result
	isResponse := false
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "jsonrpc":
			version = value
		case "id":
			id = value
		case "method":
			method = value
		case "params":
			params = value
		case "result", "error":
			isResponse = true
		}
		return true
	})
	if id.Type == gjson.String || id.Type == gjson.Number {
		m.ID = ID(id.Raw)
	}
	switch {
	case version.Str != "2.0":
		m.Invalid = Errorf(InvalidRequest, `A message is an object with "jsonrpc": "2.0".`)
	case isResponse && !method.Exists():
	case method.Str == "":
		m.Invalid = Errorf(InvalidRequest, `A request needs a "method", as a string.`)
	case id.Exists() && m.ID == "":
		m.Invalid = Errorf(InvalidRequest, `The "id" of a request is a string or a number.`)
	case params.Type != gjson.Null && params.Type != gjson.JSON:
		m.Invalid = Errorf(InvalidRequest, `The "params" of a request is an object.`)
	default:
		m.Method = method.Str
		m.readParams(params)
	}
	return m
}

func (m *Message) readParams(params gjson.Result) {
	params.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "name":
			m.Name = value.Str
		case "arguments":
			if value.Type != gjson.Null {
				m.Arguments = value.Raw
			}
		case "protocolVersion":
			m.Requested = value.Str
		case "requestId":
			m.Target = ID(value.Raw)
		case "_meta":
			m.meta = value.Raw
		}
		return true
	})
}
