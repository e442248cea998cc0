// Package toolscript is a script of calls that covers every tool, in an order in which each call finds
// what it needs. The soak test and the benchmarks both run it. Of the project it imports only chaos/client.
package toolscript

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
)

// A Step is one tool call of a script.
type Step struct {
	Tool string
	// Variant tells apart the steps that call the same tool.
	Variant string
	// variableArgs lists, with spaces between them, the arguments that come from Variables.
	variableArgs string
	// fixedArgs holds the other arguments.
	fixedArgs client.Params
	// captures says which variables the result sets.
	captures paths
}

// paths maps the names of variables to gjson paths, which a result must have.
type paths map[string]string

// ErrMissingValue marks a result without a value that its step captures.
var ErrMissingValue = errors.New("the result lacks a value")

// CheckCoverage fails if the tools of a tools/list include one that EveryTool does not call.
func CheckCoverage(tools gjson.Result) error {
	for _, name := range tools.Get("#.name").Array() {
		if !slices.ContainsFunc(EveryTool, func(s Step) bool { return s.Tool == name.Str }) {
			return fmt.Errorf("the server has a tool that the script does not call: %s", name.Str)
		}
	}
	return nil
}

// Variables maps the names of arguments to their values, for one run of a script.
type Variables client.Params

// NewVariables returns the starting values of a run. The run will read the stored trace traceID,
// search for word, and write text as the user with that email.
func NewVariables(traceID, word, text, email string) Variables {
	const day = 24 * time.Hour
	vars := Variables{
		"trace_id": traceID, "query": word, "user_email": email, "version_no": 1, "status": "resolved",
		"response": client.Params{"value": text}, "type": "regex", "config": client.Params{"input_pattern": word},
		"from": time.Now().Add(-15 * day).Format(time.RFC3339), "to": time.Now().Add(day).Format(time.RFC3339),
	}
	for name := range strings.FieldsSeq("workflow_name session_id input question name display_name description title root_cause evidence_reasoning") {
		vars[name] = text
	}
	return vars
}

// Arguments returns the arguments of a step's call.
func (v Variables) Arguments(s Step) client.Params {
	arguments := client.Params{}
	maps.Copy(arguments, s.fixedArgs)
	for name := range strings.FieldsSeq(s.variableArgs) {
		arguments[name] = v[name]
	}
	return arguments
}

// Capture sets the variables that a step takes from its result.
func (v Variables) Capture(s Step, answer gjson.Result) error {
	for name, path := range s.captures {
		value := answer.Get(path)
		if !value.Exists() {
			return fmt.Errorf("%w: %s has nothing at %s", ErrMissingValue, s.Tool, path)
		}
		v[name] = value.Str
	}
	return nil
}

// Call makes a step's call, captures its result, and returns how long the server took to answer.
func (v Variables) Call(session *client.Session, s Step) (time.Duration, error) {
	capture := client.ToolResult(func(answer gjson.Result) error { return v.Capture(s, answer) })
	request, err := session.Prepare("tools/call", client.Params{"name": s.Tool, "arguments": v.Arguments(s)}, capture)
	if err != nil {
		return 0, err
	}
	took, err := session.DoTimed(request)
	if err != nil {
		return 0, fmt.Errorf("%s %s: %w", s.Tool, s.Variant, err)
	}
	return took, nil
}
