package condition

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/detect/regexset"
	"github.com/callboard/callboard/tools/query/field"
)

// comparison is a compiled rule. It holds for a row if any of the row's values passes its test,
// or, if it is negated, if none does. A null row has no values.
type comparison struct {
	field    *field.Field
	compared []*field.Field // The fields whose values are tested. See field.Field.Compared.
	operator *operator      // Nil if Matching made the comparison.
	negated  bool
	operands []string // The rule's values.
	listed   []string // The values that = or in looks for.

	// A value passes the test if any of these that is set accepts it.
	presence bool
	number   func(float64) bool
	text     func(string) bool
	pattern  *regexset.Pattern
	// alone returns a set of only the pattern, for when it is not searched together with others.
	alone func() *regexset.Set
}

// operator is a comparison operator. Its build function sets a comparison's test, given the
// rule's values as text.
type operator struct {
	spellings string // The first is the normal one.
	values    arity
	negated   bool
	build     func(c *comparison, values []string) error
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
	{"is_empty is_null", none, true, isPresent},
	{"is_not_empty is_not_null exists", none, false, isPresent},
}

func (o *operator) name() string { return strings.Fields(o.spellings)[0] }

// OperatorNames lists the operators, for a person to read.
func OperatorNames() string {
	var names []string
	for _, o := range operators {
		names = append(names, o.name())
	}
	return strings.Join(names, ", ")
}

// operatorNamed returns the operator that has a spelling, or nil.
func operatorNamed(name string) *operator {
	name = strings.Join(strings.Fields(strings.ToLower(name)), "_")
	for n := range operators {
		if slices.Contains(strings.Fields(operators[n].spellings), name) {
			return &operators[n]
		}
	}
	return nil
}

func parseNumber(text string) (float64, error) {
	number, ok := field.NumberOf(column.OfText(text))
	if !ok {
		return 0, fmt.Errorf("the value must be a number, not %.80q", text)
	}
	return number, nil
}

// equalsAny tests that a value equals one of the given ones, as a number or as text in any case.
func equalsAny(c *comparison, values []string) error {
	const exact = 1 << 53 // Longer ids are compared as text, since floats would round them.
	var numbers []float64
	for _, value := range values {
		number, ok := field.NumberOf(column.OfText(value))
		if ok && (c.field.Type == field.Number || c.field.Type == field.Any && math.Abs(number) < exact) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	c.listed = values
	if numbers != nil {
		c.number = func(number float64) bool {
			_, found := slices.BinarySearch(numbers, number)
			return found
		}
	}
	if c.field.Type != field.Number {
		c.text = NewFoldedSet(values).Has
	}
	return nil
}

// ordered returns the build function of a numeric operator such as >.
func ordered(holds func(a, b float64) bool) func(*comparison, []string) error {
	return func(c *comparison, values []string) error {
		if c.field.Type != field.Number && c.field.Type != field.Any {
			return fmt.Errorf("the field is %s, and the operator compares numbers", c.field.Type)
		}
		bound, err := parseNumber(values[0])
		c.number = func(number float64) bool { return holds(number, bound) }
		return err
	}
}

func contains(c *comparison, values []string) error {
	if c.field.Type == field.Number {
		return errors.New("the field is a number, and the operator searches text")
	}
	pattern, err := regexset.Literal(values[0])
	if err != nil {
		return fmt.Errorf("the value cannot be used: %w", err)
	}
	c.search(pattern)
	return nil
}

// search makes the comparison test for a pattern.
func (c *comparison) search(pattern *regexset.Pattern) {
	c.pattern = pattern
	c.alone = sync.OnceValue(func() *regexset.Set { return regexset.NewSet([]*regexset.Pattern{pattern}) })
}

// isPresent tests that a value is more than white space.
func isPresent(c *comparison, _ []string) error {
	c.presence = true
	return nil
}

func isNotBlank(value column.Value) bool {
	return value.Kind != column.Text || strings.TrimSpace(value.Text) != ""
}

// passes reports whether one value passes the comparison's test.
func (c *comparison) passes(value column.Value) bool {
	if value.Kind == column.Null {
		return false
	}
	if c.presence {
		return isNotBlank(value)
	}
	if c.pattern != nil {
		matches, _ := c.alone().Append(context.Background(), nil, value.String()) // Only a context can fail it.
		return len(matches) > 0
	}
	if c.text != nil && c.text(value.String()) {
		return true
	}
	if c.number == nil {
		return false
	}
	number, ok := field.NumberOf(value)
	return ok && c.number(number)
}
