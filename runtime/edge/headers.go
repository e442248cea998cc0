package edge

import (
	"context"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
)

const (
	jsonType   = "application/json"
	eventsType = "text/event-stream"

	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// header returns a request header by its canonical name.
func header(c *fasthttp.RequestCtx, name string) string {
	return string(c.Request.Header.PeekCanonical([]byte(name)))
}

// authorization returns the Authorization header's credential, if it has that scheme.
func authorization(c *fasthttp.RequestCtx, scheme string) string {
	return credentialOf(header(c, "Authorization"), scheme)
}

// credentialOf returns the credential in an Authorization header's value, or "" if its scheme
// is another.
func credentialOf(authorization, scheme string) string {
	given, credential, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(given, scheme) {
		return ""
	}
	return strings.TrimSpace(credential)
}

// basicPassword returns the password of HTTP Basic authentication, or "".
func basicPassword(c *fasthttp.RequestCtx) string {
	pair, err := base64.StdEncoding.DecodeString(authorization(c, "Basic"))
	if err != nil {
		return ""
	}
	_, password, _ := strings.Cut(string(pair), ":")
	return password
}

// callerOf reads the credentials that a request presents, without verifying them. otherSecret
// is used if the headers hold none.
func callerOf(c *fasthttp.RequestCtx, otherSecret string) (auth.Caller, error) {
	return auth.NewCaller(header(c, "X-Project-Id"), authorization(c, "Bearer"), header(c, "X-Api-Key"), otherSecret)
}

// authenticate reads a request's credentials and verifies them for the purpose.
func (e *Edge) authenticate(c *fasthttp.RequestCtx, purpose auth.Purpose) (auth.Caller, auth.Identity, error) {
	caller, err := callerOf(c, "")
	if err != nil {
		return caller, auth.Identity{}, err
	}
	response, err := e.Core.Do(context.Background(), dispatch.Request{Op: dispatch.OpAuthenticate, Caller: caller, Purpose: purpose})
	return caller, response.Identity, err
}

// setRateLimitHeaders writes the RateLimit headers, if the request counted against the call
// budget.
func setRateLimitHeaders(c *fasthttp.RequestCtx, quota budget.Quota) {
	if quota.Counted() {
		setIntHeader(c, "RateLimit-Limit", quota.Limit)
		setIntHeader(c, "RateLimit-Remaining", quota.Remaining)
		setIntHeader(c, "RateLimit-Reset", quota.Reset)
	}
}

// setIntHeader sets a numeric response header, keeping the name's capitalization.
func setIntHeader(c *fasthttp.RequestCtx, name string, n int) {
	var digits [20]byte
	c.Response.Header.SetCanonical([]byte(name), strconv.AppendInt(digits[:0], int64(n), 10))
}

// encodeResponseHeader serialises the response so far as the start of a stream, which has no length.
func encodeResponseHeader(c *fasthttp.RequestCtx) []byte {
	status := c.Response.StatusCode()
	head := []byte("HTTP/1.1 " + strconv.Itoa(status) + " " + fasthttp.StatusMessage(status) + "\r\n")
	for name, value := range c.Response.Header.All() {
		head = append(append(append(append(head, name...), ": "...), value...), "\r\n"...)
	}
	return append(head, "\r\n"...)
}
