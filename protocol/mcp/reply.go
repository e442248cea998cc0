package mcp

import (
	"fmt"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	capabilities = `"capabilities":{"tools":{"listChanged":false},"prompts":{"listChanged":false}}`
	cacheHints   = `,"ttlMs":60000,"cacheScope":"private"`
)

// Server is the name, version and instructions that a server sends to its clients.
type Server struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
	// Instructions tell a model how to use the tools.
	Instructions string `json:"-"`
}

// Dialect encodes replies for one family of protocol revisions: the classic ones, which
// have sessions, or the stateless one. Its Append methods append a whole JSON-RPC reply
// to dst. All that is constant is serialised once. It is safe for concurrent use.
type Dialect struct {
	// fixed holds, by method, the members of each result that never changes.
	fixed map[string]string
	// initializeMembers is the members that follow the version in reply to initialize.
	initializeMembers string
	// listSuffix is appended after a list, and resultSuffix after the members of every result.
	listSuffix, resultSuffix string
}

// ClassicDialect returns the dialect of the revisions with sessions.
func ClassicDialect(server Server) *Dialect {
	return &Dialect{
		fixed:             withEmptyLists("", map[string]string{"ping": "", "logging/setLevel": "", Initialized: ""}),
		initializeMembers: fmt.Sprintf(`,%s,"serverInfo":%s,"instructions":%s`, capabilities, encode(server), encode(server.Instructions)),
		resultSuffix:      "}}",
	}
}

// StatelessDialect returns the dialect of the stateless revision.
func StatelessDialect(server Server) *Dialect {
	discovery := fmt.Sprintf(`"supportedVersions":%s,%s,"instructions":%s`, encode(Revisions), capabilities, encode(server.Instructions))
	return &Dialect{
		fixed:        withEmptyLists(cacheHints, map[string]string{Discover: discovery + cacheHints}),
		listSuffix:   cacheHints,
		resultSuffix: fmt.Sprintf(`,"resultType":"complete","_meta":{%q:%s}}}`, metaServerInfo, encode(server)),
	}
}

// withEmptyLists adds the lists of features that the server lacks, because some
// clients ask regardless and abort on an error.
func withEmptyLists(cacheable string, fixed map[string]string) map[string]string {
	fixed["resources/list"] = `"resources":[]` + cacheable
	fixed["resources/templates/list"] = `"resourceTemplates":[]` + cacheable
	return fixed
}

// AppendFixed answers a method whose result never changes. Any other method is
// unknown, and gets an error.
func (d *Dialect) AppendFixed(dst []byte, id ID, method string) (reply []byte, known bool) {
	members, known := d.fixed[method]
	if !known {
		return AppendError(dst, id, Errorf(MethodNotFound, "Method not found: %.100q.", method)), false
	}
	return append(append(openResult(dst, id), members...), d.resultSuffix...), true
}

// AppendInitialize answers initialize, which only the classic dialect has.
func (d *Dialect) AppendInitialize(dst []byte, id ID, revision Revision) []byte {
	dst = wire.AppendString(append(openResult(dst, id), `"protocolVersion":`...), revision)
	return append(append(dst, d.initializeMembers...), d.resultSuffix...)
}

// AppendTools answers tools/list with a serialised array of tools.
func (d *Dialect) AppendTools(dst []byte, id ID, tools []byte) []byte {
	dst = append(append(openResult(dst, id), `"tools":`...), tools...)
	return append(append(dst, d.listSuffix...), d.resultSuffix...)
}

// AppendText answers tools/call with one block of text.
func (d *Dialect) AppendText(dst []byte, id ID, text []byte) []byte {
	return append(appendContent(dst, id, text), d.resultSuffix...)
}

// AppendFailure answers tools/call with a tool error.
func (d *Dialect) AppendFailure(dst []byte, id ID, failure *fault.Error) []byte {
	dst = append(appendContent(dst, id, encodeToolError(failure)), `,"isError":true`...)
	return append(dst, d.resultSuffix...)
}

func appendContent(dst []byte, id ID, text []byte) []byte {
	dst = append(openResult(dst, id), `"content":[{"type":"text","text":`...)
	return append(wire.AppendString(dst, text), "}]"...)
}

// openResult appends a reply up to the opening brace of its result.
func openResult(dst []byte, id ID) []byte { return append(appendID(dst, id), `,"result":{`...) }

// appendID appends a reply up to and including its id.
func appendID(dst []byte, id ID) []byte {
	return append(append(dst, `{"jsonrpc":"2.0","id":`...), id...)
}
