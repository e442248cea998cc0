package server

import (
	"net/http"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/console"
	"github.com/callboard/callboard/runtime/edge"
	"github.com/callboard/callboard/runtime/oauth"
	"github.com/callboard/callboard/runtime/sso"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// addHandlers gives the edge what it passes requests on to: the admin API, the metrics, the OAuth
// server and the console.
func (s *Server) addHandlers(front *edge.Config, shared workspace.Config, offered *tools.Catalog, metrics http.Handler) (err error) {
	api := http.NewServeMux()
	api.Handle("GET /metrics", metrics)
	api.Handle("/", admin.Handler(s.backend.admin, nil, s.log))
	front.Admin = api
	front.AdminAs = func(key directory.Digest) http.Handler {
		return admin.Handler(s.backend.admin, new(admin.Bearer(key)), s.log)
	}

	pages := console.Config{
		Core: s.backend.core, Admin: s.backend.admin, AdminToken: front.AdminToken, PublicURL: shared.PublicURL, TLS: s.config.TLSCert != "",
		IsToolDisabled: offered.Excludes, CallTimeout: s.config.CallTimeout, Log: s.log,
	}
	if shared.Origin != "" {
		pages.OAuth = oauth.New(oauth.Config{Origin: shared.Origin, Admin: s.backend.admin, Outbound: shared.Outbound})
		front.OAuth, front.Challenge = pages.OAuth, pages.OAuth.Challenge()
	}
	if c := s.config; c.OIDCIssuer != "" {
		pages.SSO = sso.New(sso.Config{Issuer: c.OIDCIssuer, ClientID: c.OIDCClientID, ClientSecret: c.OIDCClientSecret, RedirectURL: shared.Origin + console.CallbackPath})
	}
	front.Console, err = console.New(pages)
	return err
}
