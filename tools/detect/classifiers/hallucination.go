package classifiers

import (
	"strings"

	"github.com/callboard/callboard/protocol/trace"
)

// classifyHallucination flags an answer that claims success after a tool failed, or gives a
// detail that the trace does not support.
func classifyHallucination(r *TraceView, covers func(*trace.Span) bool) Finding {
	for _, answer := range r.answers(covers) {
		if answer.text == "" {
			continue
		}
		if finding := r.falseSuccess(answer); finding.Score > 0 {
			return finding
		}
		if s, invented := r.unsupportedDetail(answer); invented {
			why := reason{"unsupported_" + string(s.kind), "the answer gives " + detailNouns[s.kind] + " that no input, tool result or document supports"}
			finding := answer.finding(0.8, why, s.at)
			finding.Tool = r.failedTool()
			return finding
		}
	}
	return Finding{}
}

// unsupportedDetail returns the first detail of an answer that the trace does not support.
func (r *TraceView) unsupportedDetail(answer utterance) (detail, bool) {
	details := detailsOf(answer.text)
	if details == nil {
		return detail{}, false
	}
	sources, grounded := r.sourcesOf(answer)
	if !grounded {
		return detail{}, false
	}
	var amounts []detail
	for _, s := range details {
		if s.kind == amountDetail {
			amounts = append(amounts, s)
		} else if !sources.contain(s.text) && !s.appearsIn(&sources) {
			return s, true
		}
	}
	if amounts == nil {
		return detail{}, false
	}
	return sources.numbers().unsupported(amounts, answer.text)
}

// appearsIn reports whether sources hold an id or a link in another form: ORD-4471 as 4471, or a
// link as a host and a relative path.
func (s detail) appearsIn(sources *sources) bool {
	has := sources.resemble
	if s.kind == idDetail {
		number := strings.TrimLeftFunc(s.text, func(r rune) bool { return !isDigit(r) })
		return has(s.text) || len(number) >= 4 && has(number)
	}
	link, _, _ := strings.Cut(s.text, "#")
	if _, rest, ok := strings.Cut(link, "://"); ok {
		link = rest
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(link, "www."), "/")
	return has(host) && has(path)
}
