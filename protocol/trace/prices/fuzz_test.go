package prices_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/trace/prices"
)

// FuzzPriceFile checks that a file of prices is refused, or gives no call a negative cost.
func FuzzPriceFile(f *testing.F) {
	f.Add([]byte(`{"m": {"input": 1, "output": "2.5"}, // A comment.
	}`))
	f.Add([]byte(`[{"id":"p","model_match":{"starts_with":"m"},"models":[{"id":"m","match":{"or":[{"equals":"m"},{"regex":"^m-"}]},"prices":[
		{"prices":{"input_mtok":{"base":1,"tiers":[{"start":10,"price":2}]}}},{"constraint":{"start_date":"2026-01-01"},"prices":{"output_mtok":3}}]}]}]`))
	f.Fuzz(func(t *testing.T, file []byte) {
		var table prices.Table
		if table.Add(file) != nil {
			return
		}
		if cost, _ := table.Price(trace.Call{Provider: "p", Model: "m", Usage: trace.Usage{Prompt: 100, Completion: 100}}); cost < 0 {
			t.Fatalf("a call costs %v", cost)
		}
	})
}
