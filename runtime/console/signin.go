package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

const (
	sessionCookie = "callboard_pass"
	emailCookie   = "callboard_email"
)

var (
	errSignedOut = errors.New("not signed in")
	errNoProject = fault.NotFoundf("There is no such project.")
	errNotAdmin  = fault.New(fault.PermissionDenied, "This page is for the administrator. Sign in with the admin token to see it.")
)

// authorize identifies the user, and checks that they may see the page and its project. It
// charges a project's page as one call of its budget, however many tools the page calls.
func (r *pageRequest) authorize(access accessLevel) (err error) {
	if access == anyone {
		return nil
	}
	session, ok := r.cookies.decode(r.cookie(sessionCookie))
	if !ok {
		return errSignedOut
	}
	r.IsAdmin = session.Admin
	if !session.Admin {
		r.key = &auth.Caller{Digest: session.Key}
		if r.keyProject, err = r.projectOf(session.Key); err != nil {
			return err
		}
	}
	r.SignedIn = true
	if access == adminOnly && !session.Admin {
		return errNotAdmin
	}
	named := r.PathValue("project")
	if named == "" {
		return nil
	}
	if r.project, ok = ident.Parse(named); !ok || !session.Admin && r.project != r.keyProject {
		return errNoProject
	}
	r.Base = projectPath(r.project)
	r.Project, err = r.callToolWithLimits(actors.Budgeted, "whoami", nil)
	return err
}

func projectPath(project ident.ID) string { return "/console/p/" + project.String() }

// projectOf returns a key's project, or errSignedOut if the key may not use MCP.
func (r *pageRequest) projectOf(key directory.Digest) (ident.ID, error) {
	response, err := r.Core.Do(r.Context(), dispatch.Request{Op: dispatch.OpAuthenticate, Caller: auth.Caller{Digest: key}, Purpose: auth.ForMCP})
	if httpErr, ok := errors.AsType[*httperror.Error](err); ok && httpErr.Status != http.StatusServiceUnavailable {
		return ident.ID{}, errSignedOut
	}
	return response.Identity.Project, err
}

func showLogin(r *pageRequest) error {
	r.Data["next"] = r.FormValue("next")
	return r.render("login", "Sign in")
}

// signIn checks the submitted admin token or project key, sets the session cookie and
// redirects.
func signIn(r *pageRequest) error {
	secret := strings.TrimSpace(r.PostFormValue("secret"))
	session := loginSession{Admin: auth.IsAdminToken(secret, r.AdminToken)}
	if !session.Admin {
		err := errSignedOut
		if key, wellFormed := directory.DigestOf([]byte(secret)); wellFormed {
			session.Key = key
			_, err = r.projectOf(key)
		}
		if errors.Is(err, errSignedOut) {
			r.status, r.Problem = http.StatusUnauthorized, "That is neither the admin token nor a project key with full access."
			return showLogin(r)
		}
		if err != nil {
			return err
		}
	}
	sealed, err := r.cookies.encode(session)
	if err != nil {
		return err
	}
	r.setCookie(sessionCookie, sealed, int(sessionLifetime.Seconds()))
	next, err := url.Parse(r.PostFormValue("next"))
	if err != nil || !strings.HasPrefix(next.Path, "/console/") || strings.Contains(next.Path, "..") {
		next = &url.URL{Path: "/console/"}
	}
	return r.redirect(next.RequestURI())
}

func signOut(r *pageRequest) error {
	if session, ok := r.cookies.decode(r.cookie(sessionCookie)); ok {
		r.cookies.revoke(session)
	}
	r.setCookie(sessionCookie, "", -1)
	return r.redirect("/console/login")
}

func (r *pageRequest) cookie(name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // What cannot be read is as good as absent.
	return value
}

// setCookie sets a cookie that lasts for the given seconds. It is SameSite Lax, not Strict, so
// that a link in a tool's result opens signed in.
func (r *pageRequest) setCookie(name, value string, seconds int) {
	http.SetCookie(r.w, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: "/console", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Origin(), "https:"),
	})
}

// Origin returns the server's base URL as this user reaches it.
func (r *pageRequest) Origin() string {
	switch {
	case r.PublicURL != "":
		return r.PublicURL
	case r.Config.TLS:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
