package mcp

import (
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	metaPrefix       = "io.modelcontextprotocol/"
	metaVersion      = metaPrefix + "protocolVersion"
	metaCapabilities = metaPrefix + "clientCapabilities"
	metaServerInfo   = metaPrefix + "serverInfo"
)

// Headers are the HTTP headers that repeat parts of a message.
type Headers struct {
	Version string // MCP-Protocol-Version
	Method  string // Mcp-Method
	Name    string // Mcp-Name
}

// IsStateless reports whether the message claims to be of the stateless revision.
// CheckStateless tells whether it keeps that revision's rules.
func (m *Message) IsStateless(headers Headers) bool {
	if version, _ := m.readMeta(); version.Exists() || m.Method == Discover {
		return true
	}
	isDate := len(headers.Version) == len(Stateless) && headers.Version[0] <= '9'
	return isDate && Revision(headers.Version) >= Stateless && m.Method != Initialize
}

// CheckStateless returns the first rule of the stateless revision that a request
// breaks. It does not ask whether the method is known.
func (m *Message) CheckStateless(headers Headers) *Error {
	version, capabilities := m.readMeta()
	switch {
	case version.Str == "" || !capabilities.IsObject():
		return Errorf(InvalidParams, "params._meta needs %q and %q.", metaVersion, metaCapabilities)
	case headers.Version != version.Str:
		return Errorf(HeaderMismatch, "The MCP-Protocol-Version header must equal the version in params._meta.")
	case !Revision(version.Str).Supported():
		return Unsupported(version.Str)
	case strings.TrimSpace(headers.Method) != m.Method:
		return Errorf(HeaderMismatch, "The Mcp-Method header must equal the method.")
	case (m.Method == CallTool || m.Method == GetPrompt) && decodeHeader(headers.Name) != m.Name:
		return Errorf(HeaderMismatch, "The Mcp-Name header must equal params.name.")
	}
	return nil
}

// readMeta returns the protocol version and the client's capabilities from params._meta.
func (m *Message) readMeta() (version, capabilities gjson.Result) {
	if m.meta == "" {
		return version, capabilities
	}
	gjson.Parse(m.meta).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case metaVersion:
			version = value
		case metaCapabilities:
			capabilities = value
		}
		return true
	})
	return version, capabilities
}

// decodeHeader decodes a header value of the form =?base64?…?=, and returns any other as
// it is.
func decodeHeader(value string) string {
	value = strings.TrimSpace(value)
	encoded, opens := strings.CutPrefix(value, "=?base64?")
	encoded, closes := strings.CutSuffix(encoded, "?=")
	if opens && closes {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return string(decoded)
		}
	}
	return value
}
