package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

const maxListed = 1000

// Rule is one comparison, as a user writes it.
type Rule struct {
	Field    string `json:"field,omitzero" doc:"One of those in the engine's description."`
	Operator string `json:"operator,omitzero" doc:"One of those in the engine's description."`
	Value    any    `json:"value,omitzero" doc:"Text or a number; a list for in and not_in; absent for is_empty and is_not_empty."`
}

// FromRules returns the condition that all the rules hold, or nil if there are none.
func FromRules(rules ...Rule) (*Condition, error) {
	var p parser
	parts := make([]*Condition, len(rules))
	for n, rule := range rules {
		var err error
		parts[n], err = p.rule(fmt.Sprintf("where[%d]", n), &rule)
		if err != nil {
			return nil, err
		}
	}
	return And(parts...), nil
}

// emptyValueOperators maps an operator to the one that it means when its value is null or "".
var emptyValueOperators = map[string]string{"=": "is_empty", "!=": "is_not_empty"}

// rule compiles a rule, and rewrites it in its normal form.
func (p *parser) rule(path string, rule *Rule) (*Condition, error) {
	if rule.Field == "" || rule.Operator == "" {
		return nil, p.errMissing(path, "a field and an operator")
	}
	f, err := field.Parse(rule.Field)
	if err != nil {
		return nil, fault.Invalid("%s.field: %v", path, err)
	}
	op := operatorNamed(rule.Operator)
	if op == nil {
		return nil, fault.Invalid("%s.operator must be one of %s, not %.80q.", path, OperatorNames(), rule.Operator)
	}
	// After an unknown key, the value is more likely misspelled than meant to be empty.
	if meant := operatorNamed(emptyValueOperators[op.name()]); meant != nil && (rule.Value == nil || rule.Value == "") && p.warnings == nil {
		op = meant
	}
	values := valuesOf(rule.Value, op.values)
	list, _ := rule.Value.([]any)
	listsNull := op.values == many && slices.Contains(list, nil)
	if op.values != none && len(values) == 0 && !listsNull {
		return nil, p.errMissing(path, "a value for "+op.name())
	}
	c := &comparison{field: f, compared: f.Compared(values), operator: op, operands: values, negated: op.negated}
	normal, err := normalValues(f, op, values)
	if err == nil {
		err = op.build(c, values)
	}
	if err != nil {
		return nil, fault.Invalid("%s (%.80s %s): %v.", path, f.Name, op.name(), err)
	}
	if !listsNull {
		*rule = Rule{f.Name, op.name(), normal}
		return leaf(c), nil
	}
	// A null in the list stands for emptiness, as it does after = and !=.
	*rule = Rule{f.Name, op.name(), append(normal.([]any), nil)}
	emptiness := &comparison{field: f, compared: f.Compared(nil), operator: op, negated: !op.negated, presence: true}
	return join([]*Condition{leaf(c), leaf(emptiness)}, op.negated), nil
}

// valuesOf returns a rule's values as text. A list may be given as a list, as JSON in a string,
// or with commas between its items.
func valuesOf(value any, count arity) (values []string) {
	given := trace.ValueOf(value)
	var decoded []any
	items := trace.Attrs{{Value: given}}
	switch {
	case count == none:
		return nil
	case given.Type() == trace.TypeList:
		items = given.Items()
	case count == one || given.Type() != trace.TypeString:
	case wire.Unmarshal([]byte(given.Text()), &decoded) == nil && decoded != nil:
		items = trace.ValueOf(decoded).Items()
	default:
		items = nil
		for item := range strings.SplitSeq(given.Text(), ",") {
			items = append(items, trace.Attr{Value: trace.String(strings.TrimSpace(item))})
		}
	}
	for _, item := range items {
		if text := item.Value.Text(); text != "" {
			values = append(values, text)
		}
	}
	return values
}

// normalValues checks the values against the field, respells them in place, and returns them as
// they are stored.
func normalValues(f *field.Field, op *operator, values []string) (_ any, err error) {
	if op.values == one && len(values) > 1 {
		return nil, errors.New("it takes one value; in and not_in take a list")
	}
	if len(values) > maxListed {
		return nil, fmt.Errorf("the list is longer than the limit of %d values", maxListed)
	}
	normal := make([]any, len(values))
	for n := range values {
		values[n], err = f.Normalize(values[n])
		normal[n] = values[n]
		if err == nil && f.Type == field.Number {
			normal[n], err = parseNumber(values[n])
		}
		if err != nil {
			return nil, err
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
