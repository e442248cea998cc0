package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/field"
)

var conditionalEngine = engine{
	name: "conditional",
	describe: func() string {
		return fmt.Sprintf("Flags each span that meets up to %d rules of {field, operator, value}. Span fields: %s. status is ERROR or OK. "+
			"Trace fields: %s. All but workflow_name hold once the trace is finalized, and alone they flag its root. Operators: %s. "+
			"Text is compared in any case. A list meets a rule if any element does. A number that a span lacks, such as an unknown cost, is empty and not 0.",
			condition.MaxRules, fieldNames(column.Spans), fieldNames(column.Traces), condition.OperatorNames())
	},
	schema:  condition.TreeSchema,
	example: `{"conditions":[{"field":"span_type","operator":"=","value":"TOOL"},{"field":"latency_ms","operator":">","value":5000}],"logic":"AND"}`,
	compile: compileConditional,
}

// fieldNames lists the fields of a level that a detection can read.
func fieldNames(level column.Level) string {
	return strings.Join(slices.DeleteFunc(field.Names(level), func(name string) bool {
		f, err := field.Parse(name)
		return err == nil && f.Derived
	}), ", ")
}

func compileConditional(b *ruleBuilder, given wire.Raw) (any, error) {
	c, normal, warnings, err := condition.ParseTree("config", given)
	if err != nil {
		return nil, err
	}
	for _, f := range c.Fields() {
		if f.Derived {
			return nil, fault.Invalid("A detection cannot test %s, which is itself a result of the detections. Repeat the other detection's conditions, or use %[1]s in a search.", f.Name)
		}
	}
	b.warnings = warnings
	b.use(c)
	return normal, nil
}

// use makes a condition the rule's own, and adds up what it costs.
func (b *ruleBuilder) use(c *condition.Condition) {
	b.condition = c
	for _, f := range c.Fields() {
		b.readsSpans = b.readsSpans || !condition.NeedsWholeTrace(f)
	}
	comparisons, values := c.Size()
	b.cost.weight += comparisons*comparisonWeight + values*valueWeight
	for f, pattern := range c.Patterns() {
		b.cost.addPattern(f.Name, pattern)
		if at := slices.Index(textFields[:], f.Name); at >= 0 {
			b.locators[at] = append(b.locators[at], patternLocator(pattern))
		}
	}
}
