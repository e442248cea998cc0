package exports

import (
	"fmt"
	"testing"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/toolstest"
)

// FuzzRequests checks that a request for a listing or a page, with its cursor, is answered or is
// refused as the client's mistake.
func FuzzRequests(f *testing.F) {
	p := toolstest.New(f)
	records := toolstest.Trace(toolstest.Span{Name: "chat", Input: "a refund"})
	p.Send(records)
	f.Add(fmt.Sprintf(`{"format":"parquet","cursor":"`+cursorLayout+`"}`, 1, int64(1)<<62))
	f.Add(`{"format":"otlp","from":"2020-01-01","query":"refund","where":[{"field":"has_error","operator":"=","value":false}]}`)
	f.Add(`{"format":"cases","trace_ids":["` + toolstest.ID(records) + `"]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, step := range []*Step{List, Read} {
			_, err := step.Run(t.Context(), tools.Call{Principal: tools.Principal{Project: p.Record()}, Workspace: p.Workspace}, []byte(body))
			if err != nil && fault.Public(err).Code != fault.InvalidArgument && fault.Public(err).Code != fault.NotFound {
				t.Fatal(err)
			}
		}
	})
}
