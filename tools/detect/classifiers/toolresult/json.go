package toolresult

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// errorInValue returns the error in a JSON value, at any depth. named means that the value is under a key that
// names a thing, such as "job", and not under one that merely wraps it, such as "data".
func (c call) errorInValue(value gjson.Result, depth int, named bool) string {
	switch {
	case depth > maxDepth:
		return ""
	case value.Type == gjson.String:
		return c.errorIn(value.Str, depth+1)
	case value.IsObject():
		return c.errorInObject(value, depth, named)
	case value.IsArray() && !named:
		return c.errorInList(value, depth)
	}
	return ""
}

// errorInList returns the error in a short list. Several items are data, unless they are the
// outcomes of a batch of writes or the parts of one message, as MCP's content is.
func (c call) errorInList(list gjson.Result, depth int) string {
	const maxItems = 16
	var items []gjson.Result
	for _, item := range list.ForEach {
		items = append(items, item)
		isData := len(items) > 1 && !c.name.writes() && item.Get("type").Str != "text"
		if isData || len(items) > maxItems {
			return ""
		}
	}
	for _, item := range items {
		if message := c.errorInValue(item, depth+1, false); message != "" {
			return message
		}
	}
	return ""
}

// object is what the members of a JSON object say about the outcome of a call.
type object struct {
	failure   string // A member that says outright that the call failed, such as "ok": false.
	errors    string // The text of an error or errors member.
	message   string
	code      string // A code member in the range of HTTP's errors.
	status    string // A status in words, in lower case.
	succeeded bool   // A member says outright that the call worked, or gives a verdict.
	hasID     bool
	hasData   bool // It has a member that is not about the outcome.
	isEntry   bool // It has a title, a time of creation or a log level, as documents and log entries do.
	isReply   bool // Its id is that of the call.
	children  []child
}

// child is a member that may hold an error of its own.
type child struct {
	value gjson.Result
	named bool
}

var (
	// callStatuses say that a call did not get through.
	callStatuses = newWordSet("timeout timed_out unauthorized unauthenticated forbidden rate_limited throttled service_unavailable " +
		"resource_exhausted deadline_exceeded permission_denied request_denied invalid_argument invalid_request over_query_limit")
	// failedStatuses and refusedStatuses may also be the state of what a tool looked up.
	failedStatuses  = newWordSet("failed failure fail")
	refusedStatuses = newWordSet("declined denied rejected unavailable")
	// statusWords name tools that report the state of something else.
	statusWords = newWordSet("status state poll track check health")
)

// hasFailedStatus reports whether an object's status in words means that the call failed.
func (c call) hasFailedStatus(o *object) bool {
	switch {
	case o.status == "":
		return false
	case o.status == "error" || strings.HasSuffix(o.status, "_error") && o.status != "no_error":
		return true
	case !c.name.Reads():
		return callStatuses[o.status] || failedStatuses[o.status] || refusedStatuses[o.status]
	}
	return !c.name.has(statusWords) && (callStatuses[o.status] || failedStatuses[o.status] && !o.hasData)
}

func (c call) errorInObject(value gjson.Result, depth int, named bool) string {
	var o object
	for key, member := range value.ForEach {
		c.readMember(&o, normalizeKey(key.Str), member)
	}
	writes := c.name.writes()
	// A record's status and error are its own, and not those of the call that fetched it.
	isRecord := !writes && !o.isReply && (o.isEntry && (o.hasID || o.failure == "") || o.status != "" && o.status != "error" && (o.hasID || named))
	described := cmp.Or(o.errors, o.message)
	switch {
	case isRecord:
		return ""
	case o.failure != "" && (!named || writes || described != ""):
		return cmp.Or(described, c.errorInChildren(&o, depth), o.failure)
	case o.errors != "" && !o.succeeded:
		return o.errors
	case o.code != "" && o.message != "" && !o.hasID:
		return o.message
	case c.hasFailedStatus(&o):
		return cmp.Or(described, value.Raw)
	}
	return c.errorInChildren(&o, depth)
}

func (c call) errorInChildren(o *object, depth int) string {
	for _, child := range o.children {
		if message := c.errorInValue(child.value, depth+1, child.named); message != "" {
			return message
		}
	}
	return ""
}

// readMember adds what one member says to an object. The key has passed through normalizeKey.
func (c call) readMember(o *object, key string, value gjson.Result) {
	failIf := func(failed bool) {
		if failed {
			o.failure = key + ": " + value.Raw
		}
	}
	switch key {
	case "iserror", "haserror", "failed":
		failIf(value.Type == gjson.True)
	case "ok", "success", "successful", "succeeded", "issuccess":
		failIf(value.Type == gjson.False)
		o.succeeded = o.succeeded || value.Type == gjson.True
	case "valid", "isvalid", "passed", "found", "exists":
		o.succeeded = true
	case "error", "err", "errormessage", "errormsg", "errorcode", "errcode", "errortype", "errordescription", "exception", "traceback", "fault":
		failIf(value.Type == gjson.True)
		o.errors = cmp.Or(describeError(value), o.errors)
	case "errors", "usererrors":
		if value.Type != gjson.Number && !c.name.has(diagnosticWords) {
			o.errors = cmp.Or(o.errors, describeError(value))
		}
	case "status", "statuscode", "httpstatus", "httpstatuscode", "httpcode", "responsecode", "state", "outcome", "conclusion":
		failIf(key != "state" && isHTTPError(value))
		if value.Type == gjson.String && value.Int() == 0 {
			o.status = strings.ToLower(value.Str)
		} else if value.IsObject() {
			o.children = append(o.children, child{value, false})
		}
	case "type":
		failIf(value.Str == "error" || value.Str == "error-text" || value.Str == "error-json")
	case "code":
		if isHTTPError(value) {
			o.code = value.Raw
		}
	case "exitcode", "returncode", "exitstatus":
		failIf(c.isFailingExit(value.Int()))
	case "message", "msg", "detail", "reason", "stderr":
		o.message = cmp.Or(o.message, value.Str)
		if key != "stderr" && key != "reason" {
			o.children = append(o.children, child{value, false})
		}
	case "data", "body", "result", "results", "response", "output", "content", "text", "value", "payload", "kwargs", "structuredcontent", "json":
		o.children = append(o.children, child{value, false})
	case "jsonrpc", "toolcallid", "tooluseid":
		o.isReply = true
	case "title", "subject", "level", "severity", "created", "createdat", "startedat", "finishedat", "author":
		o.isEntry = true
	case "requestid", "traceid", "correlationid":
	default:
		o.hasData = true
		o.hasID = o.hasID || strings.HasSuffix(key, "id") || key == "name" || key == "number" || c.isArgument(value)
		if value.IsObject() {
			o.children = append(o.children, child{value, true})
		}
	}
}

// isArgument reports whether a value repeats one of the call's arguments, and so identifies what
// was asked for.
func (c call) isArgument(value gjson.Result) bool {
	const longestID, longestArguments = 64, 512
	return value.Type >= gjson.Number && value.Type <= gjson.String && len(value.Raw) > 2 && len(value.Raw) <= longestID &&
		len(c.arguments) <= longestArguments && strings.Contains(c.arguments, value.Raw)
}

// normalizeKey spells status_code, statusCode and Status-Code alike.
func normalizeKey(key string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_' || r == '-':
			return -1
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		}
		return r
	}, key)
}

// noErrorWords are what tools put in an error member when there is none.
var noErrorWords = newWordSet("none null nil false 0 ok success n/a - no no_error noerror")

// describeError returns the text of an error member's value, or "" if it says that there is none.
func describeError(value gjson.Result) string {
	if value.IsArray() {
		value = value.Get("0")
	}
	switch {
	case value.IsObject():
		if code := value.Get("code"); code.Raw == "0" || code.Raw == "200" {
			return ""
		}
		for _, member := range value.ForEach {
			if member.Str != "" || member.Num != 0 || member.Type == gjson.JSON && len(member.Raw) > len("{}") {
				return cmp.Or(value.Get("message").Str, value.Raw)
			}
		}
	case !noErrorWords[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(value.Str)), " ", "_")]:
		return strings.TrimSpace(value.Str)
	}
	return ""
}

// isHTTPError reports whether a value is a status from 400 to 599, as a number or as a text such
// as "503 Service Unavailable".
func isHTTPError(value gjson.Result) bool {
	if value.Type == gjson.String {
		number, _, _ := strings.Cut(value.Str, " ")
		value = gjson.Parse(number)
	}
	return value.Num >= 400 && value.Num < 600
}

// isFailingExit reports whether an exit code means failure. For programs that search or compare,
// 1 is an answer.
func (c call) isFailingExit(code int64) bool {
	return code != 0 && (code != 1 || !containsAny(c.arguments, "grep ", "rg ", "diff ", "cmp ", "which ", "test -"))
}
