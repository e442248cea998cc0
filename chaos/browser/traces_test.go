//go:build browser

package browser_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/callboard/callboard/chaos/client"
)

func TestFiltersAreShownKeptAndInclusive(t *testing.T) {
	p := newProject(t, "filters")
	logRuns(t, p, 27, run{workflow: "refunds", age: 10 * day})
	failed := logRuns(t, p, 2, run{workflow: "refunds", failed: true})
	b := signedIn(t, p.Key, base(p)+"/traces?has_error=false")
	search := func(want string) {
		t.Helper()
		b.load(200, click(".search .primary"))
		equal(t, b.eval("location.search"), b.text("#total"), want)
	}
	b.holds("[name=has_error]", "false")
	search("27 traces")
	b.load(200, click("[rel=next]"))
	b.shows(".pager", "26 to 27 of 27")
	b.load(200, click("[rel=prev]"))

	read(b, chromedp.Focus(css("[name=workflow_name]")))
	b.await("$('[name=workflow_name]').list?.options[0]?.value === 'refunds'")
	b.fill("[name=has_error]", "")
	b.fill("[name=workflow_name]", "refunds ")
	search("29 traces")
	b.fill("[name=date_to]", time.Now().Add(-10*day-time.Minute).UTC().Format(time.DateOnly))
	search("27 traces")
	b.fill("[name=date_to]", "")
	b.fill("[name=period]", "7d")
	search("2 traces")

	b.load(200, visit(base(p)+"/traces/"+failed))
	b.load(200, click(".heading a.tag"))
	b.holds("[name=detection_name]", "execution_failed")
	search("2 traces")
}

func TestATraceShowsExactNumbersAndPlainCharactersAndCanBeCompared(t *testing.T) {
	p := newProject(t, "texts")
	good := logRuns(t, p, 1, run{workflow: "refunds", input: "Where are my refunds?"})
	attributes := client.Params{"order": int64(9007199254740993), "output": `{"state":"\u7533\u8bf7","id":9223372036854775807}`}
	bad := logRuns(t, p, 1, run{workflow: "refunds", input: `{"q":"\u7533"}`, failed: true, attributes: attributes})
	b := signedIn(t, p.Key, base(p)+"/traces/"+bad)
	b.shows("#span", "9007199254740993", "9223372036854775807", "申请")
	b.lacks("main", `\u7533`)
	b.load(200, click("[href*=compare]"))
	b.shows("main", good[:8], "They first differ at chat, in its status")

	b.load(200, visit(base(p)+"/traces"))
	b.lacks("main", `\u7533`)
	b.eval("$$('[name=trace]').forEach(box => box.click())")
	b.load(200, click(".compare button"))
	b.shows("main", good[:8], bad[:8])

	b.load(200, visit(base(p)+"/traces?query=where+refund"))
	b.shows("tbody mark", "Where")
	b.load(200, click("tbody a"))
	equal(t, "the marks", b.eval("$$('#span .chat mark').map(e => e.textContent)"), "Where,refunds")
}

// Some frameworks record the conversation on the root, or on a span around the model call.
func TestATraceOpensOnItsConversation(t *testing.T) {
	p := newProject(t, "frameworks")
	start := time.Now().Add(-time.Minute)
	span := func(name, parent string, later time.Duration, attributes client.Params) client.Params {
		return client.Params{"name": name, "span_id": name, "parent_span_id": parent, "kind": "LLM", "start_time": start.Add(later), "attributes": attributes}
	}
	chat := client.Params{"input": `[{"role":"user","content":"Is it raining?"}]`, "output": "It is dry."}
	b := signedIn(t, p.Key, "/")
	for _, spans := range [][]any{
		{span("call_llm", "", 0, chat), span("generate_content", "call_llm", time.Second, client.Params{"model": "gemini"})},
		{span("turn", "", 0, client.Params{"input": `{"content":"role"}`, "output": "It is dry."})},
		{span("chat.start", "", 0, client.Params{"input": chat["input"]}), span("chat.finish", "", time.Second, nil)},
	} {
		id := call(t, p.Key, "log_trace", client.Params{"workflow_name": "weather", "input": "Is it raining?", "output": "It is dry.", "spans": spans}).Get("trace_id").Str
		b.load(200, visit(base(p)+"/traces/"+id))
		b.shows("#span .chat", "Is it raining?", "It is dry.")
	}
}

func TestAConversationReadsAsAChatAndCanBeRated(t *testing.T) {
	p := newProject(t, "chats")
	const session = "../a b/c?"
	user := client.Params{"user.id": "ines"}
	logRuns(t, p, 1, run{workflow: "help", session: session, input: "Hello", output: "Hi there", age: time.Hour, attributes: user})
	logRuns(t, p, 1, run{workflow: "help", session: session, input: "Goodbye", output: "See you", attributes: user})
	b := signedIn(t, p.Key, base(p)+"/users")
	b.shows("tbody", "ines")
	b.load(200, click("tbody [href*=conversations]"))
	b.shows("tbody", session, "Goodbye")
	b.load(200, click("tbody a"))
	equal(t, "the chat", b.eval("$$('.chat .text').map(e => e.textContent)"), "Hello,Hi there,Goodbye,See you")
	for _, rating := range []css{"[value=bad]", "[value=good]", "[value=good]"} { // The repeat does not count.
		b.load(200, click(rating))
	}
	b.shows("article", "rating 0.5")
}
