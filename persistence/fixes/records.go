// Package fixes keeps a project's fixes, their versions and the investigations
// behind them. They are users' data: nothing here is ever derived again. It imports
// persistence, audit, directory, spans, index/analysis and protocol.
package fixes

import (
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Status is a fix's stage in triage.
type Status string

// The statuses.
const (
	Draft      Status = "draft"
	Open       Status = "open"
	InProgress Status = "in_progress"
	Resolved   Status = "resolved"
	Archived   Status = "archived"
)

// Statuses lists the statuses.
var Statuses = []Status{Draft, Open, InProgress, Resolved, Archived}

// Fix is a proposed change that addresses a problem in an agent. Its long texts are in its
// versions and its investigation, so that a list of all fixes is quick to read.
type Fix struct {
	ID ident.ID `json:"id"`
	// Incident is zero for a fix that was written by hand.
	Incident ident.ID `json:"incident,omitzero"`
	// Aliases are the ids that its incident has had since, as signatures changed or templates merged.
	Aliases []ident.ID `json:"aliases,omitzero"`
	// Related are other incidents that are symptoms of the same problem, and share this fix.
	Related []ident.ID `json:"related,omitzero"`
	Thread  ident.ID   `json:"thread"`

	Title      string  `json:"title"`
	Status     Status  `json:"status"`
	Severity   string  `json:"severity"`
	Category   string  `json:"category"`
	Label      string  `json:"label"`
	Workflow   string  `json:"workflow"`
	Source     string  `json:"source"`
	Confidence float64 `json:"confidence"`
	// WorkflowTerm is the index term of a workflow whose name is not stored in Workflow.
	WorkflowTerm analysis.Term `json:"workflow_term,omitzero,string"`
	// Causes say why the problem occurs, and Scope where it can occur, such as in which step. An
	// investigation gives their plain values, and those that are trace text are concealed on saving.
	Causes []Cause     `json:"causes,omitzero"`
	Scope  []Condition `json:"scope,omitzero"`
	// Onset is when the problem began, by its traces' starts.
	Onset wire.Time `json:"onset,omitzero"`
	// Traces are linked by hand. Those of an incident are in the index.
	Traces     []string    `json:"traces,omitzero"`
	Quotations []Quotation `json:"quotations,omitzero"`
	Versions   int         `json:"versions"`
	// EditsChecked means that every text has been through the Editor. A release that has
	// none drops the field when it writes the fix.
	EditsChecked bool `json:"edits_checked,omitzero"`
	// Basis is set while only the investigator has written the fix.
	Basis *Basis `json:"basis,omitzero"`

	// Assignee is the address of whoever is to work on it.
	Assignee string `json:"assignee,omitzero"`
	// Revision counts the changes by people, and the server's changes of status or version.
	Revision int `json:"revision,omitzero"`
	// History is the latest of those changes, oldest first.
	History []Activity `json:"history,omitzero"`

	AcceptedBy     string        `json:"accepted_by,omitzero"`
	AcceptedAt     wire.Time     `json:"accepted_at,omitzero"`
	ResolvedBy     string        `json:"resolved_by,omitzero"`
	ResolvedAt     wire.Time     `json:"resolved_at,omitzero"`
	ResolutionNote string        `json:"resolution_note,omitzero"`
	Verification   *Verification `json:"verification,omitzero"`
	Runs           []Run         `json:"runs,omitzero"`
	// ResolvedAtNanos is ResolvedAt exactly, since a stored time keeps only milliseconds. The first
	// release did not store it.
	ResolvedAtNanos int64 `json:"resolved_at_nanos,omitzero,string"`
	// Dismissal is set while the fix is archived, unless an earlier release archived it.
	Dismissal *Dismissal `json:"dismissal,omitzero"`
	// ReturnReason says why a dismissed fix became a draft again.
	ReturnReason string `json:"return_reason,omitzero"`

	CreatedAt wire.Time `json:"created_at"`
	UpdatedAt wire.Time `json:"updated_at"`
	// Number orders fixes that were made in the same millisecond.
	Number int64 `json:"number,string"`
}

// Basis is what the latest investigation had to go on, and what it concluded.
type Basis struct {
	// Failing and Traces count the incident's traces and all those of its workflow.
	Failing int `json:"failing"`
	Traces  int `json:"traces"`
	// Cause is a digest of the cause that was named, if one was. An untouched draft is written
	// again as its incident grows, and gets a new version only when this changes. So its texts
	// may state figures, and the digest must not depend on them.
	Cause string `json:"cause,omitzero"`
	// Symptoms is a digest of the problem's incidents, and of the figures of those that are changes.
	Symptoms string `json:"symptoms,omitzero"`
	// OfChange means that the incident is a change, which later traces may disprove.
	OfChange bool `json:"of_change,omitzero"`
}

// Dismissal records the archiving of a fix.
type Dismissal struct {
	At wire.Time `json:"at"`
	// Basis is the one that the draft had, for as long as nobody edits the archived fix.
	Basis *Basis `json:"basis,omitzero"`
}

// IsOfFirstRelease reports whether the first release wrote the basis. Such a draft is never withdrawn
// as a duplicate, since an upgrade must not remove a fix that someone may have linked to.
func (b *Basis) IsOfFirstRelease() bool { return b.Symptoms == "" }

// Run is a pull request that someone opened for a fix.
type Run struct {
	Status   string `json:"status"`
	Provider string `json:"provider"`
	URL      string `json:"pr_url"`
}

// Content is the sections of a fix that have versions.
type Content struct {
	RootCause string `json:"root_cause"`
	Evidence  string `json:"evidence_reasoning"`
	ActionMD  string `json:"recommended_action_md"`
}

// Version is a fix's content after one edit. Numbers start at 1 and have no gaps.
type Version struct {
	Number int `json:"version_no"`
	Content
	EditedBy  string    `json:"edited_by"`
	CreatedAt wire.Time `json:"created_at"`
}

// Investigation records how a fix was arrived at: the steps taken, the recommended action
// and the factors of its confidence.
type Investigation struct {
	Steps   []Step   `json:"steps"`
	Action  Action   `json:"action"`
	Factors []Factor `json:"factors"`
}

// Step is one thing that an investigation did, with what it asked and what it found.
type Step struct {
	Number    int            `json:"step_no"`
	Name      string         `json:"name"`
	Summary   string         `json:"summary"`
	Input     map[string]any `json:"input"`
	Result    map[string]any `json:"result"`
	CreatedAt wire.Time      `json:"created_at"`
}

// Action is what to do about a fault.
type Action struct {
	Title        string       `json:"title"`
	Steps        []ActionStep `json:"steps"`
	Verification []string     `json:"verification"`
	Risk         string       `json:"risk_assessment"`
	Rollback     string       `json:"rollback_plan"`
}

// ActionStep is one step of an action. Its Type is "step".
type ActionStep struct {
	Type         string  `json:"type"`
	Title        string  `json:"title"`
	Content      string  `json:"content"`
	CodeLocation *string `json:"code_location"`
}

// Factor is one part of a fix's confidence, which is the sum of each Weight times
// its Value. Values are from 0 to 1, and weights add up to 1.
type Factor struct {
	Name   string  `json:"factor"`
	Weight float64 `json:"weight"`
	Value  float64 `json:"value"`
	Detail string  `json:"detail"`
}
