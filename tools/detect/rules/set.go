package rules

import (
	"context"

	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
)

// Set is a list of rules that run together, so that each text is searched once. It is safe for
// concurrent use.
type Set struct {
	spanRules, traceRules []setRule
	conditions            *condition.Set  // One for each rule, in their order.
	entities              redact.Entities // All that its rules look for.
}

// setRule is a rule that is bound to a Set.
type setRule struct {
	*Rule
	index  int
	covers func(*trace.Span) bool
}

// NewSet combines rules into a Set. None of them may need a model.
func NewSet(rules []*Rule) *Set {
	s := new(Set)
	conditions := make([]*condition.Condition, len(rules))
	for index, rule := range rules {
		conditions[index] = rule.condition
		s.entities |= rule.entities
		if m := (setRule{rule, index, rule.Covers}); rule.readsSpans {
			s.spanRules = append(s.spanRules, m)
		} else {
			s.traceRules = append(s.traceRules, m)
		}
	}
	s.conditions = condition.NewSet(conditions...)
	return s
}

// Scorer runs a set on one trace after another. It is not safe for concurrent use.
type Scorer struct {
	set        *Set
	conditions *condition.Evaluator
	view       classifiers.TraceView
	findings   map[int]classifiers.Finding // Of the last trace, by rule.
}

// Scorer returns a new Scorer of the set. It is cheap to make one for each goroutine.
func (s *Set) Scorer() *Scorer {
	return &Scorer{set: s, conditions: s.conditions.Evaluator(), findings: map[int]classifiers.Finding{}}
}

// Finding returns what a classifier rule found in the last trace. It is zero for any other rule.
func (s *Scorer) Finding(rule int) classifiers.Finding { return s.findings[rule] }

// Score runs the rules over a trace, and calls hit with the indexes of each rule and each span
// that it flags. Classifiers and conditions on the whole trace run only if final is set. The
// only error is the context's.
func (s *Scorer) Score(ctx context.Context, subject *field.Subject, final bool, hit func(rule, span int)) error {
	t := subject.Trace
	clear(s.findings)
	s.conditions.SetTrace(ctx, subject, final)
	for at := 0; at < len(t.Spans) && len(s.set.spanRules) > 0 && ctx.Err() == nil; at++ {
		s.scoreSpan(ctx, &t.Spans[at], func(rule int) { hit(rule, at) })
	}
	if final && len(t.Spans) > 0 && len(s.set.traceRules) > 0 {
		s.view.Reset(t)
		for n := 0; n < len(s.set.traceRules) && ctx.Err() == nil; n++ {
			if m := &s.set.traceRules[n]; m.classifier != nil {
				if found := m.classifier.Classify(&s.view, m.covers); found.Score > 0 && found.Score >= m.stored.Threshold {
					s.findings[m.index] = found
					hit(m.index, found.Span)
				}
			} else if s.conditions.Holds(m.index) && m.coversAny(t) && ctx.Err() == nil {
				hit(m.index, t.Root)
			}
		}
	}
	return ctx.Err()
}

// scoreSpan calls hit with the index of each rule that flags a span.
func (s *Scorer) scoreSpan(ctx context.Context, span *trace.Span, hit func(rule int)) {
	s.conditions.SetSpan(span)
	var present redact.Entities
	searched := false
	for n := range s.set.spanRules {
		m := &s.set.spanRules[n]
		if !m.Covers(span) {
			continue
		}
		if m.entities != 0 && !searched {
			present, searched = entitiesIn(ctx, span, s.set.entities), true
		}
		if (present&m.entities != 0 || m.condition != nil && s.conditions.Holds(m.index)) && ctx.Err() == nil {
			hit(m.index)
		}
	}
}

func (r *Rule) coversAny(t *trace.Trace) bool {
	for at := range t.Spans {
		if r.Covers(&t.Spans[at]) {
			return true
		}
	}
	return false
}
