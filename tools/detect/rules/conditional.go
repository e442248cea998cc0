package rules

import (
	"cmp"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

const (
	maxLeaves = 200
	maxDepth  = 32
)

type conditionalConfig struct {
	Conditions []wire.Raw `json:"conditions,omitzero" doc:"The rules, joined by logic."`
	Logic      string     `json:"logic,omitzero" default:"AND" enum:"AND,OR"`
	Root       wire.Raw   `json:"root,omitzero" doc:"Instead of conditions: a group, whose children are rules or groups."`
}

// node is an element of a conditional rule's tree: a comparison, or a group of nodes.
type node struct {
	Type string `json:"type,omitzero" enum:"rule,group"`
	comparison
	Logic    string     `json:"logic,omitzero" enum:"AND,OR" doc:"Of a group. AND, if absent."`
	Children []wire.Raw `json:"children,omitzero" doc:"Of a group: rules and groups."`
}

var conditionalEngine = engine{
	name: "conditional",
	describe: func() string {
		return fmt.Sprintf("Flags each span that meets up to %d rules of {field, operator, value}. Span fields: %s. status is ERROR or OK. "+
			"Trace fields: %s. They hold once the trace is finalized, and alone they flag its root. Operators: %s. "+
			"Text is compared in any case. A number that a span lacks, such as an unknown cost, is empty and not 0.",
			maxLeaves, fieldNames(false), fieldNames(true), operatorNames())
	},
	schema: func() *jsonschema.Schema {
		schema := tools.SchemaOf[conditionalConfig]()
		schema.Properties["conditions"].Items = tools.SchemaOf[comparison]()
		schema.Properties["root"].Properties = tools.SchemaOf[node]().Properties
		return schema
	},
	example: `{"conditions":[{"field":"span_type","operator":"=","value":"TOOL"},{"field":"latency_ms","operator":">","value":5000}],"logic":"AND"}`,
	compile: compileConditional,
}

func compileConditional(b *ruleBuilder, given wire.Raw) (any, error) {
	config, err := decode[conditionalConfig](b, "config", given)
	switch {
	case err != nil:
	case config.Root != nil && len(config.Conditions) > 0:
		err = fault.Invalid("config takes conditions or root, not both.")
	case config.Root != nil:
		config.Conditions, config.Logic = nil, ""
		b.condition, err = b.node("config.root", &config.Root, 0)
	case len(config.Conditions) > 0:
		b.condition, err = b.group("config.conditions", config.Conditions, config.Logic, 0)
	default:
		err = b.errMissing("config", "conditions or root")
	}
	return config, err
}

// group compiles a list of nodes joined by AND or OR, and rewrites their JSON in its normal
// form.
func (b *ruleBuilder) group(path string, children []wire.Raw, logic string, depth int) (_ condition, err error) {
	if depth > maxDepth {
		return nil, fault.Invalid("Groups are nested past the limit of %d levels.", maxDepth)
	}
	parts := make([]condition, len(children))
	for n := range children {
		if parts[n], err = b.node(fmt.Sprintf("%s[%d]", path, n), &children[n], depth); err != nil {
			return nil, err
		}
	}
	return combine(parts, logic == "AND"), nil
}

// node compiles one node, and rewrites its JSON in its normal form.
func (b *ruleBuilder) node(path string, text *wire.Raw, depth int) (compiled condition, err error) {
	n, err := decode[node](b, path, *text)
	switch isGroup := n.Type == "group" || len(n.Children) > 0; {
	case err != nil:
	case isGroup && (n.Type == "rule" || n.Field != ""):
		err = fault.Invalid("%s must be a rule with a field or a group with children, not both.", path)
	case isGroup && len(n.Children) == 0:
		err = b.errMissing(path, "children")
	case isGroup:
		n = node{Type: "group", Logic: cmp.Or(n.Logic, "AND"), Children: n.Children}
		compiled, err = b.group(path+".children", n.Children, n.Logic, depth+1)
	case b.leaves == maxLeaves:
		err = fault.Invalid("config has more rules than the limit of %d.", maxLeaves)
	default:
		b.leaves, n.Children = b.leaves+1, nil
		compiled, err = b.compare(path, &n.comparison)
	}
	if err == nil {
		*text, err = wire.Marshal(n)
	}
	return compiled, err
}
