package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
)

var (
	errSignedOut    = errors.New("not signed in")
	errNoProject    = fault.NotFoundf("There is no such project, or it is not one of yours.")
	errAdminsOnly   = fault.New(fault.PermissionDenied, "This is for admins. Sign in as one, or with the admin token.")
	errOperatorOnly = fault.New(fault.PermissionDenied, "This is for the server's operator. Sign in with the admin token to see it.")
)

// authorize identifies the user, and checks that they may see the page and its project. It
// charges a project's page as one call, however many tools the page calls.
func (r *pageRequest) authorize(access accessLevel) error {
	if access == anyone {
		return nil
	}
	if err := r.identify(); err != nil {
		return err
	}
	switch {
	case access == admins && !r.IsAdmin():
		return errAdminsOnly
	case access == operatorOnly && !r.IsOperator:
		return errOperatorOnly
	case r.PathValue("project") == "":
		return nil
	}
	id, ok := ident.Parse(r.PathValue("project"))
	if !ok || !r.IsOperator && !slices.ContainsFunc(r.Projects, func(p admin.ProjectName) bool { return p.ID == id }) {
		return errNoProject
	}
	r.project, r.Base = id, projectPath(id)
	budget := actors.Budgeted
	if r.Member != nil {
		budget = actors.MemberBudgeted
	}
	var err error
	r.Project, err = r.callToolWithLimits(budget, "whoami", nil)
	return err
}

// identify finds out who holds the request's sign-in. A form that is sent again after its sign-in
// ended may carry a secret to sign in with.
func (r *pageRequest) identify() (err error) {
	if secret := r.PostFormValue(resumeSecretField); secret != "" {
		if err := r.signInWith(secret); err != nil {
			return err
		}
	} else if !r.readCookie(signInCookie, &r.signIn) {
		return errSignedOut
	}
	r.Visitor, err = admin.Identify.CallAs(r.Context(), r.Admin, r.signIn, struct{}{})
	if hasStatus(err, http.StatusUnauthorized) {
		return errSignedOut
	}
	r.SignedIn = err == nil
	return err
}

// bearer returns what the admin API knows the user by, which is nil for the operator.
func (r *pageRequest) bearer() *admin.Bearer {
	if r.IsOperator {
		return nil
	}
	return &r.signIn
}

// IsAdmin reports whether the user may manage their projects.
func (r *pageRequest) IsAdmin() bool {
	return r.IsOperator || r.Member != nil && r.Member.Role == directory.Admin
}

// ManagesOrg reports whether the user may also manage what concerns a whole organization.
func (r *pageRequest) ManagesOrg() bool {
	return r.IsOperator || r.IsAdmin() && r.Member.Projects == nil
}

// MayUse reports whether the user may call a tool that makes changes.
func (r *pageRequest) MayUse(tool string) bool {
	return r.MayRead(tool) && (r.Member == nil || r.Member.Role != directory.Viewer) && !field[bool](r.Project, "is_archived")
}

// MayRead reports whether the user may call a tool that only reads.
func (r *pageRequest) MayRead(tool string) bool {
	return r.IsOperator || !r.IsToolDisabled(tool, r.Member != nil)
}

func projectPath(project ident.ID) string { return "/console/p/" + project.String() }
