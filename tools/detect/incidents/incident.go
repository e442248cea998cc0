// Package incidents says which incidents a project has, which traces each holds, and which fix
// covers it. An incident is the traces that share an error's template, a detection's signature or
// a change for the worse. The package imports scoring, signature, shift, query, the workspace,
// persistence and protocol.
package incidents

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
)

// Kind says what an incident's traces have in common.
type Kind string

// The kinds of incidents.
const (
	Error     Kind = "error"
	Detection Kind = "detection"
	Change    Kind = "change"
)

// LinkedTraces is how many traces a fix links to.
const LinkedTraces = 10

// Incident is a group of traces that show one problem. It is not stored: it is counted from the
// index when asked for, so it always agrees with the index.
type Incident struct {
	ID   ident.ID
	Kind Kind
	// Workflow, Step, Tool and Template are untrusted text from traces. Step is that of the span that
	// failed or was flagged, or the step that a change is about. Reason is the kind of a classifier's
	// finding or of a change's leading signal. Template is an error with # for each part that varies.
	Workflow, Step, Tool, Reason, Template string
	// Detected is set for the kind Detection, and Change for the kind Change.
	Detected *detections.Detection
	Change   *changes.Change
	// Cured means that a retry or a fallback made up for these errors. They need no fix by themselves.
	Cured bool
	// Provisional means that traces of the workflow are being reindexed after an upgrade, and may yet
	// show that an existing fix covers the incident. It should get no fix until they have been.
	Provisional bool

	// Count is the number of its traces, and WorkflowTraces the number of all its workflow's traces
	// from First on.
	Count, WorkflowTraces int
	// First and Last are the starts of its earliest and latest traces.
	First, Last wire.Time
	// Examples are its latest traces, up to LinkedTraces of them, the latest first. Sets share them,
	// so they must not be changed.
	Examples []Occurrence

	// aliases are the ids that it had earlier.
	aliases []ident.ID
}

// Occurrence is one trace of an incident.
type Occurrence struct {
	Trace trace.ID
	Start wire.Time
}

// FixID returns the id to give to the fix that is drafted for an incident.
func FixID(incident ident.ID) ident.ID { return ident.Derive(incident, "fix") }

// errorInResult is the reason of a finding that a tool's result reports an error.
const errorInResult = "error_result"

// wastefulChanges are the kinds of change with which users still get their answers.
var wastefulChanges = []string{shift.Cost, shift.Tokens, shift.CachedShare, shift.LLMCalls, shift.ToolCalls, shift.Latency, shift.StepLatency, shift.RetryRate}

// Severity returns low, medium, high or critical. It grows with the number of traces, and with
// their share of the workflow's traffic since the first. Cured errors are always low. A change
// that only wastes money or time is never critical, and a tool that often fails unnoticed is at
// least high, since users may be told that it worked.
func (i *Incident) Severity() string {
	switch share := float64(i.Count) / float64(max(i.WorkflowTraces, i.Count)); {
	case i.Cured:
		return "low"
	case i.Count >= 10 && share >= 0.5 && (i.Kind != Change || !slices.Contains(wastefulChanges, i.Reason)):
		return "critical"
	case i.Count >= 5 && share >= 0.1, i.Count >= 10 && i.Reason == errorInResult:
		return "high"
	case i.Count >= 3:
		return "medium"
	}
	return "low"
}

func newestFirst(a, b Occurrence) int {
	return cmp.Or(cmp.Compare(b.Start, a.Start), bytes.Compare(a.Trace[:], b.Trace[:]))
}

// add counts one more trace, and keeps it if it is among the newest.
func (i *Incident) add(o Occurrence) {
	if i.Count == 0 {
		i.First, i.Last = o.Start, o.Start
	}
	i.Count, i.First, i.Last = i.Count+1, min(i.First, o.Start), max(i.Last, o.Start)
	if len(i.Examples) < LinkedTraces || o.Start >= i.Examples[LinkedTraces-1].Start {
		at, _ := slices.BinarySearchFunc(i.Examples, o, newestFirst)
		i.Examples = slices.Insert(i.Examples, at, o)[:min(len(i.Examples)+1, LinkedTraces)]
	}
}
