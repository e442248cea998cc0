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

// authorize finds out who is asking, and whether they may see the page and its project.
// A project's page is one call of its budget, however many tools it takes.
func (v *pageRequest) authorize(audience accessLevel) (err error) {
	if audience == anyone {
		return nil
	}
	p, ok := v.cookies.decode(v.cookie(sessionCookie))
	if !ok {
		return errSignedOut
	}
	if v.IsAdmin = p.Admin; !p.Admin {
		v.key = &auth.Caller{Digest: p.Key}
		if v.keyProject, err = v.projectOf(p.Key); err != nil {
			return err
		}
	}
	if v.SignedIn = true; audience == adminOnly && !p.Admin {
		return errNotAdmin
	}
	named := v.PathValue("project")
	if named == "" {
		return nil
	}
	if v.project, ok = ident.Parse(named); !ok || !p.Admin && v.project != v.keyProject {
		return errNoProject
	}
	v.Base = projectPath(v.project)
	v.Project, err = v.callToolWithLimits(actors.Budgeted, "whoami", nil)
	return err
}

func projectPath(project ident.ID) string { return "/console/p/" + project.String() }

// projectOf accepts only a key that may use MCP.
func (v *pageRequest) projectOf(key directory.Digest) (ident.ID, error) {
	who, err := v.Core.Authenticate(auth.Caller{Digest: key}, auth.ForMCP)
	if refusal, ok := errors.AsType[*httperror.Error](err); ok && refusal.Status != http.StatusServiceUnavailable {
		return ident.ID{}, errSignedOut
	}
	return who.Project, err
}

func showLogin(v *pageRequest) error {
	v.Data["next"] = v.FormValue("next")
	return v.render("login", "Sign in")
}

func signIn(v *pageRequest) error {
	secret := strings.TrimSpace(v.PostFormValue("secret"))
	p := loginSession{Admin: auth.IsAdminToken(secret, v.AdminToken)}
	if !p.Admin {
		err := errSignedOut
		if key, shaped := directory.DigestOf([]byte(secret)); shaped {
			p.Key = key
			_, err = v.projectOf(key)
		}
		if errors.Is(err, errSignedOut) {
			v.status, v.Problem = http.StatusUnauthorized, "That is neither the admin token nor a project key with full access."
			return showLogin(v)
		}
		if err != nil {
			return err
		}
	}
	sealed, err := v.cookies.encode(p)
	if err != nil {
		return err
	}
	v.setCookie(sessionCookie, sealed, int(sessionLifetime.Seconds()))
	next, err := url.Parse(v.PostFormValue("next"))
	if err != nil || !strings.HasPrefix(next.Path, "/console/") || strings.Contains(next.Path, "..") {
		next = &url.URL{Path: "/console/"}
	}
	return v.redirect(next.RequestURI())
}

func signOut(v *pageRequest) error {
	if p, ok := v.cookies.decode(v.cookie(sessionCookie)); ok {
		v.cookies.revoke(p)
	}
	v.setCookie(sessionCookie, "", -1)
	return v.redirect("/console/login")
}

func (v *pageRequest) cookie(name string) string {
	cookie, err := v.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // What cannot be read is as good as absent.
	return value
}

// setCookie is Lax, not Strict, so that a link in a tool's result opens signed in.
func (v *pageRequest) setCookie(name, value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: "/console", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(v.Origin(), "https:"),
	})
}

// Origin is the server's address as this visitor reaches it.
func (v *pageRequest) Origin() string {
	switch {
	case v.PublicURL != "":
		return v.PublicURL
	case v.Config.TLS:
		return "https://" + v.Host
	}
	return "http://" + v.Host
}
