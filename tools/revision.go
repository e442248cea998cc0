package tools

import "github.com/callboard/callboard/protocol/fault"

// Expectation is the argument with which a caller makes sure that it changes what it has read.
type Expectation struct {
	Revision *int `json:"expected_revision" doc:"Fail if revision is another."`
}

// Check returns a conflict if a revision is expected, and the thing that noun names is at another.
func (e Expectation) Check(noun string, revision int) error {
	if e.Revision == nil || *e.Revision == revision {
		return nil
	}
	return fault.New(fault.Conflict, "The %s has changed since revision %d, and is now at %d. Nothing was saved: read it again.", noun, *e.Revision, revision)
}
