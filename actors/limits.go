package actors

import (
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// maxInFlight bounds a project's running calls, and with them its mailboxes.
const maxInFlight = 256

// memberPagesPerMinute is each member's own budget in a project.
const memberPagesPerMinute = 600

// Refusal is the error of a request that the tree did not take. Nothing was done.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// The refusals.
const (
	ErrProjectFull     Refusal = "the project is at its cap of sessions"
	ErrOrgFull         Refusal = "the organization is at its cap of sessions"
	ErrBudgetSpent     Refusal = "the project's budget of calls is spent"
	ErrTooManyInFlight Refusal = "the project has too many calls in flight"
	ErrNoSession       Refusal = "the session has ended"
	ErrRevoked         Refusal = "the credential or its project has been deleted"
	ErrDraining        Refusal = "the tree is draining"
)

// ErrFailed answers a request whose actor panicked. The request may have taken effect.
var ErrFailed = fault.New(fault.Internal, "Internal error. The server's log has the cause.")

func limit(own *int, servers int) int {
	if own != nil {
		return *own
	}
	return servers
}

func (t *Tree) projectSessions(record *directory.Project) int {
	return limit(record.Limits.Sessions, t.config.ProjectSessions)
}

func (t *Tree) callsPerMinute(record *directory.Project) int {
	return limit(record.Limits.CallsPerMinute, t.config.CallsPerMinute)
}

func (t *Tree) orgSessions(id ident.ID) int {
	if record, exists := t.directory.Org(id); exists {
		return limit(record.Limits.Sessions, t.config.OrgSessions)
	}
	return 0
}
