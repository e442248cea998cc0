// Package client talks to a running server over HTTP, for the commands. Each of
// its errors is one line that says what to do. It imports protocol and
// runtime/bootstrap.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/bootstrap"
)

const (
	// URLFile is the file in its data directory where a server writes its address.
	URLFile        = "url"
	defaultURL     = "http://127.0.0.1:4318"
	requestTimeout = 5 * time.Minute
)

// routeSuffix matches the part of a URL's path that is one of the server's own routes.
var routeSuffix = regexp.MustCompile(`/((mcp|v1|console|admin)(/.*)?)?$`)

// Target is a server's URL and the secret for it. If either is empty, it is read from the data
// directory Data.
type Target struct{ URL, Secret, Data string }

// secretKind says where a secret is found, and how a user gives one.
type secretKind struct{ noun, file, hint string }

var (
	adminToken = secretKind{"admin token", bootstrap.AdminTokenFile, "set CALLBOARD_ADMIN_TOKEN or --admin-token"}
	projectKey = secretKind{"key", bootstrap.FirstKeyFile, "set CALLBOARD_KEY or --key"}
)

// connection is an HTTP client with a server's base URL and a secret.
type connection struct {
	base, secret string
	kind         secretKind
	http         *http.Client
}

// connect resolves a target's address and secret. It sends nothing, and uses a secret from the
// data directory only for a loopback address.
func connect(target Target, kind secretKind) (*connection, error) {
	base, err := target.address()
	if err != nil {
		return nil, err
	}
	secret := strings.TrimSpace(target.Secret)
	if secret == "" {
		if !isLoopback(base.Hostname()) {
			return nil, fmt.Errorf("%s is not this machine, so the local %s is not sent there: %s", base.Host, kind.noun, kind.hint)
		}
		if secret, err = bootstrap.ReadFile(target.Data, kind.file); err != nil {
			return nil, fmt.Errorf("cannot read the %s in %s (%w): point --data at the server's data directory, or %s",
				kind.noun, filepath.Join(target.Data, kind.file), errors.Unwrap(err), kind.hint)
		}
	}
	return newConnection(base, secret, kind), nil
}

func newConnection(base *url.URL, secret string, kind secretKind) *connection {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &connection{base: base.String(), secret: secret, kind: kind, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// address returns the server's base URL. It also accepts a bare host and port, and the URL of
// any of the server's routes.
func (t Target) address() (*url.URL, error) {
	given := strings.TrimSpace(t.URL)
	left, _ := bootstrap.ReadFile(t.Data, URLFile) // Without the file, the default serves.
	text := cmp.Or(given, left, defaultURL)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	base, err := url.Parse(text)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("--url must be a plain address such as " + defaultURL)
	}
	if given == "" && !isLoopback(base.Hostname()) { // The file may have come with a repository.
		return nil, fmt.Errorf("%s names %s, which is not a loopback address: to use it, set CALLBOARD_URL or --url", filepath.Join(t.Data, URLFile), base)
	}
	base.Path = routeSuffix.ReplaceAllString(base.Path, "")
	return base, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// doJSON sends a body, if it is not nil, and returns the JSON of a 2xx answer.
func (c *connection) doJSON(ctx context.Context, method, path string, body any, headers map[string]string) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var payload []byte
	if body != nil {
		var err error
		if payload, err = wire.Marshal(body); err != nil {
			return gjson.Result{}, err
		}
	}
	response, err := c.send(ctx, method, path, payload, headers)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	return c.readJSON(response)
}

func (c *connection) send(ctx context.Context, method, path string, payload []byte, headers map[string]string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.secret)
	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(errors.Unwrap(err))
	}
	return response, nil
}

func (c *connection) unreachable(cause error) error {
	remedy := "start `callboard serve`, or check --url"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		remedy = "give --url a name that the certificate has, and make this machine trust its issuer"
	}
	return fmt.Errorf("%w %s (%w): %s", ErrUnreachable, c.base, cause, remedy)
}

func (c *connection) unexpectedResponse(response *http.Response) error {
	return fmt.Errorf("%s answered HTTP %d, and not as Callboard does: check --url", c.base, response.StatusCode)
}

func (c *connection) readJSON(response *http.Response) (gjson.Result, error) {
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return gjson.Result{}, fmt.Errorf("the answer from %s broke off (%w): check whether the command took effect", c.base, err)
	}
	return gjson.ParseBytes(answer), c.responseError(response, answer)
}

// responseError returns nil for a successful response, and otherwise an error that says what
// to do.
func (c *connection) responseError(response *http.Response, answer []byte) error {
	status, isJSON := response.StatusCode, gjson.ValidBytes(answer)
	message := cmp.Or(gjson.GetBytes(answer, "error.message").Str, gjson.GetBytes(answer, "error").Str)
	switch wait := response.Header.Get("Retry-After"); {
	case status == http.StatusNoContent, status/100 == 2 && isJSON && message == "":
		return nil
	case status/100 == 3:
		return fmt.Errorf("%s redirects to %.200q, and redirects are not followed: give the final address as --url", c.base, response.Header.Get("Location"))
	case status == http.StatusUnauthorized && c.kind == adminToken && strings.HasPrefix(c.secret, keyPrefix):
		return fmt.Errorf("%s does not accept this key here: use the admin token, or a personal key for anything but a backup (%s)", c.base, c.kind.hint)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s does not accept this %s: %s", c.base, c.kind.noun, c.kind.hint)
	case !isJSON || message == "":
		return c.unexpectedResponse(response)
	case wait != "":
		return fmt.Errorf("%s: try again in %s s", strings.TrimSuffix(message, "."), wait)
	}
	return errors.New(message)
}
