package edge

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/runtime/httperror"
)

// Origins is the set of web origins that may use the server, besides loopback ones.
//
// The Origin check is also the defence against DNS rebinding: a rebound page sends its own
// Origin, and has no key. Host is not checked, so any proxy may stand in front.
type Origins map[string]bool

// ParseOrigins returns the built-in origins together with the allowed ones. "*" allows all.
func ParseOrigins(allowed []string) (Origins, error) {
	set := Origins{"https://claude.ai": true}
	for _, text := range allowed {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
		if origin != "*" && origin != "null" {
			parsed, err := url.Parse(origin)
			if err != nil || parsed.Host == "" || origin != parsed.Scheme+"://"+parsed.Host || strings.Contains(origin, "*") {
				return nil, fmt.Errorf("%q is not an origin such as https://app.example.com, or *", text)
			}
			// Browsers leave out the scheme's own port.
			origin = strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme])
		}
		set[origin] = true
	}
	return set, nil
}

// allow reports whether a request with this Origin header, which may be absent, is served.
func (o Origins) allow(header string) bool {
	if header == "" || o["*"] {
		return true
	}
	origin := strings.ToLower(header)
	if o[origin] {
		return true
	}
	parsed, err := url.Parse(origin)
	if err != nil {
		return false
	}
	address, err := netip.ParseAddr(parsed.Hostname())
	return parsed.Hostname() == "localhost" || err == nil && address.IsLoopback()
}

var errOrigin = httperror.New(fasthttp.StatusForbidden, "Origin not allowed")

// setCORSHeaders lets a page of the origin read the response.
func setCORSHeaders(c *fasthttp.RequestCtx, origin string) {
	header := &c.Response.Header
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Retry-After, RateLimit-Limit, RateLimit-Remaining, RateLimit-Reset, WWW-Authenticate")
	header.Set("Vary", "Origin")
}

// answerPreflight answers a CORS preflight request from an allowed origin.
func answerPreflight(c *fasthttp.RequestCtx) {
	header := &c.Response.Header
	header.Set("Access-Control-Allow-Methods", "GET, POST, PATCH, DELETE")
	if asked := c.Request.Header.Peek("Access-Control-Request-Headers"); len(asked) > 0 {
		header.SetBytesV("Access-Control-Allow-Headers", asked)
	}
	header.Set("Access-Control-Allow-Private-Network", "true")
	header.Set("Access-Control-Max-Age", "7200")
	c.SetStatusCode(fasthttp.StatusNoContent)
}
