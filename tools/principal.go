package tools

import (
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/directory"
)

// Principal is who makes a call, and the project that they act in, as both stood when
// the call was authenticated.
type Principal struct {
	// Credential is nil for the operator.
	Credential *directory.Credential
	// Member is the person whom the credential stands for, or nil.
	Member  *directory.Member
	Project *directory.Project
	// Ingesting means that the call came by one of the routes for sending data. Those are not
	// recorded in the audit log.
	Ingesting bool
}

// IsReadOnly reports whether the principal is a viewer, or has a read-only grant.
func (p Principal) IsReadOnly() bool {
	return p.Member != nil && p.Member.Role == directory.Viewer || p.Credential != nil && p.Credential.Grant != nil && p.Credential.Grant.ReadOnly
}

// AuditDraft returns the audit log's entry for an action of the principal, without its target.
func (p Principal) AuditDraft(action string) audit.Entry {
	return audit.Entry{
		Actor: directory.ActorOf(p.Credential, p.Member), Action: action,
		Subject: audit.Subject{Org: p.Project.Org, Project: p.Project.ID},
	}
}
