package exports

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/toolstest"
)

func TestALongValueOfATraceIsNotRepeatedWithoutBound(t *testing.T) {
	p := toolstest.New(t)
	records := toolstest.Trace(toolstest.Span{Name: "wide", Input: strings.Repeat(".", 1<<20), Children: make([]toolstest.Span, 99)})
	p.Send(records)
	page, err := export.ParsePage(ask(t, p, Read, export.PageRequest{Format: export.Parquet, Traces: []trace.ID{records[0].TraceID}, Columns: rowColumns}))
	if err != nil {
		t.Fatal(err)
	}
	filled := map[string]int{}
	err = page.Read(func(content io.Reader) error {
		for rows := export.NewRowReader(content, len(rowColumns)); ; {
			cells, err := rows.Next()
			if err != nil {
				return err
			}
			for n, cell := range cells {
				filled[rowColumns[n].Name] += len(cell)
			}
		}
	})
	if !errors.Is(err, io.EOF) || filled["workflow_name"] != 100 || filled["trace_input"] != 1 {
		t.Errorf("%v, with these counts of values: %v", err, filled)
	}
}

func BenchmarkPage(b *testing.B) {
	p := toolstest.New(b)
	var ids []trace.ID
	for n := range 256 {
		question := fmt.Sprintf("Where is order %d?", n)
		messages := fmt.Sprintf(`[{"role":"system","content":%q},{"role":"user","content":%q}]`, strings.Repeat("Answer briefly, and cite the order.\n", 50), question)
		records := toolstest.Trace(toolstest.Span{Name: "support", Input: question, Attrs: toolstest.Args{"tenant": "acme"}, Children: []toolstest.Span{
			{Name: "chat", Kind: trace.LLM, Input: messages, Output: "In Leeds.", Attrs: toolstest.Args{"llm.model_name": "gpt-4o", "llm.token_count.prompt": 400}},
			{Name: "lookup", Kind: trace.Tool, Input: fmt.Sprintf(`{"order": %d}`, n), Output: "Leeds"},
		}})
		p.Send(records)
		ids = append(ids, records[0].TraceID)
	}
	for _, format := range []export.Format{export.OTLP, export.Parquet, export.Cases} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				ask(b, p, Read, export.PageRequest{Format: format, Traces: ids, Columns: rowColumns})
			}
		})
	}
}
