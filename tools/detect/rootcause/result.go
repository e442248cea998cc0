// Package rootcause finds the causes of an incident. It chooses the traces to compare, and leaves
// the comparison to package explain. It imports incidents, the query packages, the workspace,
// persistence and protocol.
package rootcause

import (
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/wire"
)

// Result explains an incident. Its values are text from traces, and are not concealed.
type Result struct {
	// Causes hold together, and the strongest is first. There are none if nothing is beyond chance.
	// A fault that lasts over several releases has the operator "in", with the first release first.
	Causes []fixes.Cause
	// Alternatives hold in much the same traces as a cause, so the data cannot tell them from it.
	Alternatives []fixes.Condition
	// Scope selects the traces in which the problem can occur: those of the workflow, and of the
	// step if the problem has one.
	Scope []fixes.Condition
	// Onset is the start of the first trace that shows the problem, and is zero if it was always
	// there. End is the start of the last one, and is zero unless the problem has stopped.
	Onset, End wire.Time
	// Cleared are the latest release and prompt before the onset, if the problem did not begin with them.
	Cleared []Release
	// Affected counts the incident's traces, and Baseline the others that they were compared with.
	Affected, Baseline int
}

// Release is a version or a prompt that came into use before a problem began.
type Release struct {
	// Field and Value name it, such as "version" and "2.2.0".
	Field, Value string
	// Since is the start of its first trace.
	Since wire.Time
	// Passed counts its traces before the onset in which the problem could have occurred.
	Passed int
}
