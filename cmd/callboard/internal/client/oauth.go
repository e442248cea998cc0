package client

import (
	"context"
	"fmt"
	"net/http"
)

// OAuthEndpoint returns the address at which a target's MCP endpoint takes OAuth tokens. It sends
// no secret, and fails if the server offers no OAuth.
func OAuthEndpoint(ctx context.Context, target Target) (string, error) {
	base, err := target.address()
	if err != nil {
		return "", err
	}
	c := newConnection(base, "", projectKey)
	metadata, err := c.doJSON(ctx, http.MethodGet, "/.well-known/oauth-protected-resource", nil, nil)
	if err != nil {
		return "", err
	}
	// A client refuses to sign in at any other address than the one that the server gives.
	if resource := metadata.Get("resource").Str; resource != c.base+mcpPath {
		return "", fmt.Errorf("the server takes OAuth only at %.200q: give that as --url", resource)
	}
	return c.base + mcpPath, nil
}
