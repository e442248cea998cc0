package condition

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

// Match is a comparison that holds for a span.
type Match struct {
	Field *field.Field
	// Description is the comparison as a person would write it, such as latency_ms > 5000.
	Description string
	// Value is the value of the field that met it. It is null if the field has none.
	Value column.Value
	// End is where a pattern's first match ends in the value's text, or 0.
	End int
}

// Matches returns the comparisons that make the condition hold for a span of a finalized trace:
// all of an AND, and the first of an OR. It returns nil if the condition does not hold, or if ctx
// ends first.
func (c *Condition) Matches(ctx context.Context, subject *field.Subject, span *trace.Span) (matches []Match) {
	if c.comparison != nil {
		return c.comparison.matches(ctx, subject, span)
	}
	for _, child := range c.children {
		found := child.Matches(ctx, subject, span)
		if holds := found != nil; holds != c.all {
			return found
		}
		matches = append(matches, found...)
	}
	return matches
}

// matches returns the comparison's one match, or nil if it does not hold.
func (c *comparison) matches(ctx context.Context, subject *field.Subject, span *trace.Span) []Match {
	var values []column.Value
	for _, f := range c.compared {
		values = f.AppendValues(values, subject, span)
	}
	match := Match{Field: c.field, Description: c.describe()}
	if len(values) == 0 && c.pattern != nil {
		values = append(values, column.OfText(""))
	}
	passed := false
	for n := 0; n < len(values) && !passed; n++ {
		match.Value = values[n]
		match.End, passed = c.locate(ctx, values[n])
	}
	if passed == c.negated || ctx.Err() != nil {
		return nil
	}
	return []Match{match}
}

// locate reports whether a value passes the comparison's test, and where its pattern's first
// match ends.
func (c *comparison) locate(ctx context.Context, value column.Value) (end int, passed bool) {
	if c.pattern == nil {
		return 0, c.passes(value)
	}
	found, _ := c.alone().Append(ctx, nil, value.String()) // The caller asks the context itself.
	if len(found) == 0 {
		return 0, false
	}
	return found[0].End, true
}

// describe writes the comparison in a short line. A long list of operands is cut.
func (c *comparison) describe() string {
	const maxOperands, maxOperandChars = 3, 60
	if c.operator == nil {
		return c.field.Name + " matches the pattern"
	}
	var shown []string
	for _, operand := range c.operands[:min(len(c.operands), maxOperands)] {
		if _, isNumber := field.NumberOf(column.OfText(operand)); !isNumber {
			operand = strconv.Quote(wire.Clip(operand, maxOperandChars))
		}
		shown = append(shown, wire.Clip(operand, 2*maxOperandChars))
	}
	if len(c.operands) > maxOperands {
		shown = append(shown, "…")
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", c.field.Name, c.operator.name(), strings.Join(shown, ", ")))
}
