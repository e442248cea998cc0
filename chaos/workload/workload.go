// Package workload generates the traces that the benchmarks send, and computes independently what a
// server should report of them. Of the project it imports only protocol.
package workload

import (
	"bufio"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	workflowKey = "service.name"
	tokensKey   = "llm.token_count.total"
	costKey     = "llm.cost.total"
	maxLine     = 256 << 20
)

// A Trace is all the spans of one trace, in the OpenInference convention.
type Trace []trace.Record

// Traces yields one trace at a time, and stops at an error.
type Traces = iter.Seq2[Trace, error]

// First yields the first count traces of a generator function.
func First(count int, generate func(n int) Trace) Traces {
	return func(yield func(Trace, error) bool) {
		for n := 0; n < count && yield(generate(n), nil); n++ {
		}
	}
}

// Corpus yields the traces in a file of OTLP/JSON requests, one to a line. No
// trace may be spread over several lines.
func Corpus(path string) Traces {
	return func(yield func(Trace, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, maxLine)
		for number := 1; lines.Scan(); number++ {
			traces, err := decode(lines.Bytes())
			if err != nil {
				yield(nil, fmt.Errorf("%s, line %d: %w", path, number, err))
				return
			}
			for _, t := range traces {
				if !yield(t, nil) {
					return
				}
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, fmt.Errorf("read %s: %w", path, err))
		}
	}
}

func decode(request []byte) ([]Trace, error) {
	if len(request) == 0 {
		return nil, nil
	}
	chunks, rejected, err := otlp.Traces.Split(request, otlp.JSON)
	if rejected.Count > 0 {
		return nil, fmt.Errorf("%d bad spans: %s", rejected.Count, rejected.Reason)
	}
	traces := make([]Trace, len(chunks))
	for n := 0; n < len(chunks) && err == nil; n++ {
		traces[n], err = otlp.Unpack(chunks[n].Data, nil)
	}
	return traces, err
}

// A Summary is a trace's totals, as a plain sum over its spans gives them.
type Summary struct {
	ID       trace.ID
	Workflow string
	Start    wire.Time
	Duration time.Duration
	Spans    int
	Errors   int
	Tokens   int64
	Cost     trace.Cost
}

// Summary adds up the spans. It keeps nothing of them.
func (t Trace) Summary() Summary {
	s := Summary{ID: t[0].TraceID, Workflow: strings.Clone(t[0].Source.Resource.Text(workflowKey)), Start: t[0].Start, Spans: len(t)}
	end := t[0].End
	for _, span := range t {
		tokens, _ := span.Attrs.Get(tokensKey)
		cost, _ := span.Attrs.Get(costKey)
		s.Start, end = min(s.Start, span.Start), max(end, span.End)
		s.Tokens, s.Cost = s.Tokens+tokens.Int(), s.Cost+trace.Cost(math.Round(cost.Float()*1e9))
		if span.Status == trace.StatusError {
			s.Errors++
		}
	}
	s.Duration = time.Duration(end - s.Start)
	return s
}

// Text returns each distinct message of the trace once, as lower-case words of letters and digits with
// a space between them.
func (t Trace) Text() string {
	var words []string
	seen := map[string]bool{}
	for _, span := range t {
		// A span that lists its messages also repeats them all as its input.
		wanted := isMessage
		if !slices.ContainsFunc(span.Attrs, isMessage) {
			wanted = isInputOrOutput
		}
		for _, attr := range span.Attrs {
			if text := attr.Value.Text(); wanted(attr) && !seen[text] {
				seen[text] = true
				words = slices.AppendSeq(words, strings.FieldsFuncSeq(text, isSeparator))
			}
		}
	}
	return strings.ToLower(strings.Join(words, " "))
}

func isMessage(attr trace.Attr) bool {
	return strings.HasSuffix(attr.Key, ".message.content") || strings.HasSuffix(attr.Key, ".function.arguments")
}

func isInputOrOutput(attr trace.Attr) bool {
	return attr.Key == "input.value" || attr.Key == "output.value"
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
