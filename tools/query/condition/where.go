package condition

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// Where is the type of a tool's where argument: a list of rules and groups that must all hold.
// The decoder of arguments takes a lone rule or tree as a list of one.
type Where []wire.Raw

// Parse compiles the JSON of a where argument. See Where.Parse.
func Parse(path string, where wire.Raw) (*Condition, error) {
	text := strings.TrimSpace(string(where))
	if text == "" || text == "null" {
		return nil, nil
	}
	if !wire.Valid(where) {
		return nil, fault.Invalid(`%s must be JSON, such as [{"field":"has_error","operator":"=","value":true}].`, path)
	}
	list, _, err := tools.Decode[Where](path, where)
	if err != nil {
		return nil, err
	}
	return list.Parse(path)
}

// Parse compiles the condition, or returns nil if it is empty. Its error is a fault.Invalid that
// names the mistake by a path starting with the given one. An unknown key is an error, because
// ignoring it would answer a different question.
func (w Where) Parse(path string) (*Condition, error) {
	if len(w) == 1 && len(gjson.ParseBytes(w[0]).Map()) == 0 {
		return nil, nil
	}
	p := parser{shorthand: true}
	c, err := p.group(path, slices.Clone(w), "AND", 0)
	if err == nil && p.warnings != nil {
		return nil, fault.Invalid("%s A rule has field, operator and value, and a group has logic and children.",
			strings.Replace(p.warnings[0], " was ignored", "", 1))
	}
	return c, err
}

// shorthandGroup compiles a node that is a whole Tree, or an object whose only key is AND or OR.
// It returns nil for any other node.
func (p *parser) shorthandGroup(path string, text wire.Raw, depth int) (*Condition, error) {
	members := gjson.ParseBytes(text).Map()
	if members["conditions"].Exists() || members["root"].Exists() {
		c, _, err := p.tree(path, text, depth)
		return c, err
	}
	for key, value := range members {
		if logic := strings.ToUpper(key); len(members) == 1 && (logic == "AND" || logic == "OR") {
			children, err := decode[Where](p, path+"."+key, []byte(value.Raw))
			if err == nil && len(children) == 0 {
				err = p.errMissing(path+"."+key, "rules")
			}
			if err != nil {
				return nil, err
			}
			return p.group(path+"."+key, children, logic, depth)
		}
	}
	return nil, nil
}
