package console

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/sso"
)

// ssoAttempt is a single sign-on that is under way.
type ssoAttempt struct {
	sso.Attempt
	// Next is the page to go on to.
	Next string
}

// HasSSO reports whether the server has an identity provider.
func (r *pageRequest) HasSSO() bool { return r.SSO != nil }

// beginSSO sends the browser to the identity provider.
func beginSSO(r *pageRequest) error {
	if r.SSO == nil {
		return fault.NotFoundf("This server has no single sign-on.")
	}
	address, attempt, err := r.SSO.Begin(r.Context())
	if err != nil {
		return r.refuseSSO(err)
	}
	if err := r.setCookie(attemptCookie, ssoAttempt{attempt, pageOrHome(r.Param("next"))}); err != nil {
		return err
	}
	return r.redirect(address)
}

// memberships is what the identity provider has vouched for, while the user chooses among them.
type memberships struct {
	Attempt ssoAttempt
	Members []ident.ID
}

const membershipsPurpose = "memberships"

// finishSSO signs in the member whose address the identity provider has verified. One who is in
// several organizations is asked to choose.
func finishSSO(r *pageRequest) error {
	var vouched memberships
	if r.SSO == nil || !r.readCookie(attemptCookie, &vouched.Attempt) {
		return r.refuseSSO(sso.ErrStale)
	}
	r.clearCookie(attemptCookie)
	r.Data["next"] = vouched.Attempt.Next
	email, err := r.SSO.Finish(r.Context(), vouched.Attempt.Attempt, r.URL.Query())
	if err != nil {
		return r.refuseSSO(err)
	}
	var found struct {
		Items []directory.Member `json:"items"`
	}
	if err := r.askAsOperator("/admin/members", url.Values{"email": {email}}, &found); err != nil {
		return err
	}
	switch len(found.Items) {
	case 0:
		return r.refuseSSO(fault.New(fault.PermissionDenied, "%.254s is not a member here. Ask one of your organization's admins to add it.", email))
	case 1:
		return r.signInMember(vouched.Attempt, found.Items[0].ID)
	}
	var choices []object
	for _, member := range found.Items {
		var org directory.Org
		if err := r.askAsOperator("/admin/orgs/"+member.Org.String(), nil, &org); err != nil {
			return err
		}
		vouched.Members, choices = append(vouched.Members, member.ID), append(choices, object{"member": member, "org": org})
	}
	r.Data["choices"] = choices
	r.Data["token"], err = r.seal(membershipsPurpose, attemptCookie.lifetime, vouched)
	if err != nil {
		return err
	}
	return r.render("organizations", "Choose an organization")
}

// askAsOperator reads from the admin API before anyone has signed in.
func (r *pageRequest) askAsOperator(path string, query url.Values, into any) error {
	return r.Admin.Do(r.Context(), admin.Request{Method: http.MethodGet, Path: path, Query: query.Encode()}).Decode(into)
}

// chooseOrganization applies the form of someone who is a member of several organizations.
func chooseOrganization(r *pageRequest) error {
	var vouched memberships
	member, _ := ident.Parse(r.PostFormValue("member")) // What is not an id is not in the list.
	if !r.unseal(membershipsPurpose, r.PostFormValue("token"), &vouched) || !slices.Contains(vouched.Members, member) {
		return sso.ErrStale
	}
	return r.signInMember(vouched.Attempt, member)
}

// signInMember ends a single sign-on. The store refuses a second sign-in from the same attempt.
func (r *pageRequest) signInMember(attempt ssoAttempt, member ident.ID) error {
	err := r.startSignIn(admin.Proof{Member: member}, member.Slot(), attempt.Verifier)
	if hasStatus(err, http.StatusConflict) || hasStatus(err, http.StatusUnauthorized) {
		return r.refuseSSO(sso.ErrStale)
	} else if err != nil {
		return err
	}
	return r.redirect(attempt.Next)
}

// refuseSSO logs why a single sign-on failed, and shows the login page with the public reason.
func (r *pageRequest) refuseSSO(err error) error {
	if !errors.Is(err, sso.ErrStale) {
		r.Log.Warn("a single sign-on was refused", "error", err)
	}
	r.showError(err)
	return showLogin(r)
}
