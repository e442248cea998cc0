package console

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/httperror"
)

var errWrongSecret = httperror.New(http.StatusUnauthorized, "That is neither the admin token nor a key with full access.")

func showLogin(r *pageRequest) error { return r.render("login", "Sign in") }

func redirectToLogin(r *pageRequest) error { return r.redirect(loginPath) }

// signIn applies the login form.
func signIn(r *pageRequest) error {
	if err := r.signInWith(r.PostFormValue("secret")); err != nil {
		return err
	}
	return r.redirect(pageOrHome(r.Param("next")))
}

// signInWith signs the user in with the admin token or a key.
func (r *pageRequest) signInWith(secret string) error {
	secret = strings.TrimSpace(secret)
	var proof admin.Proof
	slot := ident.RandomSlot(ident.AllShards())
	if !auth.IsAdminToken(secret, r.AdminToken) {
		key, wellFormed := directory.DigestOf([]byte(secret))
		if !wellFormed {
			return errWrongSecret
		}
		proof.Key, slot = new(admin.Bearer(key)), key.Slot
	}
	err := r.startSignIn(proof, slot, rand.Text())
	if hasStatus(err, http.StatusUnauthorized) {
		return errWrongSecret
	}
	return err
}

// startSignIn stores a sign-in in a slot, and sets its cookie. Each nonce makes at most one there.
func (r *pageRequest) startSignIn(proof admin.Proof, slot ident.Slot, nonce string) error {
	// The prefix keeps the digest from being that of any secret that a request could bear.
	proof.SignIn = admin.Bearer{Slot: slot, Hash: sha256.Sum256([]byte("sign-in " + nonce))}
	if _, err := admin.SignIn.Call(r.Context(), r.Admin, slot, proof); err != nil {
		return err
	}
	r.signIn = proof.SignIn
	return r.setCookie(signInCookie, r.signIn)
}

// pageOrHome returns the path and the query of an address if they are in the console, and
// otherwise the console's home.
func pageOrHome(address string) string {
	next, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(next.Path, "/console/") || strings.Contains(next.Path, "..") {
		return "/console/"
	}
	return next.RequestURI()
}

// signOut ends the sign-in in the store, so that no copy of its cookie works on any node.
func signOut(r *pageRequest) error {
	if r.readCookie(signInCookie, &r.signIn) {
		_, err := admin.SignOut.CallAs(r.Context(), r.Admin, r.signIn, struct{}{})
		if err != nil && !hasStatus(err, http.StatusUnauthorized) {
			r.renderError(err)
			return nil
		}
	}
	r.clearCookie(signInCookie)
	if next := r.PostFormValue("next"); next != "" {
		return r.redirect(loginURL(next))
	}
	return redirectToLogin(r)
}

func loginURL(next string) string { return loginPath + "?" + url.Values{"next": {next}}.Encode() }

// resumeSecretField is the field with which a form is sent again after its sign-in has ended.
const resumeSecretField = "sign_in_with"

// askToSignIn leads to the login page. For a form, it shows a page that keeps the form's fields, and
// sends them again once the user has signed in.
func (r *pageRequest) askToSignIn() error {
	if r.Method != http.MethodPost {
		return r.redirect(loginURL(r.URL.RequestURI()))
	}
	r.status = http.StatusUnauthorized
	r.PostForm.Del(resumeSecretField)
	return r.render("resume", "Sign in")
}
