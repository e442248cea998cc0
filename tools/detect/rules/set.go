package rules

import (
	"context"

	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers"
	"github.com/callboard/callboard/tools/detect/regexset"
)

// predicate reports whether a condition holds for the span that a scorer is at.
type predicate func(*Scorer) bool

// condition is a compiled condition that is not yet bound to a set. Calling it registers the
// fields and patterns that it reads with the set, and returns its predicate.
type condition func(*Set) predicate

// Set is a list of rules that run together, so that each text is searched once. It is safe for
// concurrent use.
type Set struct {
	spanRules, traceRules []setRule
	columns               []*column
	columnIndexes         map[string]int  // Of the columns, by field.
	entities              redact.Entities // All that its rules look for.
}

// setRule is a rule that is bound to a Set.
type setRule struct {
	*Rule
	index  int
	test   predicate // Nil for a classifier.
	covers func(*trace.Span) bool
}

// NewSet combines rules into a Set. None of them may need a model.
func NewSet(rules []*Rule) *Set {
	s := &Set{columnIndexes: map[string]int{}}
	for index, rule := range rules {
		m := setRule{Rule: rule, index: index, covers: rule.Covers}
		if rule.condition != nil {
			m.test = rule.condition(s)
		}
		if rule.readsSpans {
			s.spanRules = append(s.spanRules, m)
		} else {
			s.traceRules = append(s.traceRules, m)
		}
	}
	for _, column := range s.columns {
		if column.patterns != nil {
			column.set = regexset.NewSet(column.patterns)
		}
	}
	return s
}

// combine joins conditions with AND if all is set, and otherwise with OR.
func combine(parts []condition, all bool) condition {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(set *Set) predicate {
		tests := make([]predicate, len(parts))
		for n, part := range parts {
			tests[n] = part(set)
		}
		return func(s *Scorer) bool {
			for _, holds := range tests {
				if holds(s) != all {
					return !all
				}
			}
			return all
		}
	}
}

// Scorer runs a set on one trace after another. It is not safe for concurrent use.
type Scorer struct {
	set       *Set
	slots     []slot                  // By column.
	shared    map[sharedCellKey]*cell // Of the present trace.
	present   redact.Entities         // In the span of presentAt.
	presentAt uint64
	matches   []regexset.Match
	view      classifiers.TraceView

	// What predicates read. One that the context cuts short may answer anything.
	ctx   context.Context
	trace *trace.Trace
	final bool
	span  *trace.Span
	visit uint64 // Counts spans, so that slots need no clearing.
}

// Scorer returns a new Scorer of the set. It is cheap to make one for each goroutine.
func (s *Set) Scorer() *Scorer { return &Scorer{set: s, slots: make([]slot, len(s.columns))} }

// Score runs the rules over a trace, and calls hit with the indexes of each rule and each span
// that it flags. Classifiers and conditions on the whole trace run only if final is set. The
// only error is the context's.
func (s *Scorer) Score(ctx context.Context, t *trace.Trace, final bool, hit func(rule, span int)) error {
	s.ctx, s.trace, s.final, s.shared = ctx, t, final, nil
	for at := 0; at < len(t.Spans) && len(s.set.spanRules) > 0 && ctx.Err() == nil; at++ {
		s.span, s.visit = &t.Spans[at], s.visit+1
		for n := range s.set.spanRules {
			if m := &s.set.spanRules[n]; m.Covers(s.span) && m.test(s) && ctx.Err() == nil {
				hit(m.index, at)
			}
		}
	}
	if final && len(t.Spans) > 0 && len(s.set.traceRules) > 0 {
		s.view.Reset(t)
		for n := 0; n < len(s.set.traceRules) && ctx.Err() == nil; n++ {
			if m := &s.set.traceRules[n]; m.classifier != nil {
				if found := m.classifier.Classify(&s.view, m.covers); found.Score > 0 && found.Score >= m.stored.Threshold {
					hit(m.index, found.Span)
				}
			} else if m.test(s) && m.coversAny(t) {
				hit(m.index, t.Root)
			}
		}
	}
	return ctx.Err()
}

func (r *Rule) coversAny(t *trace.Trace) bool {
	for at := range t.Spans {
		if r.Covers(&t.Spans[at]) {
			return true
		}
	}
	return false
}
