// Package playbook has the wording and the advice for each kind of problem, and chooses among
// them. It is pure. It imports shift for the kinds of change, detections, fixes and protocol.
//
// The texts are templates. {step} is the step to work on, {detection} the detection's name,
// {error} the exception's class, and {subject} what a changed figure is about.
package playbook

import "slices"

// Playbook is the template of a fix for one kind of problem.
type Playbook struct {
	Kind, Category, Label string
	// Vague means that the kind says little about what to change.
	Vague bool
	// Headline says what happens, and starts the title. Goal is the title of the action.
	Headline, Goal string
	// Explanation says what the kind means for the reader, if the headline does not.
	Explanation                  string
	Steps                        []Step
	Verification, Risk, Rollback string
}

// Step is the template of one step of a fix's recommended action.
type Step struct {
	Location       Location
	Title, Content string
}

// Location says which file and line a step should change.
type Location int

const (
	// AtSuspect is the step to work on.
	AtSuspect Location = iota
	// AtPrompt is the model call nearest that step.
	AtPrompt
	// AtEntry is the workflow's root.
	AtEntry
)

// WithAdviceOf returns the playbook with the first step of another in front, unless that one is
// vague. It is for a problem that contains another, such as a timeout inside a tool's result.
func (p Playbook) WithAdviceOf(other Playbook) Playbook {
	if !other.Vague {
		p.Steps = slices.Concat(other.Steps[:1], p.Steps)
	}
	return p
}
