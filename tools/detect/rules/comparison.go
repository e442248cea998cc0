package rules

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/regexset"
)

const maxListed = 1000

// comparison is one leaf of a conditional rule, as its config gives it.
type comparison struct {
	Field    string `json:"field,omitzero" doc:"One of those in the engine's description."`
	Operator string `json:"operator,omitzero" doc:"One of those in the engine's description."`
	Value    any    `json:"value,omitzero" doc:"Text or a number; a list for in and not_in; absent for is_empty and is_not_empty."`
}

// operator is a comparison operator. Its build function gets the values as text.
type operator struct {
	spellings string // The first is the normal one.
	values    arity
	negated   bool
	build     func(b *ruleBuilder, f field, values []string) (condition, error)
}

// arity is how many values an operator takes.
type arity int

const (
	none arity = iota
	one
	many
)

var operators = []operator{
	{"= == eq equals is", one, false, equalsAny},
	{"!= <> ne neq not_equals is_not", one, true, equalsAny},
	{"> gt greater_than", one, false, ordered(func(a, b float64) bool { return a > b })},
	{"< lt less_than", one, false, ordered(func(a, b float64) bool { return a < b })},
	{">= gte", one, false, ordered(func(a, b float64) bool { return a >= b })},
	{"<= lte", one, false, ordered(func(a, b float64) bool { return a <= b })},
	{"contains", one, false, contains},
	{"not_contains does_not_contain", one, true, contains},
	{"in", many, false, equalsAny},
	{"not_in", many, true, equalsAny},
	{"is_empty", none, false, isEmpty},
	{"is_not_empty", none, true, isEmpty},
}

func (o operator) name() string { return strings.Fields(o.spellings)[0] }

func operatorNames() string {
	var names []string
	for _, o := range operators {
		names = append(names, o.name())
	}
	return strings.Join(names, ", ")
}

func operatorNamed(name string) (operator, bool) {
	name = strings.Join(strings.Fields(strings.ToLower(name)), "_")
	for _, o := range operators {
		if slices.Contains(strings.Fields(o.spellings), name) {
			return o, true
		}
	}
	return operator{}, false
}

// emptyValueOperators maps an operator to the one that it means when its value is "".
var emptyValueOperators = map[string]string{"=": "is_empty", "!=": "is_not_empty"}

// compare compiles a comparison, and rewrites it in its normal form.
func (b *ruleBuilder) compare(path string, c *comparison) (condition, error) {
	if c.Field == "" || c.Operator == "" {
		return nil, b.errMissing(path, "a field and an operator")
	}
	f, ok := fieldNamed(c.Field)
	if !ok {
		return nil, fault.Invalid("%s.field must be one of %s, %s, not %.80q.", path, fieldNames(false), fieldNames(true), c.Field)
	}
	op, ok := operatorNamed(c.Operator)
	if !ok {
		return nil, fault.Invalid("%s.operator must be one of %s, not %.80q.", path, operatorNames(), c.Operator)
	}
	if meant, ok := operatorNamed(emptyValueOperators[op.name()]); ok && c.Value == nil && b.warnings == nil {
		op = meant
	}
	values := valuesOf(c.Value, op.values)
	if op.values != none && len(values) == 0 {
		return nil, b.errMissing(path, "a value for "+op.name())
	}
	normal, err := normalValues(f, op, values)
	var holds condition
	if err == nil {
		holds, err = op.build(b, f, values)
	}
	if err != nil {
		return nil, fault.Invalid("%s (%.80s %s): %v.", path, f.name, op.name(), err)
	}
	*c = comparison{f.name, op.name(), normal}
	b.readsSpans, b.cost.weight = b.readsSpans || !f.traceLevel, b.cost.weight+comparisonWeight
	if !op.negated && !f.traceLevel {
		return holds, nil
	}
	return func(set *Set) predicate {
		inner := holds(set)
		return func(s *Scorer) bool { return (s.final || !f.traceLevel) && inner(s) != op.negated }
	}, nil
}

// valuesOf returns a comparison's values as text. A list may be given as a list, as JSON in a
// string, or with commas between its items.
func valuesOf(value any, count arity) (values []string) {
	items, isList := value.([]any)
	text, isText := value.(string)
	switch {
	case count == none:
		return nil
	case count == many && isText && wire.Unmarshal([]byte(text), &items) != nil:
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	case !isList && items == nil:
		items = []any{value}
	}
	for _, item := range items {
		if text := trace.ValueOf(item).Text(); text != "" {
			values = append(values, text)
		}
	}
	return values
}

var statuses = map[string]string{"ERROR": "ERROR", "FAILED": "ERROR", "OK": "OK", "SUCCESS": "OK"}

// normalValues checks the values against the field, respells them in place, and
// returns them as they are stored.
func normalValues(f field, op operator, values []string) (any, error) {
	if op.values == one && len(values) > 1 {
		return nil, errors.New("it takes one value; in and not_in take a list")
	}
	if len(values) > maxListed {
		return nil, fmt.Errorf("the list is longer than the limit of %d values", maxListed)
	}
	normal := make([]any, len(values))
	for n, value := range values {
		if f.name == "status" {
			values[n] = statuses[strings.ToUpper(strings.TrimSpace(value))]
			if values[n] == "" {
				return nil, fmt.Errorf("the value must be ERROR or OK, not %.80q", value)
			}
		}
		normal[n] = values[n]
		if f.text == nil {
			normal[n] = parseNumber(value)
			if math.IsNaN(parseNumber(value)) {
				return nil, notNumber(value)
			}
		}
	}
	switch op.values {
	case none:
		return nil, nil
	case one:
		return normal[0], nil
	}
	return normal, nil
}

func notNumber(value string) error { return fmt.Errorf("the value must be a number, not %.80q", value) }

// equalsAny builds the condition that a field equals one of the values, as a number or as text
// ignoring case.
func equalsAny(b *ruleBuilder, f field, values []string) (condition, error) {
	const exact = 1 << 53 // Longer ids are compared as text, since floats would round them.
	var numbers []float64
	for _, value := range values {
		if number := parseNumber(value); (f.number != nil || f.untyped) && math.Abs(number) < exact {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	b.cost.weight += valueWeight * len(values)
	var parts []condition
	if numbers != nil {
		parts = append(parts, numeric(f, func(number float64) bool {
			_, found := slices.BinarySearch(numbers, number)
			return found
		}))
	}
	if f.text != nil {
		texts := newFoldedSet(values)
		parts = append(parts, textual(f, func(c *cell) bool { return texts.has(c.text) }))
	}
	return combine(parts, false), nil
}

func numeric(f field, holds func(float64) bool) condition {
	return func(set *Set) predicate {
		number := set.numberOf(f)
		return func(s *Scorer) bool { return holds(number(s)) }
	}
}

func textual(f field, holds func(*cell) bool) condition {
	return func(set *Set) predicate {
		at := set.columnOf(f)
		return func(s *Scorer) bool { return holds(s.cell(at)) }
	}
}

// ordered returns the build function of a numeric operator such as >.
func ordered(holds func(a, b float64) bool) func(*ruleBuilder, field, []string) (condition, error) {
	return func(_ *ruleBuilder, f field, values []string) (condition, error) {
		bound := parseNumber(values[0])
		switch {
		case f.number == nil && !f.untyped:
			return nil, errors.New("the field is text, and the operator compares numbers")
		case math.IsNaN(bound):
			return nil, notNumber(values[0])
		}
		return numeric(f, func(number float64) bool { return holds(number, bound) }), nil
	}
}

func contains(b *ruleBuilder, f field, values []string) (condition, error) {
	if f.text == nil {
		return nil, errors.New("the field is a number, and the operator searches text")
	}
	pattern, err := regexset.Literal(values[0])
	if err != nil {
		return nil, fmt.Errorf("the value cannot be used: %w", err)
	}
	return b.matching(f, pattern), nil
}

func isEmpty(_ *ruleBuilder, f field, _ []string) (condition, error) {
	if f.text == nil {
		return numeric(f, math.IsNaN), nil
	}
	return textual(f, func(c *cell) bool { return c.trim() == "" }), nil
}
