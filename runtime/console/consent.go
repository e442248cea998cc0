package console

import (
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/oauth"
)

// consentLifetime is how long a consent page can be answered.
const consentLifetime = time.Hour

// consentDigest ties a consent form's CSRF token to the sign-in and the request that it was shown for.
func (r *pageRequest) consentDigest() [sha256.Size]byte {
	return sha256.Sum256(append(r.signIn.Hash[:], r.URL.Query().Encode()...))
}

func (r *pageRequest) parseAuthorization() (*oauth.Authorization, error) {
	if r.OAuth == nil {
		return nil, fault.NotFoundf("This server offers OAuth only if it is started with --public-url.")
	}
	return r.OAuth.ParseAuthorization(r.Context(), r.URL.Query())
}

// showConsent asks the user whether an OAuth client may have access, and to what.
func showConsent(r *pageRequest) error {
	request, err := r.parseAuthorization()
	if err != nil {
		return err
	}
	if request.Mistake() != "" {
		// Anyone can register any address, so the user is not sent there without a word.
		r.status = http.StatusBadRequest
	}
	projects, _, err := r.listProjects(0, maxListed)
	if err != nil {
		return err
	}
	r.Data["request"], r.Data["projects"] = request, projects
	r.Data["may_write"] = request.AsksToWrite && (r.Member == nil || r.Member.Role != directory.Viewer)
	r.Data["token"], err = r.seal(oauth.AuthorizePath, consentLifetime, r.consentDigest())
	if err != nil {
		return err
	}
	// A browser applies form-action to the redirect that follows a form, and this one leads to the client.
	r.w.Header().Set("Content-Security-Policy", sourcePolicy)
	return r.render("consent", "Allow access")
}

// answerConsent applies the consent form, and sends the browser back to the client.
func answerConsent(r *pageRequest) error {
	var shown [sha256.Size]byte
	if !r.unseal(oauth.AuthorizePath, r.PostFormValue("csrf_token"), &shown) || shown != r.consentDigest() {
		return fault.New(fault.PermissionDenied, "That answer did not come from this page, or the page was too old. Check the request, and answer again.")
	}
	request, err := r.parseAuthorization()
	if err != nil {
		return err
	}
	if r.PostFormValue("decision") != "allow" {
		return r.redirect(request.Deny())
	}
	project, ok := ident.Parse(r.PostFormValue("project_id"))
	if !ok {
		return fault.Invalid("Choose a project.")
	}
	address, err := request.Approve(r.Context(), r.bearer(), project, r.PostFormValue("access") != "full")
	if err != nil {
		return err
	}
	return r.redirect(address)
}

// showGrants lists the OAuth grants that the user gave, or may manage.
func showGrants(r *pageRequest) (err error) {
	r.Data["list"], err = r.administer(http.MethodGet, "grants?"+r.pageQuery(rowsPerPage).Encode(), nil)
	if err != nil {
		return err
	}
	return r.render("grants", "Connected clients")
}

func revokeGrant(r *pageRequest) error {
	if err := r.deleteRecord("grants"); err != nil {
		return err
	}
	return r.done(notice{Text: "The client's access is revoked."})
}
