package demo

import (
	"fmt"

	"github.com/callboard/callboard/protocol/trace"
)

type meeting struct{ title, excerpt, digest string }

var meetings = []meeting{
	{"spring catalog review",
		"Hana: The tent photos are late, so the catalog slips a week. Luis: Then let's lead with footwear. I'll redo the cover by Thursday.",
		"The catalog slips a week because the tent photos are late. It will lead with footwear, and Luis redoes the cover by Thursday."},
	{"warehouse stand-up",
		"Goran: The label printer at the second dock jams every morning. Ines: I'll order a replacement today and move returns to the first dock.",
		"The second dock's label printer keeps jamming. Ines orders a replacement today, and returns move to the first dock."},
	{"supplier call on recycled fabric",
		"Farah: The recycled nylon passed the abrasion test, but the dye lots vary. Chen: Ask for new swatches before we sign anything.",
		"The recycled nylon passed its abrasion test, though its color varies. Farah asks for new swatches before any contract is signed."},
	{"loyalty program planning",
		"Amara: Members want repairs more than discounts. Jonas: We could pilot free repairs in Portland. I'll draft a budget.",
		"Members prefer repairs to discounts. The team will pilot free repairs in Portland, and Jonas drafts the budget."},
}

// meetingDigest summarizes transcripts. One of its models hits a rate limit, and
// day-long meetings go to a large model that is slow and expensive.
func meetingDigest(r *traceBuilder) {
	r.entry, r.version, r.tags = codeAt("digest/worker.ts", "digestMeeting", 18), "5.2.0", []string{"batch"}
	m, transcriptTokens := pick(r, haiku, gpt4oMini), r.between(3000, 12000)
	switch {
	case r.every(4, 1):
		m = flash
	case r.every(10, 6):
		m, transcriptTokens = opus, r.between(75000, 110000)
	}
	a := r.agent(m, codeAt("digest/summarize.ts", "summarizeTranscript", 47), "Summarize the meeting in two sentences: what was decided, and who does what next.")
	a.extraPromptTokens = transcriptTokens

	held := pick(r, meetings...)
	r.addMessage("user", fmt.Sprintf("Write the digest of today's %s.", held.title))
	fetch := codeAt("digest/transcripts.ts", "fetchTranscript", 9)
	r.addSpan(spanSpec{
		kind: trace.MCPTool, name: fetch.Function, code: fetch, input: encode(object{"meeting": held.title}),
		output: held.excerpt, duration: r.millis(150, 1200), attrs: object{"tool.name": fetch.Function},
	})
	r.addMessage("tool", held.excerpt)

	if m == flash && !r.every(12, 1) {
		refused := a.request()
		refused.duration = r.millis(80, 250)
		refused.failure = fmt.Sprintf("RateLimitError: 429 rate limit exceeded for tokens per minute, retry in %d s", r.between(12, 58))
		r.addSpan(refused)
		r.failure = "DigestError: no summary was produced"
		return
	}
	a.answer("%s", held.digest)
}
