package traces_test

import (
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

func steps(input, names string) []trace.Record {
	root := Span{Name: "flow", Input: input}
	for n, name := range strings.Fields(names) {
		step := Span{Name: strings.TrimSuffix(name, "!"), At: time.Duration(n + 1)}
		if step.Name != name {
			step.Error, root.Error = "failed", "failed"
		}
		root.Children = append(root.Children, step)
	}
	return Trace(root)
}

func TestComparingFindsWhereTracesPart(t *testing.T) {
	p, base := New(t), steps("a", "plan pay ship")
	p.Send(base)
	for _, c := range []struct {
		other []trace.Record
		want  Args
	}{
		{steps("a", "plan pay ship"), Args{"first_divergence": nil, "total": 4}},
		{steps("b", "plan pay ship"), Args{"first_divergence.name": "flow", "first_divergence.differs_in": []string{"input"}}},
		{steps("b", "plan pay! ship"), Args{"first_divergence.name": "pay", "difference.error_count": 2}},
		{steps("b", "plan ask pay sorry"), Args{"first_divergence.name": "ask", "first_divergence.span": nil, "spans.#.name": strings.Fields("flow plan ask pay ship sorry")}},
	} {
		p.Send(c.other)
		Has(t, p.Call("compare_traces", Args{"trace_id": ID(base), "other_trace_id": ID(c.other)}), c.want)
	}
}
