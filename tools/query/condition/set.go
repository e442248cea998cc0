package condition

import (
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/detect/regexset"
	"github.com/callboard/callboard/tools/query/field"
)

// Set is a list of conditions that are evaluated together on assembled traces. However many
// there are, each field of a span is read, parsed and searched once. It is safe for concurrent use.
type Set struct {
	id           uint64
	predicates   []predicate
	inputs       []*input
	inputIndexes map[string]int // By field name.
}

// predicate reports whether a condition holds for the span that an evaluator is at.
type predicate func(*Evaluator) bool

// input is a field that a set reads, with all the patterns that it looks for in it.
type input struct {
	field    *field.Field
	patterns []*regexset.Pattern
	literals map[string]int // Indexes in patterns, by their Text.
	set      *regexset.Set
}

// NewSet combines conditions into a Set.
func NewSet(conditions ...*Condition) *Set {
	s := &Set{id: lastSetID.Add(1), inputIndexes: map[string]int{}}
	for _, c := range conditions {
		s.predicates = append(s.predicates, s.bind(c))
	}
	for _, in := range s.inputs {
		if in.patterns != nil {
			in.set = regexset.NewSet(in.patterns)
		}
	}
	return s
}

// NeedsWholeTrace reports whether a field describes all of a trace, so that it cannot be judged
// while spans are still arriving. A trace's workflow is known from its first span.
func NeedsWholeTrace(f *field.Field) bool {
	return f.Level == column.Traces && f.Name != "workflow_name"
}

// bind registers the fields and patterns that a condition reads, and returns its predicate.
func (s *Set) bind(c *Condition) predicate {
	switch {
	case c == nil:
		return func(*Evaluator) bool { return true }
	case c.comparison != nil:
		return s.bindComparison(c.comparison)
	}
	children := make([]predicate, len(c.children))
	for n, child := range c.children {
		children[n] = s.bind(child)
	}
	return joinPredicates(children, c.all)
}

// joinPredicates joins predicates with AND if all is set, and otherwise with OR.
func joinPredicates(parts []predicate, all bool) predicate {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(e *Evaluator) bool {
		for _, holds := range parts {
			if holds(e) != all {
				return !all
			}
		}
		return all
	}
}

func (s *Set) bindComparison(c *comparison) predicate {
	parts := make([]predicate, len(c.compared))
	for n, f := range c.compared {
		at := s.inputOf(f)
		if c.pattern == nil {
			parts[n] = func(e *Evaluator) bool { return e.cell(at).passes(c) }
		} else {
			pattern := s.inputs[at].add(c.pattern)
			parts[n] = func(e *Evaluator) bool { return e.matches(at, pattern) }
		}
	}
	passes, waits := joinPredicates(parts, false), NeedsWholeTrace(c.field)
	if !waits && !c.negated {
		return passes
	}
	return func(e *Evaluator) bool { return (e.final || !waits) && passes(e) != c.negated }
}

// inputOf returns the index of a field's input, and adds the input if it is new.
func (s *Set) inputOf(f *field.Field) int {
	at, ok := s.inputIndexes[f.Name]
	if !ok {
		at = len(s.inputs)
		s.inputIndexes[f.Name], s.inputs = at, append(s.inputs, &input{field: f, literals: map[string]int{}})
	}
	return at
}

// add adds a pattern to the input, and returns its index. Equal literals share one.
func (in *input) add(pattern *regexset.Pattern) int {
	at, ok := in.literals[pattern.Text]
	if !ok || pattern.Text == "" {
		at = len(in.patterns)
		in.literals[pattern.Text], in.patterns = at, append(in.patterns, pattern)
	}
	return at
}
