package condition

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// MaxRules is the most rules that one condition may have.
const MaxRules = 200

const (
	maxDepth    = 32
	maxWarnings = 20
)

// Tree is a condition as the config of a conditional detection gives it.
type Tree struct {
	Conditions []wire.Raw `json:"conditions,omitzero" doc:"The rules, joined by logic."`
	Logic      string     `json:"logic,omitzero" default:"AND" enum:"AND,OR"`
	Root       wire.Raw   `json:"root,omitzero" doc:"Instead of conditions: a group, whose children are rules or groups."`
}

// node is an element of a tree: a rule, or a group of nodes.
type node struct {
	Type string `json:"type,omitzero" enum:"rule,group"`
	Rule
	Logic    string     `json:"logic,omitzero" enum:"AND,OR" doc:"Of a group. AND, if absent."`
	Children []wire.Raw `json:"children,omitzero" doc:"Of a group: rules and groups."`
}

// nodeOrCause also has the other keys of an explanation's cause, so that causes can be used as rules.
type nodeOrCause struct {
	node
	AffectedShare float64 `json:"affected_share"`
	BaselineShare float64 `json:"baseline_share"`
}

// TreeSchema returns the JSON Schema of a Tree.
func TreeSchema() *jsonschema.Schema {
	schema := tools.SchemaOf[Tree]()
	schema.Properties["conditions"].Items = tools.SchemaOf[Rule]()
	schema.Properties["root"].Properties = tools.SchemaOf[node]().Properties
	return schema
}

// ParseTree compiles the JSON of a Tree, and also returns it in its normal form, which compiles
// to the same condition. Its error is a fault.Invalid, and its warnings name unknown keys.
func ParseTree(path string, given wire.Raw) (c *Condition, normal Tree, warnings []string, err error) {
	var p parser
	c, normal, err = p.tree(path, given, 0)
	return c, normal, p.warnings, err
}

// parser is the state of parsing one condition.
type parser struct {
	warnings []string
	rules    int
	// shorthand allows a node to be a Tree, or {"AND": [...]} or {"OR": [...]}.
	shorthand bool
}

// decode reads a part of a condition, and keeps its warnings.
func decode[T any](p *parser, path string, data []byte) (T, error) {
	value, warnings, err := tools.Decode[T](path, data)
	p.warnings = append(p.warnings, warnings[:min(len(warnings), maxWarnings-len(p.warnings))]...)
	return value, err
}

// errMissing returns the error for a part that lacks something. It includes the warnings, since
// an unknown key is the likely cause.
func (p *parser) errMissing(path, what string) error {
	return fault.Invalid("%s", strings.Join(append([]string{path + " needs " + what + "."}, p.warnings...), " "))
}

// tree compiles a Tree, and returns it in its normal form.
func (p *parser) tree(path string, given wire.Raw, depth int) (c *Condition, tree Tree, err error) {
	tree, err = decode[Tree](p, path, given)
	switch {
	case err != nil:
	case tree.Root != nil && len(tree.Conditions) > 0:
		err = fault.Invalid("%s takes conditions or root, not both.", path)
	case tree.Root != nil:
		tree.Conditions, tree.Logic = nil, ""
		c, err = p.node(path+".root", &tree.Root, depth)
	case len(tree.Conditions) > 0:
		c, err = p.group(path+".conditions", tree.Conditions, tree.Logic, depth)
	default:
		err = p.errMissing(path, "conditions or root")
	}
	return c, tree, err
}

// group compiles a list of nodes joined by AND or OR, and rewrites their JSON in its normal form.
func (p *parser) group(path string, children []wire.Raw, logic string, depth int) (_ *Condition, err error) {
	parts := make([]*Condition, len(children))
	for n := range children {
		parts[n], err = p.node(fmt.Sprintf("%s[%d]", path, n), &children[n], depth)
		if err != nil {
			return nil, err
		}
	}
	return join(parts, logic == "AND"), nil
}

// node compiles one node, and rewrites its JSON in its normal form.
func (p *parser) node(path string, text *wire.Raw, depth int) (c *Condition, err error) {
	if depth > maxDepth {
		return nil, fault.Invalid("Groups are nested past the limit of %d levels.", maxDepth)
	}
	if p.shorthand {
		c, err = p.shorthandGroup(path, *text, depth+1)
		if c != nil || err != nil {
			return c, err
		}
	}
	given, err := decode[nodeOrCause](p, path, *text)
	n := given.node
	switch isGroup := n.Type == "group" || len(n.Children) > 0; {
	case err != nil:
	case isGroup && (n.Type == "rule" || n.Field != ""):
		err = fault.Invalid("%s must be a rule with a field or a group with children, not both.", path)
	case isGroup && len(n.Children) == 0:
		err = p.errMissing(path, "children")
	case isGroup:
		n = node{Type: "group", Logic: cmp.Or(n.Logic, "AND"), Children: n.Children}
		c, err = p.group(path+".children", n.Children, n.Logic, depth+1)
	case p.rules == MaxRules:
		err = fault.Invalid("%s is past the limit of %d rules.", path, MaxRules)
	default:
		p.rules, n.Children = p.rules+1, nil
		c, err = p.rule(path, &n.Rule)
	}
	if err == nil {
		*text, err = wire.Marshal(n)
	}
	return c, err
}
