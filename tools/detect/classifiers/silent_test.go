package classifiers

import (
	"slices"
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

func TestAnErrorInAResultCountsUnlessSomethingMakesUpForIt(t *testing.T) {
	start := root("Fly me to Oslo.", "Have a good trip!")
	broken := tool("search_flights", `{"to":"OSL"}`, `{"error":"upstream timeout"}`)
	expect(t, "tool_error", true, start, broken)
	expect(t, "tool_error", true, start, tool("search_flights", `{"to":"BGO"}`, "[]"), broken)
	expect(t, "tool_error", true, start, broken, tool("search_hotels", `{"city":"Oslo"}`, "3 hotels"))
	expect(t, "tool_error", true, start, broken, tool("send_email", `{"to":"OSL"}`, "sent"))
	expect(t, "tool_error", false, start, broken, tool("search_flights", `{"to":"OSL"}`, "2 flights"))
	expect(t, "tool_error", false, start, broken, tool("backup_search", "{}", "2 flights"))
	expect(t, "tool_error", false, start, broken, tool("kayak", `{"destination":"OSL"}`, "2 flights"))
	expect(t, "tool_error", false, start, broken.failing("timeout"))

	if got := classify("tool_error", run(start, broken), everySpan); got.Span != 1 || got.Tool != "search_flights" || got.Excerpt != "upstream timeout" {
		t.Errorf("got %+v, want the tool's span, name and error", got)
	}
}

func TestFindingsOfOneFailureNameTheSameTool(t *testing.T) {
	broken := tool("issue_refund", "{}", `{"error":"card expired"}`)
	for slug, answer := range map[string]string{
		"hallucination": "Your refund has been processed.", "task_failure": "I was unable to refund it.", "tool_loop": "Hm.", "tool_error": "Hm.",
	} {
		if got := classify(slug, run(root("Refund me.", answer), broken, broken, broken, tool("get_time", "{}", "noon")), everySpan); got.Tool != "issue_refund" {
			t.Errorf("%s: %+v", slug, got)
		}
	}
}

func TestAFailureIsCuredByARetryInARunThatAnswers(t *testing.T) {
	start, worked := root("Pay.", "Paid."), tool("charge", "{}", "ok")
	failed, overloaded := tool("charge", "{}", "").failing("timeout"), llm("Pay.", "").failing("overloaded")
	for name, c := range map[string]struct {
		steps []step
		want  bool
	}{
		"a retry":            {[]step{start, failed, failed, worked}, true},
		"a model's retry":    {[]step{start, overloaded, llm("Pay.", "Paid.")}, true},
		"no retry":           {[]step{start, failed, llm("Pay.", "Paid.")}, false},
		"a failed retry":     {[]step{start, failed, tool("charge", "{}", `{"ok":false}`)}, false},
		"a run that fails":   {[]step{start.failing("crashed"), failed, worked}, false},
		"only the next step": {[]step{start, failed, tool("send_receipt", "{}", "sent")}, false},
	} {
		if got := Cured(run(c.steps...), 1); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestFinishReasonsThatMeanCutOffOrFiltered(t *testing.T) {
	for response, want := range map[string]string{
		`{"choices":[{"finish_reason":"length"}]}`:                                    "length",
		`{"stop_reason":"max_tokens"}`:                                                "length",
		`{"candidates":[{"finishReason":"MAX_TOKENS"}]}`:                              "length",
		`{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`: "length",
		`{"finishReason":"content-filter"}`:                                           "content_filter",
		`{"finish_reason":"FinishReason.SAFETY"}`:                                     "content_filter",
		`{"stopReason":"guardrail_intervened"}`:                                       "content_filter",
		`{"choices":[{"finish_reason":"stop"}]}`:                                      "",
		`{"stop_reason":"tool_use"}`:                                                  "",
	} {
		if got := classify("truncated_output", run(root("Write.", ""), llm("Write.", response)), everySpan); got.Kind != want {
			t.Errorf("%s: got %+v, want the kind %q", response, got, want)
		}
	}
	cut := llm("Write.", `{"stop_reason":"max_tokens"}`)
	expect(t, "truncated_output", false, root("Write.", ""), cut, llm("Write.", `{"stop_reason":"end_turn"}`))
	expect(t, "truncated_output", true, root("Write.", ""), cut, llm("Give it a title.", `{"stop_reason":"end_turn"}`))
}

func TestAnAnswerThatEndsOnAPromiseIsIncomplete(t *testing.T) {
	expectAnswers(t, "incomplete_answer", nil, map[string]bool{
		"Let me look that up.": true, "Sure. I'll check your balance now:": true, "One moment, please.": true,
		"I need to see your bookings. Let me fetch them.": true,

		"Let me check. It ships on Monday.": false, "Let me know if that helps.": false, "Which order is it? I'll check.": false,
		"I'll look again tomorrow.": false, "Let me transfer you to a colleague.": false, "Once you confirm, I'll book it for you.": false,
	})
}

func TestAnEmptyAnswerIsNotAnUnrecordedOne(t *testing.T) {
	expect(t, "incomplete_answer", true, root("Hi", ""), llm("Hi", ""))
	expect(t, "incomplete_answer", true, root("Hi", ""), llm("Hi", `{"role":"assistant","content":" "}`))
	expect(t, "incomplete_answer", false, root("Hi", "Hello."), llm("Hi", ""))

	unrecorded := run(root("Hi", ""), llm("Hi", ""))
	for i := range unrecorded.Spans {
		span := &unrecorded.Spans[i]
		span.Attrs = slices.DeleteFunc(span.Attrs, func(attr trace.Attr) bool { return attr.Key == "output.value" })
	}
	if got := classify("incomplete_answer", unrecorded, everySpan); got.Score > 0 {
		t.Errorf("with no output recorded: %+v", got)
	}
}

func TestARunThatStopsEarlyIsIncompleteUnlessItWaits(t *testing.T) {
	const request = `{"role":"assistant","tool_calls":[{"type":"function","function":{"name":"page","arguments":"{}"}}]}`
	start, answer := root("Go", ""), llm("Go", "That is all.")
	failed := tool("get_order", "{}", "").failing("connection reset")
	expect(t, "incomplete_answer", true, start, failed, answer)
	expect(t, "incomplete_answer", false, start, failed, tool("get_order", "{}", "found"), answer)
	expect(t, "incomplete_answer", false, start, failed.failing("order not found"), answer)
	expect(t, "incomplete_answer", false, start, llm("Go", request), failed.failing("GraphInterrupt: approve?"))
	expect(t, "incomplete_answer", false, start, llm("Go", request))
	expect(t, "incomplete_answer", true, root("Go", "<tool_call>page</tool_call>"), llm("Go", "<tool_call>page</tool_call>"))

	long := []step{start}
	for page := range minStepLimit {
		long = append(long, tool("page", string(rune('a'+page)), "more"), llm("Go", request))
	}
	expect(t, "incomplete_answer", true, long...)
}

func TestAnAmountIsSupportedInAnyNotation(t *testing.T) {
	for source, answers := range map[string][]string{
		"It costs $50 million.":       {"$50 million", "$50M", "$50,000,000", "$0.05bn", "€50 000 000", "$50-million"},
		`{"cost":5e7}`:                {"$50 million", "USD 50mn"},
		`{"cost":49980000}`:           {"$50 million", "$50-60 million or $50M"},
		`{"cost_millions":50}`:        {"$50 million"},
		"fifty million dollars":       {"$50 million"},
		"two hundred and five":        {"$205"},
		"CHF 1'250":                   {"CHF 1,250", "1 250 €"},
		"1\u202f250,50 €":             {"€1,250.50"},
		"2.5 crore, or 1.2 trillion":  {"₹2,50,00,000", "$1,200 billion"},
		`{"price":18,"item":"shirt"}`: {"an $18 T-shirt"},
	} {
		for _, answer := range answers {
			expect(t, "hallucination", false, root("Cost?", "It is "+answer+"."), tool("get_cost", "{}", source))
		}
	}
	expect(t, "hallucination", true, root("Cost?", "It is $70 million."), tool("get_cost", "{}", "It costs $50 million."))
	expect(t, "hallucination", true, root("Cost?", "It is $50 billion."), tool("get_cost", "{}", "It costs $50 million."))
}

func TestFindingNothingIsNoTaskFailureUnlessAToolFailed(t *testing.T) {
	expectAnswers(t, "task_failure", []step{tool("get_order", "{}", `{"found":false}`)}, map[string]bool{
		"I couldn't find that order.": false, "Sorry, I was unable to locate an account with that address.": false,
		"I couldn't find a way to cancel it.": true, "I couldn't find the order. I give up.": true,
	})
	expect(t, "task_failure", true, root("Where is it?", "I couldn't find that order."), tool("get_order", "{}", "").failing("timeout"))
}
