// Package oauth is the authorization server for /mcp, as the Authorization section of the MCP
// specification describes it. It serves discovery, client registration, tokens and revocation. The
// console shows the consent page, and calls this package for the rest of that step. It imports admin,
// httperror, outbound, directory and protocol.
//
// Every client is a public one, and proves itself with PKCE. Nothing is stored until a person consents.
package oauth

import (
	"fmt"
	"net/http"
	"strings"

	httphelper "github.com/zitadel/oidc/v3/pkg/http"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/tools/outbound"
)

// The paths of the endpoints.
const (
	// AuthorizePath is served by the console, whose cookie it needs.
	AuthorizePath = "/console/authorize"
	tokenPath     = "/oauth/token"
	registerPath  = "/oauth/register"
	revokePath    = "/oauth/revoke"

	resourcePath         = "/mcp"
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	serverMetadataPath   = "/.well-known/oauth-authorization-server"
)

// The scopes. A grant has the first, and also the second unless it is read-only.
const (
	readScope  = "mcp:read"
	writeScope = "mcp:write"
)

// Config holds the dependencies of a Server.
type Config struct {
	// Origin is the issuer, and the start of every address that the server gives out.
	Origin string
	Admin  admin.Service
	// Outbound fetches client metadata documents.
	Outbound *outbound.Client
}

// Server is the authorization server. As a handler it serves /oauth and /.well-known. It is safe
// for concurrent use.
type Server struct {
	Config
	http.Handler
}

// New returns an authorization server.
func New(config Config) *Server {
	s := &Server{Config: config}
	endpoints := op.Endpoints{Token: op.NewEndpoint(tokenPath), Revocation: op.NewEndpoint(revokePath)}
	tokens := op.RegisterServer(tokenServer{Server: s}, endpoints, op.WithServerCORSOptions(nil))
	mux := http.NewServeMux()
	mux.Handle("POST "+tokenPath, tokens)
	mux.Handle("POST "+revokePath, tokens)
	mux.HandleFunc("POST "+registerPath, register)
	mux.HandleFunc("GET "+serverMetadataPath, s.describeServer)
	mux.HandleFunc("GET "+resourceMetadataPath, s.describeResource)
	// Clients look for other documents too, and some of them fail on a refusal that is not JSON.
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		httphelper.MarshalJSONWithStatus(w, map[string]string{"error": "Not found"}, http.StatusNotFound)
	})
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
	return s
}

// Challenge returns the WWW-Authenticate header of a 401 from /mcp, which starts a client's discovery.
func (s *Server) Challenge() string {
	return fmt.Sprintf("Bearer resource_metadata=%q", s.Origin+resourceMetadataPath)
}

// describeResource serves the protected resource metadata of RFC 9728.
func (s *Server) describeResource(w http.ResponseWriter, _ *http.Request) {
	httphelper.MarshalJSON(w, map[string]any{
		"resource": s.Origin + resourcePath, "resource_name": "Callboard", "authorization_servers": []string{s.Origin},
		"scopes_supported": []string{readScope, writeScope}, "bearer_methods_supported": []string{"header"},
	})
}

// describeServer serves the authorization server metadata of RFC 8414.
func (s *Server) describeServer(w http.ResponseWriter, _ *http.Request) {
	public := []oidc.AuthMethod{oidc.AuthMethodNone}
	httphelper.MarshalJSON(w, map[string]any{
		"issuer":                                         s.Origin,
		"authorization_endpoint":                         s.Origin + AuthorizePath,
		"token_endpoint":                                 s.Origin + tokenPath,
		"registration_endpoint":                          s.Origin + registerPath,
		"revocation_endpoint":                            s.Origin + revokePath,
		"scopes_supported":                               []string{readScope, writeScope},
		"response_types_supported":                       responseTypes,
		"response_modes_supported":                       []oidc.ResponseMode{oidc.ResponseModeQuery},
		"grant_types_supported":                          grantTypes,
		"code_challenge_methods_supported":               []oidc.CodeChallengeMethod{oidc.CodeChallengeMethodS256},
		"token_endpoint_auth_methods_supported":          public,
		"revocation_endpoint_auth_methods_supported":     public,
		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	})
}

var (
	responseTypes = []oidc.ResponseType{oidc.ResponseTypeCode}
	grantTypes    = []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken}
)

// checkResources refuses a resource parameter that does not name this server's /mcp. Clients of
// early revisions send none.
func (s *Server) checkResources(resources []string) *oidc.Error {
	for _, resource := range resources {
		if !strings.EqualFold(strings.TrimSuffix(resource, "/"), s.Origin+resourcePath) {
			return oidc.ErrInvalidTarget().WithDescription("The only resource here is %s.", s.Origin+resourcePath)
		}
	}
	return nil
}
