package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	httphelper "github.com/zitadel/oidc/v3/pkg/http"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// registeredPrefix starts the id of a client that registered itself. The rest is its metadata,
	// so registering stores nothing. The id needs no signature, since anyone may register anything.
	registeredPrefix = "cbc_"
	maxClientIDBytes = 3000
	maxNameChars     = 100
)

// Client is the part of a client's metadata (RFC 7591) that the server uses.
type Client struct {
	// Name is what the client calls itself, which proves nothing.
	Name         string   `json:"client_name,omitzero"`
	RedirectURIs []string `json:"redirect_uris"`
}

// clean makes the client's name one short line, and checks its redirect URIs.
func (c *Client) clean() error {
	visible := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, c.Name)
	c.Name = wire.Clip(strings.Join(strings.Fields(visible), " "), maxNameChars)
	if len(c.RedirectURIs) == 0 {
		return errors.New("redirect_uris is required")
	}
	for _, uri := range c.RedirectURIs {
		if !isValidRedirect(uri) {
			return fmt.Errorf("the redirect URI %.200q must use https, http to a loopback address or an application's own scheme, and have no fragment", uri)
		}
	}
	return nil
}

// browserSchemes are those that a browser handles itself, and so belong to no application.
var browserSchemes = strings.Fields("about blob data file filesystem ftp javascript vbscript view-source ws wss")

func isValidRedirect(uri string) bool {
	u, err := url.Parse(uri)
	switch {
	case err != nil || u.Scheme == "" || u.User != nil || strings.ContainsAny(uri, `#\ `):
		return false
	case u.Scheme == "https":
		return u.Hostname() != ""
	case u.Scheme == "http":
		return isLoopback(u)
	}
	return !slices.Contains(browserSchemes, u.Scheme)
}

func isLoopback(u *url.URL) bool {
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

// redirectsTo reports whether a URI is exactly one of the client's. A loopback one that was
// registered without a port takes any, since a native application gets its port as it runs (RFC 8252).
func (c *Client) redirectsTo(uri string) bool {
	if slices.Contains(c.RedirectURIs, uri) {
		return true
	}
	u, err := url.Parse(uri)
	return err == nil && u.Scheme == "http" && isValidRedirect(uri) && u.Port() != "" &&
		slices.Contains(c.RedirectURIs, strings.Replace(uri, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1))
}

// register serves dynamic client registration. Whatever a client asks for, it is registered as a
// public one with both grant types, as RFC 7591 allows.
func register(w http.ResponseWriter, r *http.Request) {
	refuse := func(code, description string) {
		httphelper.MarshalJSONWithStatus(w, map[string]string{"error": code, "error_description": description}, http.StatusBadRequest)
	}
	var client Client
	body, err := io.ReadAll(r.Body)
	if err != nil || wire.Unmarshal(body, &client) != nil {
		refuse("invalid_client_metadata", "The body must be a JSON object with a list of redirect_uris.")
		return
	}
	if err := client.clean(); err != nil {
		refuse("invalid_redirect_uri", err.Error())
		return
	}
	metadata, _ := wire.Marshal(client) // Strings always encode.
	id := registeredPrefix + base64.RawURLEncoding.EncodeToString(metadata)
	if len(id) > maxClientIDBytes {
		refuse("invalid_client_metadata", "The redirect URIs are too many or too long: together they may have about 2,000 characters.")
		return
	}
	httphelper.MarshalJSONWithStatus(w, map[string]any{
		"client_id": id, "client_id_issued_at": time.Now().Unix(), "client_name": client.Name, "redirect_uris": client.RedirectURIs,
		"token_endpoint_auth_method": oidc.AuthMethodNone, "grant_types": grantTypes, "response_types": responseTypes,
	}, http.StatusCreated)
}

// clientOf returns the metadata of a client, from its id or from the document that its id names.
func (s *Server) clientOf(ctx context.Context, id string) (client Client, err error) {
	encoded, registered := strings.CutPrefix(id, registeredPrefix)
	var metadata []byte
	switch {
	case len(id) > maxClientIDBytes:
		err = errors.New("its id is too long")
	case registered:
		metadata, err = base64.RawURLEncoding.DecodeString(encoded)
	default:
		metadata, err = s.fetchMetadata(ctx, id)
	}
	if err == nil && wire.Unmarshal(metadata, &client) != nil {
		err = errors.New("its metadata is not valid")
	}
	return client, cmp.Or(err, client.clean())
}

// fetchMetadata returns the client id metadata document at an address.
func (s *Server) fetchMetadata(ctx context.Context, address string) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.Fragment != "" || len(u.Path) < 2 {
		return nil, errors.New("its id is neither from this server's registration nor the address of a metadata document")
	}
	response, err := s.Outbound.Do(ctx, http.MethodGet, address, http.Header{"Accept": {"application/json"}}, nil)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its metadata document could not be fetched: %w", err)
	case response.Status != http.StatusOK:
		return nil, fmt.Errorf("its metadata document answered %d", response.Status)
	case gjson.GetBytes(response.Body, "client_id").Str != address:
		return nil, errors.New("the client_id in its metadata document is not that document's address")
	}
	return response.Body, nil
}
