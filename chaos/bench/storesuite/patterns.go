package storesuite

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// A pattern is looked for in spans' inputs and outputs, in any case.
type pattern struct{ name, expression string }

func (p pattern) config() client.Params {
	return client.Params{"input_pattern": p.expression, "output_pattern": p.expression}
}

// previewPatterns are the patterns whose previews are timed.
var previewPatterns = []pattern{
	{"phrase", `no such file`},
	{"choice", `(refund|payment|order).{0,40}(failed|declined|cancell?ed)`},
	{"no-literal", `[a-z]{3}\d{3}[a-f]{2}\d`},
}

// ingestPatterns are twenty detections of the kinds that users write, which are active while ingest is
// timed.
var ingestPatterns = slices.Concat(previewPatterns, []pattern{
	{"rate limit", `rate.?limit|too many requests|\b429\b`},
	{"timeout", `timed? ?out|deadline exceeded`},
	{"apology", `i('m| am) (so |very )?sorry`},
	{"disclaimer", `as an ai( language)? model`},
	{"override", `ignore.*(previous|prior|above).*instructions`},
	{"escalation", `(speak|talk) (to|with) (a|your) (human|manager|supervisor)`},
	{"stack trace", `traceback \(most recent call last\)`},
	{"access", `permission denied|unauthori[sz]ed|forbidden`},
	{"destructive", `\b(drop table|rm -rf|delete from)\b`},
	{"legal", `\b(lawsuit|lawyer|attorney|sue)\b`},
	{"placeholder", `\{\{\s*\w+\s*\}\}|lorem ipsum`},
	{"empty result", `"(results|items|data)":\s*\[\]`},
	{"email", `[\w.+-]+@[\w-]+\.[a-z]{2,}`},
	{"ssn", `\b\d{3}-\d{2}-\d{4}\b`},
	{"card", `\b(\d{4}[ -]?){3}\d{4}\b`},
	{"large sum", `\$\d{1,3}(,\d{3})+`},
	{"key", `sk-[a-z0-9]{20,}`},
})

// A regexpScan is what Go's regexp found of a pattern, and how long it took.
type regexpScan struct {
	spans int
	took  time.Duration
}

// scanWithRegexp runs each of previewPatterns over each span with Go's regexp. Only the text as sent
// is timed, though the count includes matches in unescaped text.
func scanWithRegexp(ctx context.Context, traces workload.Traces) ([]regexpScan, error) {
	const batchSpans = 2000
	scans := make([]regexpScan, len(previewPatterns))
	var batch []trace.Span
	flush := func() {
		for n, p := range previewPatterns {
			scans[n].add(regexp.MustCompile("(?i)"+p.expression), batch)
		}
		batch = batch[:0]
	}
	for t, err := range traces {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		batch = append(batch, trace.Assemble(t[0].TraceID, t, nil).Spans...)
		if len(batch) >= batchSpans {
			flush()
		}
	}
	flush()
	return scans, nil
}

func (s *regexpScan) add(expression *regexp.Regexp, spans []trace.Span) {
	matched := make([]bool, len(spans))
	scan := func(matches func(text string) bool) {
		onAllCores(len(spans), func(n int) { matched[n] = matched[n] || matches(spans[n].Input) || matches(spans[n].Output) })
	}
	start := time.Now()
	scan(expression.MatchString)
	s.took += time.Since(start)
	scan(func(text string) bool {
		unescaped := wire.Unescape(text)
		return unescaped != text && expression.MatchString(unescaped)
	})
	s.spans += len(slices.DeleteFunc(matched, func(has bool) bool { return !has }))
}

func onAllCores(count int, do func(n int)) {
	var taken atomic.Int64
	var group sync.WaitGroup
	for range coreCount {
		group.Go(func() {
			for n := int(taken.Add(1)); n <= count; n = int(taken.Add(1)) {
				do(n - 1)
			}
		})
	}
	group.Wait()
}
