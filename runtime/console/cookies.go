package console

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/securecookie"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/wire"
)

// cookie is one of the console's cookies. Each is encrypted, and none can be read by a script.
type cookie struct {
	name     string
	lifetime time.Duration
}

var (
	// signInCookie has the digest of a sign-in, which the store says is valid or not.
	signInCookie = cookie{"callboard_pass", directory.SignInLifetime}
	// attemptCookie has a single sign-on that is under way.
	attemptCookie = cookie{"callboard_sso", directory.ReplayWindow}
	// noticeCookie carries the result of a form to the page that follows it.
	noticeCookie = cookie{"callboard_notice", time.Minute}
	// emailCookie has the address that someone with a project key last signed a change with.
	emailCookie = cookie{"callboard_email", 365 * 24 * time.Hour}
)

// newCookieCodec returns the codec of cookies and of forms' tokens. Its keys are derived from the
// admin token, so what it encodes is valid on every node and across restarts, until that changes.
func newCookieCodec(adminToken string) *securecookie.SecureCookie {
	const keyBytes = 32
	keys, _ := hkdf.Key(sha256.New, []byte(adminToken), nil, "callboard console", 2*keyBytes) // It cannot fail at this length.
	return securecookie.New(keys[:keyBytes], keys[keyBytes:]).MaxAge(0).MaxLength(0).SetSerializer(securecookie.JSONEncoder{})
}

// sealed is a value with the time at which it stops being valid.
type sealed struct {
	JSON    json.RawMessage
	Expires wire.Time
}

// seal encrypts a value for one purpose.
func (c *console) seal(purpose string, lifetime time.Duration, value any) (string, error) {
	encoded, err := wire.Marshal(value)
	if err != nil {
		return "", err
	}
	return c.cookies.Encode(purpose, sealed{encoded, wire.Now().Add(lifetime)})
}

// unseal reads what seal returned, and reports whether it is authentic and has not expired.
func (c *console) unseal(purpose, text string, into any) bool {
	var s sealed
	return text != "" && c.cookies.Decode(purpose, text, &s) == nil && wire.Now() < s.Expires && wire.Unmarshal(s.JSON, into) == nil
}

// readCookie reads a cookie's value, and reports whether there is a valid one.
func (r *pageRequest) readCookie(c cookie, into any) bool {
	sent, err := r.Cookie(c.name)
	return err == nil && r.unseal(c.name, sent.Value, into)
}

func (r *pageRequest) setCookie(c cookie, value any) error {
	text, err := r.seal(c.name, c.lifetime, value)
	r.writeCookie(c, text, int(c.lifetime.Seconds()))
	return err
}

func (r *pageRequest) clearCookie(c cookie) { r.writeCookie(c, "", -1) }

// writeCookie sends a cookie. It is SameSite Lax, not Strict, so that a link in a tool's result
// opens signed in.
func (r *pageRequest) writeCookie(c cookie, text string, seconds int) {
	http.SetCookie(r.w, &http.Cookie{
		Name: c.name, Value: text, Path: "/console", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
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
