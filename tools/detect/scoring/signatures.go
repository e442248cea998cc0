package scoring

import (
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers"
	"github.com/callboard/callboard/tools/detect/signature"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// maxFlaggedTools is how many incidents one detection may put one trace in.
	maxFlaggedTools = 4
	// maxCureChecks bounds the failed spans of one trace that are tested for a later retry.
	maxCureChecks = 64
)

// SignatureGroups returns the incident of each signature that a view's traces have. The result is
// cached until the index changes.
func SignatureGroups(project ident.ID, view *index.View) *signature.Groups {
	// The function is cached before it runs, so that concurrent callers share one computation.
	groups, _ := index.Cached(view, "signature groups", func() (func() *signature.Groups, error) {
		return sync.OnceValue(func() *signature.Groups { return signature.NewGroups(project, view.AggregateNames(index.Incidents)) }), nil
	})
	return groups()
}

// ErrorOrigins returns the indexes of the deepest failed span that nothing made up for, and of the
// deepest that a retry or a fallback cured. Each is -1 if there is none. A span that only passes on
// the error of one below it is neither.
func ErrorOrigins(t *trace.Trace) (uncured, cured int) {
	uncured, cured = -1, -1
	if t.Errors == 0 {
		return uncured, cured
	}
	var failed []int
	for n := range t.Spans {
		if t.Spans[n].Failed {
			failed = append(failed, n)
		}
	}
	slices.SortStableFunc(failed, func(a, b int) int { return t.Spans[b].Depth - t.Spans[a].Depth })
	for _, n := range failed[:min(len(failed), maxCureChecks)] {
		switch isCured := classifiers.Cured(t, n); {
		case isCured && cured < 0:
			cured = n
		case !isCured && uncured < 0:
			uncured = n
		}
	}
	return uncured, cured
}

// errorIncidents returns the aggregates that put a trace in the incidents of its errors.
func (s *Scorer) errorIncidents(t *workspace.Trace) (aggregates []index.Aggregate) {
	uncured, cured := ErrorOrigins(t.Trace)
	for _, n := range []int{uncured, cured} {
		if n < 0 {
			continue
		}
		stored := signature.Stored{Signature: signature.OfError(t.Trace, &t.Spans[n], n == cured)}
		if &t.Spans[n] == signature.FailingSpan(t.Trace) { // The first release looked at no other.
			_, stored.FormerID = s.earlierIncidents(t, "")
		}
		aggregates = append(aggregates, s.incident(stored.Name()))
	}
	return aggregates
}

// hitIncidents returns the aggregates that put a trace in the incidents of the nth detection, which
// flags it. kept means that the rule was not run, and that its earlier result stands.
func (s *Scorer) hitIncidents(t *workspace.Trace, n int, kept bool) (aggregates []index.Aggregate) {
	earlier, formerID := s.earlierIncidents(t, s.entries[n].key)
	if kept && earlier != nil {
		return earlier
	}
	for _, found := range s.hitSignatures(t.Trace, n) {
		aggregates = append(aggregates, s.incident(signature.Stored{Signature: found, FormerID: formerID}.Name()))
	}
	return aggregates
}

// hitSignatures returns a signature for each tool that the nth detection flagged, or else one for
// the deepest span that it flagged. The root stands in when no one span is at fault.
func (s *Scorer) hitSignatures(t *trace.Trace, n int) (signatures []signature.Signature) {
	key, finding, deepest := s.entries[n].key, s.rules.Finding(n), &t.Spans[t.Root]
	for _, at := range s.flagged[n] {
		span := &t.Spans[at]
		if span.Depth > deepest.Depth {
			deepest = span
		}
		if !span.ToolCall || len(signatures) == maxFlaggedTools {
			continue
		}
		found := signature.OfHit(t, key, span, finding.Tool, finding.Kind)
		if !slices.ContainsFunc(signatures, func(other signature.Signature) bool { return other.Tool == found.Tool }) {
			signatures = append(signatures, found)
		}
	}
	if signatures == nil {
		return []signature.Signature{signature.OfHit(t, key, deepest, finding.Tool, finding.Kind)}
	}
	return signatures
}

// earlierIncidents returns the incident aggregates that the index already has for a trace and a
// detection's key, which is empty for errors. It also returns their signatures' FormerID.
func (s *Scorer) earlierIncidents(t *workspace.Trace, detection string) (aggregates []index.Aggregate, formerID ident.ID) {
	for _, aggregate := range s.earlierAggregates(t) {
		if aggregate.Dimension != index.Incidents {
			continue
		}
		if stored := signature.Parse(s.w.ID, aggregate.Name); stored.Detection == detection {
			aggregates = append(aggregates, aggregate)
			if !stored.FormerID.IsZero() {
				formerID = stored.FormerID
			}
		}
	}
	return aggregates, formerID
}

// incident returns the aggregate that records a signature, and notes that the investigator has work.
func (s *Scorer) incident(name string) index.Aggregate {
	s.needsInvestigation = true
	return index.Aggregate{Dimension: index.Incidents, Name: name, Metrics: index.Metrics{Count: 1}}
}
