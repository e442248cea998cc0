package admin

import (
	"context"
	"net/http"
	"slices"

	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/httperror"
)

// caller is who makes a request. The zero value is the operator.
type caller struct {
	credential *directory.Credential
	// member is nil unless the credential stands for a person.
	member *directory.Member
}

var (
	errUnauthenticated = httperror.New(http.StatusUnauthorized, "Admin token required")
	errOperatorOnly    = fault.New(fault.PermissionDenied, "Only the server's operator may do this, with the admin token.")
	errAdminOnly       = fault.New(fault.PermissionDenied, "This needs the admin role. Ask one of your organization's admins.")
	errWholeOrgOnly    = fault.New(fault.PermissionDenied, "This needs an admin who has all of the organization's projects.")
)

// authenticate returns the caller of a request. Only a sign-in and a personal key with full access
// are taken.
func authenticate(tenants *directory.Directory, bearer *Bearer) (caller, error) {
	if bearer == nil {
		return caller{}, nil
	}
	credential, member, known := auth.Identify(tenants, directory.Digest(*bearer))
	if !known || credential.Access != directory.SignIn && (credential.Access != directory.Full || member == nil) {
		return caller{}, errUnauthenticated
	}
	return caller{credential, member}, nil
}

func (c caller) isOperator() bool { return c.credential == nil }

func (c caller) isAdmin() bool {
	return c.isOperator() || c.member != nil && c.member.Role == directory.Admin
}

// owner is where a record belongs. Its project is zero if it concerns the whole organization.
type owner struct{ org, project ident.ID }

// manages reports whether the caller may read and change an owner's records. An admin who has only
// some projects manages nothing that concerns the whole organization, such as its members.
func (c caller) manages(o owner) bool {
	if c.isOperator() || !c.isAdmin() {
		return c.isOperator()
	}
	return o.org == c.member.Org && (c.member.Projects == nil || slices.Contains(*c.member.Projects, o.project))
}

// checkOwner refuses an owner that the caller does not manage. Another organization's ids are
// refused just as unknown ones are.
func (c caller) checkOwner(o owner) error {
	switch {
	case c.manages(o):
		return nil
	case !c.isAdmin():
		return errAdminOnly
	case o.org == c.member.Org && c.member.Projects != nil:
		return errWholeOrgOnly
	}
	return fault.NotFoundf("There is no such organization or project.")
}

// holds reports whether a credential is the caller's own: their member's, or else their key's.
func (c caller) holds(other *directory.Credential) bool {
	if c.member != nil {
		return other.Member == c.member.ID
	}
	return c.credential != nil && !other.Parent.IsZero() && other.Parent == c.credential.Parent
}

// audited returns a context whose commits are recorded as an action of the caller's.
func (c caller) audited(ctx context.Context, action string, given fields) context.Context {
	return audit.Begin(ctx, audit.Entry{Actor: directory.ActorOf(c.credential, c.member), Action: action, Fields: given.forAudit()})
}

// ownerOfProject returns the owner of a project's records. Its organization is zero if there is no
// such project.
func ownerOfProject(tenants *directory.Directory, id ident.ID) owner {
	if project, exists := tenants.Project(id); exists {
		return owner{project.Org, id}
	}
	return owner{project: id}
}
