package workload

import (
	"fmt"
	"time"

	"github.com/callboard/callboard/protocol/trace"
)

// The attributes that Turn adds, for queries to group by.
const (
	TenantKey   = "app.tenant"
	DocumentKey = "app.document"
)

const (
	// TurnSpans is the number of spans in each trace that Turn makes.
	TurnSpans = 5
	// SlowTenant is the tenant whose tool calls take a hundred times as long as the others'.
	SlowTenant = "tenant-07"

	tenantCount   = 20
	documentCount = 10_000
)

// Turn returns the nth trace of a short run with little text: two model calls, two tool calls and
// the root. The root names one of 20 tenants, and every span one of 10,000 documents.
func (g *Generator) Turn(n int) Trace {
	r := g.newBuilder(1<<62 + uint64(n))
	tenant, toolTime := fmt.Sprintf("tenant-%02d", r.IntN(tenantCount)), 100*time.Millisecond
	if tenant == SlowTenant {
		toolTime *= 100
	}
	document := func() trace.Attr { return text(DocumentKey, fmt.Sprintf("document-%05d", r.IntN(documentCount))) }
	for range TurnSpans / 2 {
		r.addChild("ChatCompletion", time.Second, "", append(r.modelAttrs(r.prose(4), r.prose(2)), document()))
		name := r.pick(toolNames)
		r.addChild(name, toolTime, r.randomFailure(toolFailureRate), trace.Attrs{text(kindKey, "TOOL"), text("tool.name", name), document()})
	}
	return r.finish("", trace.Attrs{text(kindKey, "AGENT"), text(TenantKey, tenant), document()})
}
