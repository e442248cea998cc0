package workload

import (
	"fmt"
	"time"

	"github.com/callboard/callboard/protocol/trace"
)

const (
	// policyWords is the length of what a turn's system prompt has beyond the instructions.
	policyWords = 70
	chatUsers   = 2000
	// chatStreams is the first of the random streams that chat turns use.
	chatStreams = 1 << 61
)

// ChatTurn returns the nth trace of a chat product, with the root span last: a short question, a
// retrieval, a tool call and a short answer, in five spans and about 6 KB. Most of it is the workflow's
// system prompt.
func (g *Generator) ChatTurn(n int) Trace {
	r := g.newBuilder(chatStreams + uint64(n))
	order, tool, user := fmt.Sprintf("order %d", 10_000+r.IntN(90_000)), r.pick(toolNames), r.IntN(chatUsers)
	question, result := r.prose(5)+" "+order, `{"subject":"`+order+`","state":"`+r.prose(1)+`"}`
	r.addChild("retrieve", 50*time.Millisecond, "", trace.Attrs{
		text(kindKey, "RETRIEVER"), text("input.value", question), text("retrieval.documents.0.document.content", r.prose(12)),
	})
	r.addMessage("system", r.instructions+" "+r.policy)
	r.addMessage("user", question)
	r.addReply("Calling " + tool + ".")
	r.addChild(tool, 100*time.Millisecond, r.randomFailure(toolFailureRate), trace.Attrs{
		text(kindKey, "TOOL"), text("tool.name", tool), text("input.value", `{"subject":"`+order+`"}`), text("output.value", result),
	})
	r.addMessage("tool", result)
	answer := r.addReply(r.prose(8))
	return r.finish("", trace.Attrs{
		text(kindKey, "AGENT"), text("input.value", question), text("output.value", answer),
		text("user.id", fmt.Sprint("user-", user)), text("session.id", fmt.Sprintf("chat-%d-%d", user, n/chatUsers/4)),
		text(TenantKey, fmt.Sprint("tenant-", user%tenantCount)),
	})
}
