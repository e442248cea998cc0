package embedding_test

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/llm/embedding"
	"github.com/callboard/callboard/tools/toolstest"
)

type span = toolstest.Span

func textOf(root span) string {
	records := toolstest.Trace(root)
	return embedding.TextOf(trace.Assemble(records[0].TraceID, records, nil))
}

func TestTextOfKeepsWhatTellsTracesApart(t *testing.T) {
	chat := `{"messages":[{"role":"system","content":"RULES"},{"role":"user","content":"Hi there"},{"role":"assistant","content":"Hello"},{"role":"user","content":"Any rain?"}]}`
	for want, root := range map[string]span{
		"Any rain?\nHi there\nNo":         {Input: chat, Output: `{"choices":[{"message":{"role":"assistant","content":"No"}}]}`},
		"t-1\nAny rain?\nHi there\nNo":    {Input: `{"thread":"t-1"}`, Output: "No", Children: []span{{Kind: trace.LLM, Input: chat}}},
		"Café open?\nYes":                 {Input: `{"system_prompt":"RULES","args":[7,{"q":"Caf\u00e9 open?"}]}`, Output: `"Yes"`},
		"Any snow?\nNo":                   {Input: "System: RULES\nHuman: Any snow?", Output: "No"},
		"[urgent] Help\nOK":               {Input: "[urgent] Help", Output: "OK"},
		"Pay it\ndeclined\nSorry":         {Input: "Pay it", Output: "Sorry", Error: "declined", Children: []span{{Error: "declined"}}},
		"Look it up\nget_weather\nOslo":   {Input: "Look it up", Children: []span{{Name: "get_weather", Kind: trace.Tool, Input: `{"city":"Oslo"}`}}},
		"nightly_sync\nfetchInvoices\nai": {Name: "nightly_sync", Children: []span{{Name: "fetchInvoices", At: 1}, {Name: "ai", At: 2, Kind: trace.LLM, Input: `[{"role":"system","content":"RULES"}]`}}},
	} {
		if got := textOf(root); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALongTextLeavesRoomForTheRest(t *testing.T) {
	filler := strings.Repeat(" lorem ipsum ", 100_000)
	got := textOf(span{Input: "Read this." + filler + "Who signed?", Error: "Traceback" + filler + "KeyError", Output: "Ada did." + filler})
	for _, want := range []string{"Read this.", "Who signed?", "KeyError", "Ada did."} {
		if !strings.Contains(got, want) || len(got) > 2<<10 {
			t.Errorf("want %q and at most 2 KiB, got %d bytes: %.3000q", want, len(got), got)
		}
	}
}
